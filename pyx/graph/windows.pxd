from tensorops._core.plan.job cimport Runner
from tensorops._core.graph.node cimport Node

cdef int unroll_windows(Node reduction, Runner runner) except -1
