"""The elementwise ops as NumPy code means them, where that is not what tensorops's own give.

Where NumPy's last bits are wanted, its own inner loop is the kernel. A pass gives that loop dense
blocks. NumPy has other loops for some strides, so operands that have those are left to it.
"""

cimport numpy as cnp

from tensorops._core.graph.casts cimport as_node, cast, spread
from tensorops._core.base.dtypes cimport (
    FLOAT64, INT32, INT64, NAMES, TYPES, UINT32, UINT64, UNSET, Unsupported, dtype_of, is_complex,
    is_float, is_inexact, is_integer,
)
from tensorops._core.graph.ufunc_loops cimport loop_kernel
from tensorops._core.kernels.isa cimport find_kernel, run_kernel
from tensorops._core.graph.meaning cimport LeftToNumPy, Meaning, adopt_numpy_rule, allows_own_bits
from tensorops._core.graph.node cimport (
    ARRAY, CONSTANT, IN_ROWS, Node, broadcast, constant_node, kernel_node, new_node, size_of, walk,
)
from tensorops._core.graph.ops cimport Op, has_own_bits, op_named
from tensorops._core.graph.lowering cimport apply, common, compute, kind_of, select, typed

import importlib

import numpy as np

cnp.import_array()

cdef enum:
    MOST_DECIMALS = 22  # beyond which NumPy's power of ten is not exact
    SLOWER_THAN_OURS = 4  # about how many times, for weighing a value

cdef Op POW = op_named("pow"), SQRT = op_named("sqrt"), RECIPROCAL = op_named("reciprocal")
cdef Op MINIMUM = op_named("minimum"), MAXIMUM = op_named("maximum")
cdef object CLIP = np._core.umath.clip
cdef dict integer_casts = {}  # by the two dtypes: what `find_integer_cast` gave
cdef dict half_powers = {}  # by dtype: whether np.power takes 0.5 for a square root


cdef tuple shape_of(list operands):
    cdef tuple shape = ()
    for operand in operands:
        if type(operand) is Node:
            shape = broadcast(shape, (<Node>operand).shape)
    return shape


cdef inline bint may_be_own(Meaning meaning, Op op, list operands, int code) except -1:
    return not has_own_bits(op, code) or allows_own_bits(meaning, size_of(shape_of(operands)))


cdef Node by_loop(Op op, object ufunc, list operands, int code, int result):
    """The ufunc's loop on operands taken as that dtype."""
    cdef tuple shape = shape_of(operands), are_single = None
    cdef list sources = [as_node(operand, code) for operand in operands]
    cdef Node node
    # The loops for these differ with an element's place, with strides, or for a lone element.
    if op.name in ("fmin", "fmax") or TYPES[code].carrier != code or (
        is_complex(code) and size_of(shape) == 1
    ):
        raise LeftToNumPy
    for operand in operands:
        if type(operand) is Node and (<Node>operand).spacing > IN_ROWS:
            raise LeftToNumPy
    if op is POW or ufunc is CLIP:  # which have loops of their own for what does not vary
        if any([node.size != 1 and node.shape != shape for node in sources[1:]]):
            raise LeftToNumPy
        are_single = (False, *[node.size == 1 for node in sources[1:]])
    cdef float cost = SLOWER_THAN_OURS * op.row.cost * TYPES[code].size / 4
    x, y, z = sources + [None] * (3 - len(sources))
    return kernel_node(loop_kernel(ufunc, code, result, are_single, cost), result, x, y, z)


cdef Node numpy_ufunc(Meaning meaning, Op op, list operands, tuple options, int wanted):
    x, y = (typed(operands[0]), None) if len(operands) == 1 else operands
    cdef int code, _, result
    code, _, result = op.resolve(kind_of(x), kind_of(y), wanted)
    # Our reciprocal of zero is NumPy's only for floats.
    if op is RECIPROCAL and not is_inexact(code):
        raise LeftToNumPy
    if may_be_own(meaning, op, operands, code) and not (
        is_complex(code) and (op is RECIPROCAL or not op.row.on_complex)
    ):
        return None
    ufunc = op.ufunc if op.row.ufunc else (
        getattr(importlib.import_module("scipy.special"), op.row.special)
    )
    return by_loop(op, ufunc, operands, code, result)


cdef Node numpy_pow(Meaning meaning, Op op, list operands, tuple options, int wanted):
    cdef int code = op.resolve(kind_of(operands[0]), kind_of(operands[1]), wanted)[0]
    if is_complex(code) or not may_be_own(meaning, op, operands, code):
        return by_loop(op, op.ufunc, operands, code, code)
    cdef Node exponent = as_node(operands[1], code)
    if not is_float(code) or exponent.size != 1 or not takes_root_for_half(code):
        return None
    if exponent.kind != CONSTANT:
        is_half = apply("eq", exponent, 0.5)
        power = compute(op, code, operands[0], exponent)
        return select(is_half, compute(SQRT, code, operands[0]), power, code)
    exponent = cast(exponent, FLOAT64)
    return compute(SQRT, code, operands[0]) if (<double*>&exponent.value)[0] == 0.5 else None


cdef bint takes_root_for_half(int code) except -1:
    """The two differ at ``-inf`` and ``-0``."""
    if code not in half_powers:
        half_powers[code] = np.signbit(np.power(np.full(2, -0.0, dtype_of(code)), 0.5)[0])
    return half_powers[code]


