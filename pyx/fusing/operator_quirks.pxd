cimport numpy as cnp

from tensorops._core.lazy.handle cimport Handle
from tensorops._core.graph.ops cimport Op

cdef Op op_behind_power(cnp.dtype dtype, object exponent)
cdef int follow_temporary(Handle result, object x, object y, int temporaries) except -1
