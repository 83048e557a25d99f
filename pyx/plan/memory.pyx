"""Allocation of results. Large ones reuse freed buffers, whose pages are already mapped.

NumPy's allocator interface (NEP 49) keeps them plain ndarrays.
"""

cimport numpy as cnp
from cpython.object cimport PyTypeObject
from cpython.pycapsule cimport PyCapsule_New
from cpython.ref cimport Py_INCREF
from libc.string cimport memcpy, memmove, strcpy

from base.intrinsics cimport PAGE, multiply_overflows
from base.locks cimport Lock, acquire, release
from tensorops._core.dtypes cimport TYPES, dtype_of
from tensorops._core.system cimport map_pages, prefer_huge_pages, unmap_pages

import operator

cnp.import_array()

cdef extern from "numpy/arrayobject.h":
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

cdef enum:
    LARGE = 1 << 18
    LARGEST_ON_THE_HEAP = 32 << 20  # beyond which malloc maps fresh pages too
    HUGE_PAGE = 1 << 21
    CACHE_SLOTS = 256

cdef struct Mapping:  # kept just before the data
    void* start
    size_t length
    size_t capacity

cdef Lock cache_lock
cdef char* cached[CACHE_SLOTS]  # oldest first
cdef int cached_count = 0
cdef size_t cached_bytes = 0
cdef size_t cache_limit = 512 << 20


cdef inline Mapping* mapping_of(void* data) noexcept:
    return <Mapping*>data - 1


cdef void unmap(void* data) noexcept:
    unmap_pages(mapping_of(data).start, mapping_of(data).length)


cdef char* take_cached(int index) noexcept:
    global cached_count, cached_bytes
    cdef char* data = cached[index]
    cached_count -= 1
    cached_bytes -= mapping_of(data).capacity
    memmove(cached + index, cached + index + 1, (cached_count - index) * sizeof(char*))
    return data


cdef void shrink_cache(size_t to_bytes) noexcept:
    acquire(&cache_lock)
    while cached_bytes > to_bytes or cached_count == CACHE_SLOTS:
        unmap(take_cached(0))
    release(&cache_lock)


cdef void* map_fresh(size_t size) noexcept:
    cdef size_t alignment = HUGE_PAGE if size >= 2 * HUGE_PAGE else PAGE
    cdef size_t length = size + alignment
    cdef void* start = map_pages(length)
    if start == NULL:
        return NULL
    cdef void* data = <void*>((<size_t>start + alignment) & ~(alignment - 1))
    if alignment == HUGE_PAGE:
        prefer_huge_pages(data, size)
    mapping_of(data)[0] = Mapping(start, length, size)
    return data


cdef void* allocate(void* context, size_t size) noexcept:
    cdef void* data = NULL
    cdef int index
    acquire(&cache_lock)
    for index in reversed(range(cached_count)):
        if size <= mapping_of(cached[index]).capacity <= size + min(size // 8, <size_t>HUGE_PAGE):
            data = take_cached(index)
            break
    release(&cache_lock)
    if data == NULL:
        data = map_fresh(size)
    if data == NULL:
        shrink_cache(0)
        return map_fresh(size)
    return data


cdef void* allocate_zeroed(void* context, size_t count, size_t size) noexcept:
    return map_fresh(count * size)


cdef void give_back(void* context, void* data, size_t size) noexcept:
    global cached_count, cached_bytes
    if data == NULL:
        return
    size = mapping_of(data).capacity
    if size > cache_limit or size < LARGE:
        unmap(data)
        return
    acquire(&cache_lock)
    shrink_cache(max(cache_limit, size) - size)
    cached[cached_count] = <char*>data
    cached_count += 1
    cached_bytes += size
    release(&cache_lock)


cdef void* reallocate(void* context, void* old, size_t size) noexcept:
    cdef void* data = allocate(context, size)
    if data != NULL and old != NULL:
        memcpy(data, old, min(size, mapping_of(old).capacity))
        give_back(context, old, 0)
    return data


cdef PyDataMem_Handler handler
strcpy(handler.name, "tensorops")
handler.version = 1
handler.allocator.malloc = allocate
handler.allocator.calloc = allocate_zeroed
handler.allocator.realloc = reallocate
handler.allocator.free = give_back
cdef object HANDLER = PyCapsule_New(&handler, "mem_handler", NULL)


cdef Py_ssize_t checked_size(const Py_ssize_t* shape, int ndim, Py_ssize_t itemsize) except -1:
    """The number of elements, if NumPy could have an array of them."""
    cdef Py_ssize_t nbytes = itemsize, size = 1
    cdef int axis
    for axis in range(ndim):
        size *= shape[axis]
        if multiply_overflows(nbytes, max(shape[axis], 1), &nbytes):
            raise MemoryError(f"shape {tuple([shape[axis] for axis in range(ndim)])} is too large")
    return size


cdef cnp.ndarray new_array(int code, int ndim, const Py_ssize_t* shape, const Py_ssize_t* strides):
    """An uninitialised array; strides must be dense, or NULL for C order."""
    cdef cnp.dtype dtype = dtype_of(code)
    cdef size_t nbytes = checked_size(shape, ndim, TYPES[code].size) * TYPES[code].size
    # What the cache will not keep, the C library may have a use for, or have in stock.
    if nbytes < LARGE or cache_limit < nbytes < LARGEST_ON_THE_HEAP:
        return array_at(NULL, dtype, ndim, shape, strides)
    previous = PyDataMem_SetHandler(HANDLER)
    try:
        return array_at(NULL, dtype, ndim, shape, strides)
    finally:
        PyDataMem_SetHandler(previous)


cdef cnp.ndarray array_at(
    void* data, cnp.dtype dtype, int ndim, const Py_ssize_t* shape, const Py_ssize_t* strides
):
    """A writable array on memory that it does not own; on new memory if that is null."""
    Py_INCREF(dtype)
    return <cnp.ndarray>cnp.PyArray_NewFromDescr(
        <PyTypeObject*>cnp.ndarray, dtype, ndim, <cnp.npy_intp*>shape, <cnp.npy_intp*>strides,
        data, cnp.NPY_ARRAY_WRITEABLE if data else 0, NULL,
    )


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