cdef Node numpy_clamp(Meaning meaning, Op op, list operands, tuple options, int wanted):
    x, low, high = operands
    cdef int code = kind_of(x)
    for bound in (high, low) if type(low) is not Node else (low, high):
        code = code if bound is None else common(code, kind_of(bound), wanted)
    if low is None and high is None or may_be_own(meaning, op, operands, code):
        return None
    if low is None:
        return by_loop(MINIMUM, MINIMUM.ufunc, [x, high], code, code)
    if high is None:
        return by_loop(MAXIMUM, MAXIMUM.ufunc, [x, low], code, code)
    return by_loop(op, CLIP, operands, code, code)


cdef Node numpy_composed(Meaning meaning, Op op, list operands, tuple options, int wanted):
    """For an op of several kernels, of which one may have bits of its own."""
    for operand in operands:
        if not may_be_own(meaning, op, operands, common(typed(operand).code, FLOAT64, UNSET)):
            raise LeftToNumPy
    return None


cdef Node numpy_nextafter(Meaning meaning, Op op, list operands, tuple options, int wanted):
    """Between two zeros of 16 bits, NumPy does not give C's answer."""
    if TYPES[op.resolve(kind_of(operands[0]), kind_of(operands[1]), wanted)[0]].size == 2:
        raise LeftToNumPy
    return None


cdef Node numpy_compare(Meaning meaning, Op op, list operands, tuple options, int wanted):
    """NumPy rounds eight-byte integers before it compares them with a Python float."""
    cdef int i, other
    for i in range(2):
        other = kind_of(operands[1 - i])
        if type(operands[i]) is float and is_integer(other) and TYPES[other].size == 8:
            operands[i] = constant_node(operands[i], FLOAT64)
    return None


cdef Node numpy_round(Meaning meaning, Op op, list operands, tuple options, int wanted):
    """Unlike ours, it lets the scaled value overflow."""
    cdef Node x = typed(operands[0])
    decimals = options[0]
    if not decimals:
        return None
    if not is_float(x.code) or abs(decimals) > MOST_DECIMALS:
        raise LeftToNumPy
    scale, unscale = ("mul", "div") if decimals > 0 else ("div", "mul")
    factor = 10.0 ** abs(decimals)
    return apply(unscale, compute(op, x.code, apply(scale, x, factor)), factor)


cdef Node numpy_cast(Meaning meaning, Op op, list operands, tuple options, int wanted):
    """For the ops that cast their first operand."""
    cdef int code = kind_of(operands[0])
    if not is_integer(wanted) or code == wanted or type(operands[0]) is int:
        return None
    if not typed(operands[0]).shape:
        raise Unsupported("NumPy checks that a scalar fits")
    if is_inexact(code):
        if (code, wanted) not in integer_casts:
            integer_casts[code, wanted] = find_integer_cast(code, wanted)
        if integer_casts[code, wanted] is None:
            raise LeftToNumPy
        cast_value = to_integer(operands[0], wanted, integer_casts[code, wanted])
        operands[0] = spread(cast_value, cast_value.shape, (<Node>operands[0]).strides)
    return None


cdef Node to_integer(Node x, int code, tuple way):
    between, saturates = way
    x = cast(x, TYPES[x.code].carrier)
    if not saturates:
        x = kernel_node(find_kernel(f"truncate_to_{NAMES[between]}", x.code, 0.1), between, x)
    return cast(cast(x, between), code)


cdef tuple find_integer_cast(int source, int target):
    """The way of casting that gives NumPy's results for floats out of range; or None.

    C leaves those undefined, so they depend on the CPU and on how NumPy was compiled.
    """
    if is_complex(source):
        return None
    sizes = [1.5, 300, 7e4, 2.0 ** 31, 3e9, 5e9 + 1, 2.0 ** 63, 1e19, 1e30, np.inf, np.nan]
    with np.errstate(all="ignore"):
        values = np.array(sizes + [-size for size in sizes]).astype(dtype_of(source))
        values = values.repeat(67).reshape(len(values), -1)  # enough for vectors and a remainder
        results = [row[::step].astype(dtype_of(target)) for row in values for step in (1, 2)]
    if any([len(set(result.tolist())) > 1 for result in results]):
        return None
    ways = [(INT32, False), (INT64, False)]
    ways += [(between, True) for between in (INT32, UINT32, INT64, UINT64)]
    for way in ways:
        ours = computed(to_integer(new_node(ARRAY, source, ()), target, way), values[:, 0].copy())
        if ours.repeat(2).tolist() == [result[0] for result in results]:
            return way
    return None


cdef object computed(Node cast_of_array, cnp.ndarray values):
    cdef cnp.ndarray result
    cdef Node node
    for node in walk([cast_of_array])[1:]:
        result = np.empty(len(values), dtype_of(node.code))
        run_kernel(node.kernel, result.data, values.data, NULL, len(values))
        values = result
    return values


cdef Node numpy_product(Meaning meaning, Op op, list operands, tuple options, int wanted):
    if not may_be_own(meaning, op, operands, wanted):
        raise LeftToNumPy
    return None


adopt_numpy_rule("ufunc", numpy_ufunc)
adopt_numpy_rule("pow", numpy_pow)
adopt_numpy_rule("clamp", numpy_clamp)
adopt_numpy_rule("isclose", numpy_composed)
adopt_numpy_rule("angle", numpy_composed)
adopt_numpy_rule("nextafter", numpy_nextafter)
adopt_numpy_rule("compare", numpy_compare)
adopt_numpy_rule("round", numpy_round)
adopt_numpy_rule("astype", numpy_cast)
adopt_numpy_rule("assign", numpy_cast)
adopt_numpy_rule("full_like", numpy_cast)
adopt_numpy_rule("masked_fill", numpy_cast)
adopt_numpy_rule("sum_of_products", numpy_product)
adopt_numpy_rule("times_matrix", numpy_product)
