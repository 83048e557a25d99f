from tensorops._core.job cimport Runner
from tensorops._core.node cimport Node

cdef int resolve_assembly(Node assembly, Runner runner) except -1
