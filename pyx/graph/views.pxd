cimport numpy as cnp

from tensorops._core.plan.job cimport Runner
from tensorops._core.graph.node cimport Node

cdef cnp.ndarray blank_like(Node node)
cdef cnp.ndarray viewed(cnp.ndarray array, tuple viewers)
cdef Node view_node(Node x, tuple viewers, cnp.ndarray blank)
cdef int resolve_view(Node view, Runner runner) except -1
