cimport numpy as cnp

cdef Py_ssize_t checked_size(const Py_ssize_t* shape, int ndim, Py_ssize_t itemsize) except -1
cdef cnp.ndarray new_array(int code, int ndim, const Py_ssize_t* shape, const Py_ssize_t* strides)
cdef cnp.ndarray new_array_of(
    cnp.dtype dtype, int ndim, const Py_ssize_t* shape, const Py_ssize_t* strides
)
cdef cnp.ndarray array_at(
    void* data, cnp.dtype dtype, int ndim, const Py_ssize_t* shape, const Py_ssize_t* strides
)
