"""The lowering rules of reductions, and of the statistics that are made of them.

A second operand, where there is one, is a mask of the elements that count.
"""

from libc.stdint cimport uint64_t

from tensorops._core.graph.casts cimport cast, spread
from tensorops._core.base.dtypes cimport BOOL, FLOAT64, TYPES, is_complex, is_float, is_inexact
from tensorops._core.graph.node cimport Node, broadcast
from tensorops._core.graph.ops cimport BY_ITS_RULE, NoKernel, Op, op_named
from tensorops._core.graph.memory_order cimport order_of_copy
from tensorops._core.graph.reductions cimport axis_bits, folded_axes, reduce, reduced_count
from tensorops._core.graph.lowering cimport adopt_rule, apply, select, typed

import math

cdef double SAME_BUT_FOR_ROUNDING = 1e-13


cdef Node mask_of(list operands, Node x):
    if len(operands) == 1:
        return None
    cdef Node mask = cast(typed(operands[1]), BOOL)
    if broadcast(x.shape, mask.shape) != x.shape:
        raise ValueError(f"a mask of shape {mask.shape} does not fit an operand of {x.shape}")
    return spread(mask, x.shape, x.strides)


cdef Node only(Node mask, Node x, other):
    return x if mask is None else select(mask, x, other, x.code)


cdef object count_of(Node x, Node mask, uint64_t axes, bint keepdims):
    if mask is None:
        return reduced_count(x, axes)
    return reduce("count_nonzero", mask, axes, keepdims)


cdef Node reduce_masked(
    str name, Node x, Node mask, uint64_t axes, bint keepdims, bint as_totals=False
):
    if mask is None:
        return reduce(name, x, axes, keepdims, as_totals)
    if is_complex(x.code) and name not in ("sum", "mean", "any", "all", "count_nonzero"):
        raise NoKernel
    if name == "mean":
        x = x if is_inexact(x.code) else cast(x, FLOAT64)
        total = reduce("sum", only(mask, x, 0), axes, keepdims, True)
        mean = apply("div", total, count_of(x, mask, axes, keepdims))
        return mean if as_totals else cast(mean, x.code)
    neutral = op_named(name).row.fold.empty
    if name in ("nanmin", "nanmax") and is_inexact(x.code):
        neutral = math.nan
    elif name in ("min", "nanmin"):
        neutral = math.inf if is_inexact(x.code) else TYPES[x.code].highest
    elif name in ("max", "nanmax"):
        neutral = -math.inf if is_inexact(x.code) else TYPES[x.code].lowest
    return reduce(name, only(mask, x, neutral), axes, keepdims, as_totals)


cdef Node in_order_of_copy(Node x):
    """NumPy starts some statistics with a copy, whose memory order their results then have."""
    return x if x.strides is None else spread(x, x.shape, order_of_copy(x))


cdef Node lower_reduce(Op op, list operands, tuple options, int wanted):
    cdef Node x = typed(operands[0])
    axis, keepdims = options
    if op.name == "count_nonzero" and x.code != BOOL:
        x = in_order_of_copy(x)
    cdef uint64_t axes = folded_axes(op, axis, len(x.shape))
    return reduce_masked(op.name, x, mask_of(operands, x), axes, keepdims)


cdef Node variance(str name, Node x, Node mask, tuple options, bint skips_nan):
    """Squares of the deviations from the mean, so that a large mean costs no digits."""
    if is_complex(x.code):
        raise NoKernel
    cdef uint64_t axes = axis_bits(options[0], len(x.shape))
    cdef bint keepdims = options[1]
    cdef double ddof = options[2]
    # Only a mean of eight-byte numbers is rounded by as much as their own last digit.
    cdef bint inexact_mean = TYPES[x.code].size == 8 and x.size
    cdef Node wide = cast(x, FLOAT64), centre
    if inexact_mean:
        centre = exact_if_constant(
            rough_mean(x, mask, axes), reduce_masked("max", wide, mask, axes, True)
        )
    else:
        centre = reduce_masked("mean", x, mask, axes, True, True)
    cdef Node deviations = only(mask, apply("sub", wide, centre), 0)
    cdef Node squares = reduce("sum", apply("square", deviations), axes, keepdims), drift
    count = count_of(x, mask, axes, keepdims)
    if inexact_mean:
        drift = reduce("sum", deviations, axes, keepdims)
        excess = apply("mul", drift, apply("div_no_nan", drift, count))
        corrected = apply("maximum", apply("sub", squares, excess), 0)
        squares = select(apply("eq", squares, math.inf), squares, corrected, FLOAT64)
    freedom = max(count - ddof, 0.0) if mask is None else (
        apply("maximum", apply("sub", count, ddof), 0)
    )
    cdef Node result = apply("div", squares, freedom)
    if skips_nan:
        result = select(apply("gt", freedom, 0), result, math.nan, FLOAT64)
    result = apply("sqrt", result) if name == "std" else result
    return cast(result, x.code) if is_float(x.code) else result


