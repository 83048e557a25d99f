"""The rules that turn a call into kernels and casts, with NumPy's dtypes.

An operand here is a Node, a Python int or float, or None for a missing bound.
`wanted` is the dtype that the caller asked for, or UNSET.
"""

from tensorops._core.casting cimport as_node, cast, copied
from tensorops._core.dtypes cimport (
    BOOL, DTYPES, FLOAT16, FLOAT32, FLOAT64, INT64, NAMES, UINT8, UINT16, UINT64, WEAK_FLOAT,
    WEAK_INT, is_float, is_integer, is_signed, limits, unsigned_like,
)
from tensorops._core.isa cimport Kernel, find_kernel
from tensorops._core.node cimport CONSTANT, constant_node, kernel_node
from tensorops._core.ops cimport UNSET, op_named
from tensorops._core.reductions cimport reduce

import math
import operator
import sys

import numpy as np

from tensorops._core.ops import OPS

ctypedef Node (*Rule)(Op op, list operands, tuple options, int wanted)

cdef Op MAXIMUM = op_named("maximum"), MINIMUM = op_named("minimum")
cdef list SELECT = [
    find_kernel("select", unsigned_like(code), 0.08, True) for code in range(len(NAMES))
]
cdef list CLAMP = [find_kernel("clamp", carrier(code), 0.08) for code in range(len(NAMES))]
for kernel in CLAMP:
    (<Kernel>kernel).takes_bounds = True
cdef dict MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}
cdef dict SIMPLE_POWERS = {
    2: op_named("square"), -1: op_named("reciprocal"), 0.5: op_named("pow_half"),
}


cdef Node lower(Op op, list operands, tuple options, int wanted):
    """A new node for the result."""
    cdef Node node = (<Rule>op.rule)(op, operands, options, wanted)
    return copied(node) if node.kind == CONSTANT or node in operands else node


cdef inline int kind_of(operand) noexcept:
    if type(operand) is Node:
        return (<Node>operand).code
    return UNSET if operand is None else WEAK_INT if type(operand) is int else WEAK_FLOAT


cdef Node typed(operand):
    """A Python number with nothing to adapt to has the dtype that NumPy gives it."""
    if type(operand) is Node:
        return <Node>operand
    return constant_node(
        operand, FLOAT64 if type(operand) is float else UINT64 if operand >= 2 ** 63 else INT64
    )


cdef inline int carrier(int code) noexcept:
    """The dtype that kernels compute in."""
    return FLOAT32 if code == FLOAT16 else UINT8 if code == BOOL else code


cdef Node compute(Op op, int code, x, y=None):
    """The op's kernel on operands taken as that dtype."""
    cdef Node a = as_node(x, code), b = None if y is None else as_node(y, code)
    if code == BOOL and op.on_bool is not None:
        return kernel_node(op.on_bool.kernel(UINT8), BOOL, a, b)
    cdef int wide = carrier(code)
    cdef Node node = kernel_node(
        op.kernel(wide), BOOL if op.predicate else wide,
        cast(a, wide), None if b is None else cast(b, wide),
    )
    return node if op.predicate else cast(node, code)


cdef Node select(condition, x, y, int code):
    return kernel_node(
        SELECT[code], code, as_node(x, code), as_node(y, code), as_node(condition, BOOL)
    )


cdef int common(int x, int y, int wanted) except -1:
    return MAXIMUM.resolve(x, y, wanted)[2]


cdef Node lower_ufunc(Op op, list operands, tuple options, int wanted):
    x, y = (typed(operands[0]), None) if len(operands) == 1 else operands
    return compute(op, op.resolve(kind_of(x), kind_of(y), wanted)[0], x, y)


cdef Node lower_pow(Op op, list operands, tuple options, int wanted):
    """The kernel is exact for the simple powers, so these shortcuts give its bits."""
    x, y = operands
    cdef int code = op.resolve(kind_of(x), kind_of(y), wanted)[0]
    cdef Node exponent = as_node(y, code)
    cdef Node value
    if exponent.kind == CONSTANT:
        value = cast(exponent, FLOAT64)
        number = (<double*>&value.value)[0]
        if number < 0 and is_integer(code) and typed(x).size:
            raise ValueError(f"integers have no negative powers, got exponent {number:.0f}")
        if number in SIMPLE_POWERS:
            return compute(SIMPLE_POWERS[number], code, x)
    return compute(op, code, x, exponent)


cdef Node lower_nextafter(Op op, list operands, tuple options, int wanted):
    x, y = operands
    cdef int code = op.resolve(kind_of(x), kind_of(y), wanted)[0]
    if code != FLOAT16:
        return compute(op, code, x, y)
    return kernel_node(
        op_named("nextafter_half").kernel(UINT16), code, as_node(x, code), as_node(y, code)
    )


cdef Node lower_round(Op op, list operands, tuple options, int wanted):
    cdef Node x = typed(operands[0])
    ties, = options
    if not isinstance(ties, str) or ties not in ("even", "away"):
        raise ValueError(f"ties must be 'even' or 'away', got {ties!r}")
    if is_integer(x.code if wanted == UNSET else wanted):
        return cast(x, common(x.code, x.code, wanted))
    return lower_ufunc(op if ties == "even" else op_named("round_away"), [x], (), wanted)


cdef Node lower_nan_to_num(Op op, list operands, tuple options, int wanted):
    cdef Node x = typed(operands[0])
    x = cast(x, common(x.code, x.code, wanted))
    if not is_float(x.code):
        return x
    nan, posinf, neginf = options
    largest = float(np.finfo(DTYPES[x.code]).max)
    cdef Node result = x
    for test, value in (
        (compute(op_named("eq"), x.code, x, math.inf), largest if posinf is None else posinf),
        (compute(op_named("eq"), x.code, x, -math.inf), -largest if neginf is None else neginf),
        (compute(op_named("isnan"), x.code, x), nan),
    ):
        result = select(test, <double>value, result, x.code)
    return result


