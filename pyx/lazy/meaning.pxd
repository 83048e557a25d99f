cimport numpy as cnp

from tensorops._core.ops cimport Op

cdef bint is_cast_to_integer(int source, int target) noexcept
cdef int wrapping_dtype(Op op, list operands, int wanted) except -2
cdef int compare_as_floats(Op op, list operands) except -1
cdef int check_copy(Op op, object source, cnp.ndarray target) except -1
