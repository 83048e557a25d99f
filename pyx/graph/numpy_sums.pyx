"""The reductions as NumPy code means them. Each takes the steps that NumPy's function takes.

NumPy goes through an operand in the order of its memory, as kernels/pairwise.pyx tells. Where its
iterator's buffers would decide the order, the call is left to NumPy.
"""

from libc.stdint cimport uint64_t

from tensorops._core.run.plan cimport NUMPYS_SEQUENCE, NUMPYS_TREE
from tensorops._core.graph.casts cimport cast, cast_kernel, spread
from tensorops._core.base.dtypes cimport (
    FLOAT32, FLOAT64, TYPES, UNSET, is_complex, is_float, is_inexact,
)
from tensorops._core.base.errstate cimport BUFFER_SIZE, raises_warnings
from tensorops._core.kernels.isa cimport find_kernel
from tensorops._core.graph.meaning cimport LeftToNumPy, Meaning, adopt_numpy_rule, allows_own_bits
from tensorops._core.graph.node cimport DENSE, IRREGULAR, Node
from tensorops._core.graph.ops cimport Op, has_own_bits, op_named
from tensorops._core.graph.memory_order cimport common_order, order_of_copy
from tensorops._core.graph.reductions cimport axis_bits, reduce, reduced_count, reduction_node
from tensorops._core.graph.lowering cimport apply, lower, select, typed

import math

import numpy as np

cdef Op SUB = op_named("sub")
cdef dict reducers = {}


cdef bint sums_in_chunks() except -1:
    """Older versions sum even a dense array a buffer at a time, and lose the small terms here."""
    terms = np.zeros(4 * BUFFER_SIZE, np.float32)
    terms[[0, 2 * BUFFER_SIZE, 3 * BUFFER_SIZE]] = 2 ** 24, 1, 1
    return terms.sum() == 2 ** 24


cdef bint ALWAYS_BUFFERED = sums_in_chunks()


cdef Reducer numpy_reducer(str name, int code, bint is_buffered):
    """The model of a sum, a mean or a product of float32 or float64."""
    key = name, code, is_buffered
    if key in reducers:
        return reducers[key]
    cdef Reducer model = Reducer.__new__(Reducer)
    steps = "prod" if name == "prod" else "sum"
    model.name, model.cost = name, 1 if name == "prod" else 0.03 * TYPES[code].size
    model.kernels.start = find_kernel(f"numpy_{steps}_start", code).loop
    model.kernels.fold = find_kernel(f"numpy_{steps}_fold", code).loop
    model.kernels.merge = find_kernel("numpy_sum_merge", code).loop
    model.kernels.finish = find_kernel(f"numpy_{name.replace('prod', 'sum')}_finish", code).loop
    model.kernels.cast, model.kernels.itemsize = cast_kernel(FLOAT64, code).loop, TYPES[code].size
    model.kernels.order = NUMPYS_SEQUENCE if name == "prod" else NUMPYS_TREE
    model.kernels.chunk = BUFFER_SIZE if is_buffered or ALWAYS_BUFFERED else 0
    return reducers.setdefault(key, model)


cdef list nested_axes(Node x):
    """Those that are longer than 1, from the outermost in memory to the innermost."""
    cdef tuple ranks = common_order([x], x.shape)
    cdef list axes = [axis for axis in range(len(x.shape)) if x.shape[axis] > 1]
    return axes if ranks is None else [axis for _, axis in sorted([(-ranks[a], a) for a in axes])]


cdef Node folded(str name, Node x, uint64_t axes, bint keepdims, int code):
    """``ufunc.reduce(x, axes, dtype=code)``, or the mean of that."""
    if code != FLOAT32 and code != FLOAT64 or is_complex(x.code) or not x.size:
        raise LeftToNumPy
    if x.spacing == IRREGULAR:
        raise LeftToNumPy
    cdef list nesting = nested_axes(x)
    cdef uint64_t run = 0, single = 0
    cdef int axis
    for axis in range(len(x.shape)):
        single |= <uint64_t>(x.shape[axis] == 1) << axis
    for axis in reversed(nesting):
        if not axes >> axis & 1:
            break
        run |= 1ULL << axis
    cdef Reducer model = numpy_reducer(name, code, code != x.code)
    cdef bint is_long = reduced_count(x, run) > BUFFER_SIZE
    cdef bint has_several_runs = run and axes & ~single != run and name != "prod"
    if x.spacing != DENSE and (is_long or run & (run - 1)) or (
        has_several_runs and is_long and model.kernels.chunk
    ):
        raise LeftToNumPy
    x = cast(x, code)
    if not has_several_runs:
        return in_order(model, x, axes, keepdims, nesting)
    # The sums of the runs are added in sequence.
    model = numpy_reducer("sum", code, model.kernels.chunk)
    cdef Node total = in_order(model, x, run, True, nesting)
    total = in_order(model, total, axes, keepdims, nesting)
    return total if name == "sum" else divided(total, reduced_count(x, axes))


