"""The lowering rules of short products."""

from tensorops._core.graph.casts cimport cast
from tensorops._core.graph.node cimport Node
from tensorops._core.graph.ops cimport BY_ITS_RULE, Op, op_named
from tensorops._core.graph.reductions cimport axis_bits, reduce
from tensorops._core.graph.lowering cimport adopt_rule, apply, lower


cdef Node lower_sum_of_products(Op op, list operands, tuple options, int wanted):
    """The options are the axes."""
    cdef Node products = apply("mul", cast(operands[0], wanted), cast(operands[1], wanted))
    return cast(reduce("sum", products, axis_bits(options, len(products.shape)), False), wanted)


cdef Node lower_times_matrix(Op op, list operands, tuple options, int wanted):
    """The operands are an array's columns, and the option is a small matrix or vector."""
    cdef list columns = [cast(column, wanted) for column in operands]
    weights, = options
    if weights.ndim == 1:
        return weighted_sum(columns, weights.tolist())
    cdef list sums = [weighted_sum(columns, each) for each in weights.T.tolist()]
    places = tuple([(..., k) for k in range(len(sums))])
    return lower(op_named("assemble"), sums, ((*(<Node>sums[0]).shape, len(sums)), places), wanted)


cdef Node weighted_sum(list columns, list weights):
    total = 0  # so that it is never -0
    for column, weight in zip(columns, weights):
        total = apply("add", apply("mul", column, weight), total)
    return total


adopt_rule("sum_of_products", lower_sum_of_products, BY_ITS_RULE)
adopt_rule("times_matrix", lower_times_matrix, BY_ITS_RULE)