cdef int require_bool(int wanted) except -1:
    if wanted != UNSET and wanted != BOOL:
        raise TypeError(f"the result is bool, so dtype={NAMES[wanted]} is not possible")
    return 0


cdef Node lower_logical(Op op, list operands, tuple options, int wanted):
    require_bool(wanted)
    return compute(op, BOOL, operands[0], operands[1] if len(operands) == 2 else None)


cdef Node lower_compare(Op op, list operands, tuple options, int wanted):
    require_bool(wanted)
    x, y = operands
    if type(x) is not Node and type(y) is not Node:
        return constant_node(getattr(operator, op.name)(x, y), BOOL)
    if type(x) is not Node or kind_of(x) == UINT64 and is_signed(kind_of(y)):
        op, x, y = op_named(MIRRORED[op.name]), y, x
    cdef int code = kind_of(x)
    if type(y) is not Node:
        if not is_float(code):
            return compare_exactly(op, cast(x, carrier(code)), y)
        if type(y) is int and abs(y) > sys.float_info.max:
            y = math.inf if y > 0 else -math.inf
        return compute(op, code, x, y)
    if is_signed(code) and kind_of(y) == UINT64:
        order = op_named("order_signed_unsigned").kernel(INT64)
        return compute(op, INT64, kernel_node(order, INT64, cast(x, INT64), y), 0)
    return compute(op, op.resolve(code, kind_of(y), UNSET)[0], x, y)


cdef Node compare_exactly(Op op, Node x, number):
    """Integers against any Python number, as a comparison with an integer of their own dtype."""
    lowest, highest = limits(x.code)
    if lowest <= number <= highest:
        if number == math.floor(number):
            return compute(op, x.code, x, math.floor(number))
        if op.name in ("lt", "le"):
            return compute(op_named("le"), x.code, x, math.floor(number))
        if op.name in ("gt", "ge"):
            return compute(op_named("gt"), x.code, x, math.floor(number))
    # Every element compares as the lowest does.
    always = getattr(operator, op.name)(lowest, number)
    return compute(op_named("ge" if always else "lt"), x.code, x, lowest)


cdef Node lower_value(Op op, list operands, tuple options, int wanted):
    t, v = operands
    name = op.name[:2]
    if type(v) is Node and (<Node>v).shape:
        raise TypeError(f"v must be a scalar, got shape {(<Node>v).shape}; use {name} for arrays")
    return lower_compare(op_named(name), [typed(t), v], (), UNSET)


cdef Node lower_value_t(Op op, list operands, tuple options, int wanted):
    return cast(lower_value(op, operands, options, wanted), typed(operands[0]).code)


cdef inline bint is_fixed(bound) noexcept:
    return (<Node>bound).kind == CONSTANT if type(bound) is Node else bound is not None


cdef Node lower_clamp(Op op, list operands, tuple options, int wanted):
    x, low, high = operands
    cdef int code = kind_of(x)
    if low is None and high is None:
        code = common(typed(x).code, typed(x).code, wanted)
    # Python numbers go last, to adapt to all the arrays.
    for bound in (high, low) if type(low) is not Node else (low, high):
        if bound is not None:
            code = common(code, kind_of(bound), wanted)
    cdef Node node = as_node(x, code)
    if is_integer(code):
        low = None if type(low) is int and low <= limits(code)[0] else low
        high = None if type(high) is int and high >= limits(code)[1] else high
    if is_fixed(low) and is_fixed(high) and code == carrier(code):
        return kernel_node(CLAMP[code], code, node, as_node(low, code), as_node(high, code))
    node = node if low is None else compute(MAXIMUM, code, node, low)
    return node if high is None else compute(MINIMUM, code, node, high)


cdef Node lower_where(Op op, list operands, tuple options, int wanted):
    condition, x, y = operands
    return select(condition, x, y, common(kind_of(x), kind_of(y), wanted))


cdef Node lower_astype(Op op, list operands, tuple options, int wanted):
    cdef Node x = typed(operands[0])
    saturate, = options
    if saturate and is_integer(x.code) and is_integer(wanted):
        x = lower_clamp(op, [x, *limits(wanted)], (), UNSET)
    return cast(x, wanted)


cdef Node lower_assign(Op op, list operands, tuple options, int wanted):
    return as_node(operands[0], wanted)


cdef Node lower_masked_fill(Op op, list operands, tuple options, int wanted):
    v, mask, t = operands
    return select(mask, v, t, wanted)


cdef Node lower_reduce(Op op, list operands, tuple options, int wanted):
    axis, keepdims = options
    return reduce(op.name, typed(operands[0]), axis, keepdims)


cdef dict RULES = {
    "ufunc": <size_t>lower_ufunc, "pow": <size_t>lower_pow, "nextafter": <size_t>lower_nextafter,
    "round": <size_t>lower_round, "nan_to_num": <size_t>lower_nan_to_num,
    "logical": <size_t>lower_logical, "compare": <size_t>lower_compare,
    "value": <size_t>lower_value, "value_t": <size_t>lower_value_t, "clamp": <size_t>lower_clamp,
    "where": <size_t>lower_where, "astype": <size_t>lower_astype, "assign": <size_t>lower_assign,
    "masked_fill": <size_t>lower_masked_fill, "reduce": <size_t>lower_reduce,
}
for op in OPS.values():
    (<Op>op).rule = <void*><size_t>RULES[(<Op>op).row.rule]
