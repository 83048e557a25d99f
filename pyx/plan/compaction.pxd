cimport numpy as cnp

cdef Py_ssize_t count_selected(cnp.ndarray mask) except -1
cdef cnp.ndarray selected(cnp.ndarray array, cnp.ndarray mask)
