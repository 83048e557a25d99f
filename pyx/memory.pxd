cimport numpy as cnp
from cpython.mem cimport PyMem_Malloc

cdef Py_ssize_t checked_size(const Py_ssize_t* shape, int ndim) except -1
cdef cnp.ndarray new_array(int code, int ndim, const Py_ssize_t* shape, const Py_ssize_t* strides)


cdef inline void* allocated(size_t size) except NULL:
    cdef void* memory = PyMem_Malloc(size)
    if memory == NULL:
        raise MemoryError
    return memory


cdef inline size_t cache_aligned(size_t size) noexcept nogil:
    return (size + 63) & ~<size_t>63
