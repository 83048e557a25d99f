cimport numpy as cnp

cpdef bint is_operand(object value) except -1
cpdef bint is_foreign(object value) except -1
cpdef bint is_labelled(object value) except -1
cpdef cnp.ndarray as_array(object value, bint by_dlpack=*)
cpdef object interceptor_of(object value)
