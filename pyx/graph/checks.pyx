"""The errors and warnings that depend on values: exponents, divisors and indices.

They are found at the call, by a reduction of that operand. So they come at the user's line and
before any write, and no kernel ever has to report on elements that reach no result.
"""

from tensorops._core.graph.casts cimport cast
from tensorops._core.base.dtypes cimport BOOL, TYPES, is_integer, is_signed
from tensorops._core.graph.evaluate cimport evaluate
from tensorops._core.graph.node cimport CONSTANT
from tensorops._core.graph.ops cimport op_named
from tensorops._core.graph.reductions cimport axis_bits, reduce
from tensorops._core.graph.lowering cimport typed

import numpy as np

cdef Op POW = op_named("pow"), TAKE = op_named("take")


cdef int warn_of_division_by_zero(Op op) except -1:
    """NumPy does, so that its words are used and its error state is obeyed."""
    (op.ufunc if op.binary else np.floor_divide)(np.ones(1, int), 0)
    return 0


cdef list values_of(tuple names, Node x, Runner runner):
    cdef list nodes = [reduce(name, x, axis_bits(None, len(x.shape)), False) for name in names]
    evaluate(nodes, [], runner)
    runner.sync()
    return [(<Node>node).array.item() for node in nodes]


cdef int check_values(Op op, list operands, tuple options, Node node, Runner runner) except -1:
    """`node` is what the op's rule made of the operands."""
    cdef Node subject
    if op is TAKE and node.size:
        return check_indices(typed(operands[0]), len(options[0]), runner)
    if not (op.divides or op is POW) or not is_integer(node.code) or not node.size:
        return 0
    subject = node.x if node.y is None else node.y
    if op is POW:
        if is_signed(node.code) and node.y is not None and subject.kind != CONSTANT:
            lowest, = values_of(("min",), subject, runner)
            if lowest < 0:
                raise ValueError(f"integers have no negative powers, got exponent {lowest}")
        return 0
    subject = cast(subject, BOOL)
    if subject.value.low if subject.kind == CONSTANT else values_of(("all",), subject, runner)[0]:
        return 0
    runner.sync()
    return warn_of_division_by_zero(op)


cdef int check_indices(Node indices, length, Runner runner) except -1:
    if TYPES[indices.code].lowest < -length or TYPES[indices.code].highest >= length:
        for index in values_of(("min", "max"), indices, runner):
            if not -length <= index < length:
                raise IndexError(f"index {index} is out of bounds for axis 0 with size {length}")
    return 0
