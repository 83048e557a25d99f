from tensorops._core.job cimport Runner
from tensorops._core.node cimport Node

cdef int unroll_windows(Node reduction, Runner runner) except -1
