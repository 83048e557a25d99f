"""Allocation of results. Large ones reuse freed buffers, whose pages are already mapped.

NumPy's allocator interface (NEP 49) keeps them plain ndarrays. The GIL guards the cache.
"""

cimport numpy as cnp
from cpython.object cimport PyTypeObject
from cpython.pycapsule cimport PyCapsule_New
from cpython.ref cimport Py_INCREF
from libc.string cimport memcpy, memmove, strcpy
from posix.mman cimport (
    MAP_ANONYMOUS, MAP_FAILED, MAP_PRIVATE, PROT_READ, PROT_WRITE, mmap, munmap,
)

from tensorops._core.dtypes cimport DTYPES, ITEMSIZE

import operator

cnp.import_array()

cdef extern from "numpy/arrayobject.h":
    """
    #ifdef MADV_HUGEPAGE
    #define ask_for_huge_pages(start, size) madvise(start, size, MADV_HUGEPAGE)
    #else
    #define ask_for_huge_pages(start, size)
    #endif
    """
    ctypedef struct PyDataMemAllocator:
        void* (*malloc)(void*, size_t) noexcept
        void* (*calloc)(void*, size_t, size_t) noexcept
        void* (*realloc)(void*, void*, size_t) noexcept
        void (*free)(void*, void*, size_t) noexcept

    ctypedef struct PyDataMem_Handler:
        char name[127]
        int version
        PyDataMemAllocator allocator

    object PyDataMem_SetHandler(object handler)
    object PyArray_NewFromDescr(
        PyTypeObject* subtype, cnp.dtype dtype, int ndim, const cnp.npy_intp* shape,
        const cnp.npy_intp* strides, void* data, int flags, void* base,
    )
    void ask_for_huge_pages(void* start, size_t size)
    bint __builtin_mul_overflow(Py_ssize_t a, Py_ssize_t b, Py_ssize_t* product)

cdef enum:
    LARGE = 1 << 18
    HUGE_PAGE = 1 << 21
    PAGE = 4096
    CACHE_SLOTS = 256

cdef struct Mapping:  # kept just before the data
    void* start
    size_t length
    size_t capacity

cdef char* cached[CACHE_SLOTS]  # oldest first
cdef int cached_count = 0
cdef size_t cached_bytes = 0
cdef size_t cache_limit = 512 << 20


cdef inline Mapping* mapping_of(void* data) noexcept:
    return <Mapping*>data - 1


cdef void unmap(void* data) noexcept:
    munmap(mapping_of(data).start, mapping_of(data).length)


cdef char* take_cached(int index) noexcept:
    global cached_count, cached_bytes
    cdef char* data = cached[index]
    cached_count -= 1
    cached_bytes -= mapping_of(data).capacity
    memmove(cached + index, cached + index + 1, (cached_count - index) * sizeof(char*))
    return data


cdef void shrink_cache(size_t to_bytes) noexcept:
    while cached_bytes > to_bytes or cached_count == CACHE_SLOTS:
        unmap(take_cached(0))


cdef void* map_fresh(size_t size) noexcept:
    cdef size_t alignment = HUGE_PAGE if size >= 2 * HUGE_PAGE else PAGE
    cdef size_t length = size + alignment
    cdef void* start = mmap(
        NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0
    )
    if start == MAP_FAILED:
        return NULL
    cdef void* data = <void*>((<size_t>start + alignment) & ~(alignment - 1))
    if alignment == HUGE_PAGE:
        ask_for_huge_pages(data, size)
    mapping_of(data)[0] = Mapping(start, length, size)
    return data


cdef void* allocate(void* context, size_t size) noexcept:
    cdef int index
    for index in reversed(range(cached_count)):
        if size <= mapping_of(cached[index]).capacity <= size + min(size // 8, <size_t>HUGE_PAGE):
            return take_cached(index)
    cdef void* data = map_fresh(size)
    if data == NULL:
        shrink_cache(0)
        return map_fresh(size)
    return data


cdef void* allocate_zeroed(void* context, size_t count, size_t size) noexcept:
    return map_fresh(count * size)


cdef void release(void* context, void* data, size_t size) noexcept:
    global cached_count, cached_bytes
    if data == NULL:
        return
    size = mapping_of(data).capacity
    if size > cache_limit or size < LARGE:
        unmap(data)
        return
    shrink_cache(cache_limit - size)
    cached[cached_count] = <char*>data
    cached_count += 1
    cached_bytes += size


cdef void* reallocate(void* context, void* old, size_t size) noexcept:
    cdef void* data = allocate(context, size)
    if data != NULL and old != NULL:
        memcpy(data, old, min(size, mapping_of(old).capacity))
        release(context, old, 0)
    return data


cdef PyDataMem_Handler handler
strcpy(handler.name, "tensorops")
handler.version = 1
handler.allocator.malloc = allocate
handler.allocator.calloc = allocate_zeroed
handler.allocator.realloc = reallocate
handler.allocator.free = release
cdef object HANDLER = PyCapsule_New(&handler, "mem_handler", NULL)


cdef Py_ssize_t checked_size(const Py_ssize_t* shape, int ndim) except -1:
    """The number of elements, where that many of any dtype have a size in bytes."""
    cdef Py_ssize_t nbytes = 8
    cdef bint empty = False
    cdef int axis
    for axis in range(ndim):
        empty |= shape[axis] == 0
        if __builtin_mul_overflow(nbytes, max(shape[axis], 1), &nbytes):
            raise MemoryError(f"shape {tuple([shape[axis] for axis in range(ndim)])} is too large")
    return 0 if empty else nbytes // 8


cdef cnp.ndarray new_array(int code, int ndim, const Py_ssize_t* shape, const Py_ssize_t* strides):
    """An uninitialised array; strides must be dense, or NULL for C order."""
    cdef cnp.dtype dtype = <cnp.dtype>DTYPES[code]
    cdef bint large = checked_size(shape, ndim) * ITEMSIZE[code] >= LARGE
    previous = PyDataMem_SetHandler(HANDLER) if large else None
    Py_INCREF(dtype)
    try:
        return <cnp.ndarray>PyArray_NewFromDescr(
            <PyTypeObject*>cnp.ndarray, dtype, ndim, <cnp.npy_intp*>shape, <cnp.npy_intp*>strides,
            NULL, 0, NULL,
        )
    finally:
        if large:
            PyDataMem_SetHandler(previous)


def set_cache_limit(nbytes):
    """Set how many bytes of freed result buffers are kept for reuse.

    Parameters
    ----------
    nbytes : int
        The limit, 512 MiB at first. 0 frees the buffers and turns reuse off.
    """
    global cache_limit
    if operator.index(nbytes) < 0:
        raise ValueError(f"set_cache_limit: nbytes must not be negative, got {nbytes}")
    cache_limit = min(nbytes, 2 ** 62)
    shrink_cache(cache_limit)
