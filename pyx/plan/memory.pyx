"""Allocation of results. Large ones reuse freed buffers, whose pages are already mapped.

NumPy's allocator interface (NEP 49) keeps them plain ndarrays.

The cache holds what is likely to be wanted again. A request for a size that is new is the sign
that a program has moved on, so it drops the buffers whose size has come only once, and wears down
the others. A loop over any mix of sizes asks for nothing new after its first round.
"""

cimport numpy as cnp
from cpython.object cimport PyTypeObject
from cpython.pycapsule cimport PyCapsule_New
from cpython.ref cimport Py_INCREF
from libc.string cimport memcpy, memmove, strcpy

from tensorops._core.base.intrinsics cimport PAGE, magnitude, multiply_overflows
from tensorops._core.base.locks cimport Lock, acquire, release
from tensorops._core.base.dtypes cimport dtype_of
from tensorops._core.base.system cimport map_pages, prefer_huge_pages, remap_pages, unmap_pages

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
    Py_ssize_t size_of_item "PyDataType_ELSIZE"(cnp.dtype dtype) noexcept

cdef enum:
    LARGE = 1 << 16  # from here, malloc gives a few freed arrays' pages back to the system
    LARGEST_ON_THE_HEAP = 32 << 20  # beyond which malloc maps fresh pages too
    HUGE_PAGE = 1 << 21
    CACHE_SLOTS = 256
    # A buffer whose size has come again outlasts new sizes of this many times its bytes. By then
    # their page faults have cost more than its own would.
    PATIENCE = 2

cdef struct Mapping:  # kept just before the data
    void* start
    size_t length
    size_t capacity
    bint has_recurred
    size_t patience  # in the cache, the bytes of new sizes that it may yet outlast

cdef Lock cache_lock
cdef char* cached[CACHE_SLOTS]  # oldest first
cdef int cached_count = 0
cdef size_t cached_bytes = 0
cdef size_t cache_limit = 512 << 20
cdef size_t missed[CACHE_SLOTS]  # the sizes that the cache lacked, latest first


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


cdef inline bint fits(size_t size, size_t capacity) noexcept:
    return size <= capacity <= size + min(size // 8, <size_t>HUGE_PAGE)


cdef bint was_missed_lately(size_t size) noexcept:
    """So lately that the cache could have kept that buffer, and all those since."""
    cdef size_t since = 0
    cdef int index
    for index in range(CACHE_SLOTS):
        since += missed[index]
        if since > cache_limit:
            break
        if fits(size, missed[index]):
            return True
    return False


cdef char* drop_stale(size_t new_size) noexcept:
    """But return the one nearest in size, if any, whose pages can serve again."""
    cdef Mapping* mapping
    cdef char* nearest = NULL
    cdef char* stale
    cdef int index
    for index in reversed(range(cached_count)):
        mapping = mapping_of(cached[index])
        if mapping.patience >= new_size:
            mapping.patience -= new_size
            continue
        stale = take_cached(index)
        if nearest == NULL or distance(stale, new_size) < distance(nearest, new_size):
            nearest, stale = stale, nearest
        if stale != NULL:
            unmap(stale)
    return nearest


cdef inline Py_ssize_t distance(char* data, size_t size) noexcept:
    return magnitude(mapping_of(data).capacity - size)


cdef void note_miss(size_t size) noexcept:
    if size <= cache_limit:
        memmove(missed + 1, missed, (CACHE_SLOTS - 1) * sizeof(size_t))
        missed[0] = size


cdef void* resized(char* data, size_t size) noexcept:
    """Or null. Either way the old buffer is gone."""
    cdef Mapping old = mapping_of(data)[0]
    cdef size_t offset = data - <char*>old.start
    cdef char* start = <char*>remap_pages(old.start, old.length, offset + size)
    if start == NULL:
        unmap(data)
        return NULL
    if size >= 2 * HUGE_PAGE:
        prefer_huge_pages(start, offset + size)
    mapping_of(start + offset)[0] = Mapping(start, offset + size, size, False, 0)
    return start + offset


cdef void* map_fresh(size_t size) noexcept:
    cdef size_t alignment = HUGE_PAGE if size >= 2 * HUGE_PAGE else PAGE
    cdef size_t length = size + alignment
    cdef void* start = map_pages(length)
    if start == NULL:
        return NULL
    cdef void* data = <void*>((<size_t>start + alignment) & ~(alignment - 1))
    if alignment == HUGE_PAGE:
        prefer_huge_pages(start, length)  # for all of it, or it could not be resized as one
    mapping_of(data)[0] = Mapping(start, length, size, False, 0)
    return data


cdef void* allocate(void* context, size_t size) noexcept:
    cdef void* data = NULL
    cdef int index
    acquire(&cache_lock)
    for index in reversed(range(cached_count)):
        if fits(size, mapping_of(cached[index]).capacity):
            data = take_cached(index)
            break
    cdef bint has_recurred = data != NULL or was_missed_lately(size)
    cdef char* stale = NULL if has_recurred else drop_stale(size)
    if data == NULL:
        note_miss(size)
    release(&cache_lock)
    if stale != NULL:
        data = resized(stale, size)
    if data == NULL:
        data = map_fresh(size)
    if data == NULL:
        shrink_cache(0)
        data = map_fresh(size)
    if data != NULL:
        mapping_of(data).has_recurred = has_recurred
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
    mapping_of(data).patience = PATIENCE * size if mapping_of(data).has_recurred else 0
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
    return new_array_of(dtype_of(code), ndim, shape, strides)


cdef cnp.ndarray new_array_of(
    cnp.dtype dtype, int ndim, const Py_ssize_t* shape, const Py_ssize_t* strides
):
    cdef size_t nbytes = checked_size(shape, ndim, size_of_item(dtype)) * size_of_item(dtype)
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