cdef Node rough_mean(Node x, Node mask, uint64_t axes):
    """It is finite if the elements that count are, though their sum may not be."""
    cdef Node mean = reduce("mean", only(mask, x, 0), axes, True, True)
    if mask is None:
        return mean
    return apply("mul", mean, apply("div", reduced_count(x, axes), count_of(x, mask, axes, True)))


cdef Node exact_if_constant(Node mean, Node largest):
    """Any centre will do that is near the mean. This one is the value itself for constant data."""
    gap = apply("abs", apply("sub", largest, mean))
    near = apply("le", gap, apply("mul", apply("abs", largest), SAME_BUT_FOR_ROUNDING))
    return select(near, largest, mean, FLOAT64)


cdef Node lower_variance(Op op, list operands, tuple options, int wanted):
    cdef Node x = typed(operands[0])
    return variance(op.name, x, mask_of(operands, x), options, False)


cdef Node lower_skip_nan(Op op, list operands, tuple options, int wanted):
    cdef Node x = typed(operands[0]), mask = mask_of(operands, x)
    cdef str name = op.name.removeprefix("nan")
    if is_complex(x.code) and name != "sum":
        raise NoKernel
    if is_inexact(x.code):
        x = in_order_of_copy(x)
        mask = apply("eq", x, x) if mask is None else apply("logical_and", mask, apply("eq", x, x))
    if name in ("var", "std"):
        return variance(name, x, mask, options, is_float(x.code))
    return reduce_masked(name, x, mask, axis_bits(options[0], len(x.shape)), options[1])


cdef Node as_float(operand):
    cdef Node x = typed(operand)
    if is_complex(x.code):
        raise NoKernel("not defined for complex numbers")
    return x if is_float(x.code) else cast(x, FLOAT64)


cdef Node finite_peak(Node x, uint64_t axes, bint keepdims):
    cdef Node peak = reduce("max", x, axes, keepdims)
    return select(apply("isfinite", peak), peak, 0, x.code)


cdef Node lower_logsumexp(Op op, list operands, tuple options, int wanted):
    """peak + log1p(the rest), which keeps the digits of a result near the peak."""
    cdef Node given = as_float(operands[0]), x = cast(given, TYPES[given.code].carrier)
    cdef uint64_t axes = axis_bits(options[0], len(x.shape))
    cdef bint keepdims = options[1]
    if not x.size:
        return apply("log", reduce("sum", given, axes, keepdims))
    cdef Node shifted = apply("sub", x, finite_peak(x, axes, True))
    cdef Node at_peak = apply("eq", shifted, 0)
    rest = reduce("sum", select(at_peak, 0, apply("exp", shifted), x.code), axes, keepdims, True)
    ties = apply("sub", reduce("count_nonzero", at_peak, axes, keepdims), 1)
    total = apply("add", apply("log1p", apply("add", rest, ties)), finite_peak(x, axes, keepdims))
    return cast(total, given.code)


cdef Node lower_softmax(Op op, list operands, tuple options, int wanted):
    cdef Node given = as_float(operands[0]), x = cast(given, TYPES[given.code].carrier)
    cdef uint64_t axes = axis_bits(options[0], len(x.shape))
    if not x.size:
        return given
    cdef Node powers = apply("exp", apply("sub", x, reduce("max", x, axes, True)))
    return cast(apply("div", powers, reduce("sum", powers, axes, True)), given.code)


adopt_rule("reduce", lower_reduce, BY_ITS_RULE)
adopt_rule("variance", lower_variance, BY_ITS_RULE)
adopt_rule("skip_nan", lower_skip_nan, BY_ITS_RULE)
adopt_rule("logsumexp", lower_logsumexp, BY_ITS_RULE)
adopt_rule("softmax", lower_softmax)
