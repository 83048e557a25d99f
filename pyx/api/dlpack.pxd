cimport numpy as cnp

cdef cnp.ndarray from_dlpack(object value)
cdef object to_dlpack(cnp.ndarray array, dict keywords)