cdef Node in_order(Reducer model, Node x, uint64_t axes, bint keepdims, list nesting):
    cdef Node node = reduction_node(model, x.code, x, axes, keepdims)
    if nesting != sorted(nesting):
        node.reducer.nesting = (*[a for a in range(len(x.shape)) if a not in nesting], *nesting)
    return node


cdef Node divided(Node total, object count):
    """NumPy's count is an int64, so it divides in float64."""
    cdef Node quotient = cast(apply("div", cast(total, FLOAT64), count), total.code)
    quotient.strides = total.strides
    return quotient


cdef inline int float_dtype(Node x, int wanted) noexcept:
    return wanted if wanted != UNSET else x.code if is_inexact(x.code) else FLOAT64


cdef Node mean_of(Node x, uint64_t axes, bint keepdims, int wanted):
    if wanted == UNSET and not is_inexact(x.code) and TYPES[x.code].size <= 2 and x.size:
        return reduce("mean", x, axes, keepdims)  # its sum is exact in any order
    return folded("mean", x, axes, keepdims, float_dtype(x, wanted))


cdef Node numpy_reduce(Meaning meaning, Op op, list operands, tuple options, int wanted):
    """A second operand is a mask, by which NumPy would cut its runs."""
    cdef Node x = typed(operands[0])
    if op.name in ("nanmin", "nanmax") and raises_warnings() or (
        has_own_bits(op, x.code) and not allows_own_bits(meaning, x.size)
    ):
        raise LeftToNumPy
    cdef int code = x.code if wanted == UNSET else wanted
    if op.name != "mean" and not (op.name in ("sum", "prod") and is_inexact(code)):
        return None
    if len(operands) > 1:
        raise LeftToNumPy
    cdef uint64_t axes = axis_bits(options[0], len(x.shape))
    if op.name == "mean":
        return mean_of(x, axes, options[1], wanted)
    return folded(op.name, x, axes, options[1], code)


cdef Node numpy_variance(Meaning meaning, Op op, list operands, tuple options, int wanted):
    cdef Node x = typed(operands[0])
    axis, keepdims, ddof = options
    cdef uint64_t axes = axis_bits(axis, len(x.shape))
    if len(operands) > 1 or ddof >= reduced_count(x, axes):
        raise LeftToNumPy
    cdef Node deviations = lower(SUB, [x, mean_of(x, axes, True, wanted)], (), UNSET)
    cdef Node squares = apply("square", deviations)
    cdef Node total = folded("sum", squares, axes, keepdims, float_dtype(squares, wanted))
    return root_if_std(op, divided(total, reduced_count(x, axes) - ddof))


cdef Node root_if_std(Op op, Node variance):
    return apply("sqrt", variance) if op.name.endswith("std") else variance


cdef Node numpy_skip_nan(Meaning meaning, Op op, list operands, tuple options, int wanted):
    """NumPy works on a copy that has zeros for NaN."""
    cdef Node x = typed(operands[0])
    cdef Op plain = op_named(op.name.removeprefix("nan"))
    if not is_inexact(x.code):
        if len(options) == 2:
            return numpy_reduce(meaning, plain, operands, options, wanted)
        return numpy_variance(meaning, plain, operands, options, wanted)
    if len(operands) > 1 or not is_float(x.code) or wanted not in (UNSET, x.code) or (
        plain.name != "sum" and raises_warnings() or x.spacing == IRREGULAR  # so is its copy
    ):
        raise LeftToNumPy
    cdef uint64_t axes = axis_bits(options[0], len(x.shape))
    cdef bint keepdims = options[1]
    cdef tuple order = order_of_copy(x)
    cdef Node present = spread(apply("eq", x, x), x.shape, order)
    x = spread(select(present, x, 0, x.code), x.shape, order)
    if plain.name == "sum":
        return folded("sum", x, axes, keepdims, x.code)
    cdef bint is_mean = plain.name == "mean"
    cdef Node mean = divided(
        folded("sum", x, axes, keepdims or not is_mean, x.code),
        reduce("count_nonzero", present, axes, keepdims or not is_mean),
    )
    if is_mean:
        return mean
    cdef Node squares = apply("square", select(present, apply("sub", x, mean), 0, x.code))
    cdef Node total = folded("sum", spread(squares, x.shape, order), axes, keepdims, x.code)
    cdef Node freedom = apply("sub", reduce("count_nonzero", present, axes, keepdims), options[2])
    cdef Node variance = select(apply("gt", freedom, 0), divided(total, freedom), math.nan, x.code)
    variance.strides = total.strides
    return root_if_std(op, variance)


adopt_numpy_rule("reduce", numpy_reduce)
adopt_numpy_rule("variance", numpy_variance)
adopt_numpy_rule("skip_nan", numpy_skip_nan)
