from tensorops._core.base.dtypes cimport MAX_DIMS

cdef class Positions:
    cdef Py_ssize_t first  # the value at index 0 of every axis
    cdef int ndim
    cdef Py_ssize_t[MAX_DIMS] lengths, steps

cdef Positions new_positions(Py_ssize_t first, tuple shape, tuple steps)
