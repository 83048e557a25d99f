from tensorops._core.graph.node cimport Node
from tensorops._core.graph.ops cimport Op, Ordering

# An operand here is a Node, a Python number, or None for a missing bound.
# `wanted` is the dtype that the caller asked for, or UNSET.
ctypedef Node (*Rule)(Op op, list operands, tuple options, int wanted)

cdef int adopt_rule(str name, Rule rule, Ordering ordering=*) except -1
cdef Node lower(Op op, list operands, tuple options, int wanted)
cdef Node as_result(Node node, Op op, list operands)
cdef Node apply(str name, x, y=*, z=*)
cdef int kind_of(operand) noexcept
cdef Node typed(operand)
cdef Node compute(Op op, int code, x, y=*)
cdef Node select(condition, x, y, int code)
cdef int common(int x, int y, int wanted) except -1
