cimport numpy as cnp

from tensorops._core.plan.job cimport Runner
from tensorops._core.graph.node cimport Node

cdef int resolve_selection(Node selection, Runner runner) except -1
cdef Node unselected(Node values, cnp.ndarray mask)
