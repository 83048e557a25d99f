"""The rows of the table that fold, as nodes."""

from tensorops._core.run.plan cimport ANY_ORDER, BY_SHAPE
from tensorops._core.graph.casts cimport cast, cast_kernel, joined, part_of, spread
from tensorops._core.base.dtypes cimport (
    BOOL, FLOAT64, INT64, TYPES, UINT64, UNSIGNED, is_complex, is_float,
)
from tensorops._core.kernels.isa cimport find_kernel
from tensorops._core.graph.node cimport REDUCTION, constant_node, new_node
from tensorops._core.graph.ops cimport NoKernel, op_named
from tensorops._core.graph.memory_order cimport common_order

from numpy.lib.array_utils import normalize_axis_tuple

# By op, operand's dtype and as_totals: a Reducer without axes, and the dtypes of its stages.
cdef dict models = {}


cdef uint64_t axis_bits(axis, int ndim) except? 0:
    if axis is None or ndim == 0 and type(axis) is int and -1 <= axis <= 0:
        return (1ULL << ndim) - 1 if ndim < 64 else ~0ULL
    if type(axis) is int and -ndim <= axis < ndim:
        return 1ULL << <int>(axis % ndim)
    cdef uint64_t bits = 0
    for each in axis if type(axis) is tuple else [None]:
        if type(each) is not int or not -ndim <= each < ndim or bits >> <int>(each % ndim) & 1:
            break
        bits |= 1ULL << <int>(each % ndim)
    else:
        return bits
    axes = axis if isinstance(axis, tuple) else (axis,)
    if any([isinstance(each, bool) for each in axes]):
        raise TypeError("an axis must be an integer, not a bool")
    return sum([2 ** <object>each for each in normalize_axis_tuple(axes, ndim)])


cdef uint64_t folded_axes(Op op, axis, int ndim) except? 0:
    if isinstance(axis, tuple) and op.row.fold.ordered and op.row.fold.total == "index":
        raise TypeError("the axis must be one integer or None")
    return axis_bits(axis, ndim)


cdef Py_ssize_t reduced_count(Node x, uint64_t axes) except -1:
    cdef Py_ssize_t count = 1, axis
    for axis in range(len(x.shape)):
        count *= <Py_ssize_t>x.shape[axis] if axes >> axis & 1 else 1
    return count


cdef tuple model_of(str name, int code, bint as_totals):
    row = op_named(name).row
    fold = row.fold
    cdef int as_float = code if is_float(code) else FLOAT64
    cdef int taken = code if fold.takes == "own" else BOOL if fold.takes == "bool" else as_float
    cdef int folded = TYPES[taken].carrier
    cdef int widest = FLOAT64 if is_float(taken) else (
        UINT64 if TYPES[taken].kind == UNSIGNED else INT64
    )
    cdef int total = {"own": folded, "widest": widest, "index": INT64}[fold.total]
    keeps_dtype = fold.gives == "takes" or fold.gives == "float or total" and is_float(taken)
    cdef int result = taken if keeps_dtype and not as_totals else total
    cdef Reducer model = Reducer.__new__(Reducer)
    group = not is_float(taken) and fold.on_integers or fold.group or name
    model.name, model.cost = name, max(row.cost, 0.1) * TYPES[folded].size / 4
    model.kernels.start = find_kernel(f"{group}_start", folded).loop
    model.kernels.fold = find_kernel(f"{group}_fold", folded).loop
    model.kernels.merge = find_kernel(f"{group}_merge", folded).loop
    model.kernels.finish = find_kernel(f"{group}_finish", folded).loop
    model.kernels.cast = cast_kernel(total, result).loop
    model.kernels.itemsize = TYPES[folded].size
    # Integers add and multiply exactly, in any order.
    is_ordered = fold.ordered and (is_float(taken) or fold.total == "index")
    model.kernels.order = BY_SHAPE if is_ordered else ANY_ORDER
    model.kernels.takes_pitch = group in ("sum", "mean") and is_float(folded)
    return model, taken, folded, result


cdef Node reduce(str name, Node x, uint64_t axes, bint keepdims, bint as_totals=False):
    """With as_totals, a float result stays in float64."""
    if is_complex(x.code) and op_named(name).row.fold.takes != "bool":
        if name not in ("sum", "mean"):
            raise NoKernel
        real, imag = [reduce(name, part_of(x, part), axes, keepdims) for part in ("real", "imag")]
        return joined(real, imag, x.code)
    key = name, x.code, as_totals
    found = models.get(key)
    if found is None:
        found = models[key] = model_of(name, x.code, as_totals)
    model, taken, folded, result = <tuple>found
    cdef Node node = reduction_node(model, result, cast(cast(x, taken), folded), axes, keepdims)
    if x.size:
        return node
    empty = op_named(name).row.fold.empty
    if empty is None and not reduced_count(x, axes):
        raise ValueError(f"shape {x.shape} has no elements along a reduced axis")
    return spread(constant_node(empty or 0, node.code), node.shape, node.strides)


cdef Node keeping_dims(Node reduction):
    return reduction_node(
        reduction.reducer, reduction.code, reduction.x, reduction.reducer.axes, True
    )


cdef Node reduction_node(Reducer model, int code, Node x, uint64_t axes, bint keepdims):
    cdef Reducer reducer = Reducer.__new__(Reducer)
    cdef int axis
    reducer.name, reducer.kernels, reducer.cost = model.name, model.kernels, model.cost
    reducer.axes, reducer.keepdims, reducer.nesting = axes, keepdims, model.nesting
    cdef list kept = [axis for axis in range(len(x.shape)) if keepdims or not axes >> axis & 1]
    cdef Node node = new_node(
        REDUCTION, code, tuple([1 if axes >> axis & 1 else x.shape[axis] for axis in kept])
    )
    node.reducer = reducer
    node.read_from(x, None, None)
    if x.strides is None or model.name in ("argmin", "argmax"):  # which NumPy gives in C order
        return node
    cdef tuple order = common_order([x], x.shape)
    if order is not None:
        node.strides = tuple([order[axis] for axis in kept])
        node.strides = common_order([node], node.shape)
    return node
