from tensorops._core.plan.job cimport Runner
from tensorops._core.graph.node cimport Node

cdef int resolve_assembly(Node assembly, Runner runner) except -1
