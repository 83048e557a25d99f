from tensorops._core.plan.job cimport Runner
from tensorops._core.graph.node cimport Node
from tensorops._core.graph.ops cimport Op

cdef int check_values(Op op, list operands, tuple options, Node node, Runner runner) except -1
cdef int warn_of_division_by_zero(Op op) except -1
