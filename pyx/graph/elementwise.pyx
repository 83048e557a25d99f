"""The lowering rules of the elementwise ops."""

cimport numpy as cnp

from tensorops._core.graph.casts cimport as_node, cast, copied, part_of, spread
from tensorops._core.base.dtypes cimport (
    BOOL, COMPLEX128, FLOAT64, INT64, NAMES, STRONG_CODES, TYPES, UINT8, UINT64, UNSET,
    code_of, is_complex, is_float, is_inexact, is_integer, is_signed,
)
from tensorops._core.kernels.isa cimport Kernel, find_kernel
from tensorops._core.graph.node cimport (
    CONSTANT, Node, constant_node, kernel_node, new_node, position_node,
)
from tensorops._core.graph.ops cimport AS_A_COPY, BY_ITS_RULE, NoKernel, Op, op_named
from tensorops._core.graph.lowering cimport (
    adopt_rule, apply, common, compute, kind_of, select, typed,
)

import math
import operator
import sys

import numpy as np

from tensorops._table import DTYPES

cnp.import_array()

cdef Op MAXIMUM = op_named("maximum"), MINIMUM = op_named("minimum")
cdef dict CLAMP = {
    code: with_parameters("clamp", code, 0.08)
    for code in range(STRONG_CODES) if code == TYPES[code].carrier and not is_complex(code)
}
cdef dict LOOK_UP = {
    (name, code): with_parameters(name, TYPES[code].bits, 0.4)
    for name in ("look_up", "look_up_by_byte")
    for code in range(STRONG_CODES) if TYPES[code].size <= 8
}
cdef dict MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}
cdef dict SIMPLE_POWERS = {
    2: op_named("square"), -1: op_named("reciprocal"), 0.5: op_named("pow_half"),
    3: op_named("pow_cube"), 4: op_named("pow_fourth"),
}


cdef Kernel with_parameters(str name, int code, float cost):
    cdef Kernel kernel = find_kernel(name, code, cost)
    kernel.takes_parameters = True
    return kernel


cdef tuple limits(int code):
    return TYPES[code].lowest, TYPES[code].highest


cdef Node lower_ufunc(Op op, list operands, tuple options, int wanted):
    x, y = (typed(operands[0]), None) if len(operands) == 1 else operands
    return compute(op, op.resolve(kind_of(x), kind_of(y), wanted)[0], x, y)


cdef Node lower_pow(Op op, list operands, tuple options, int wanted):
    """The kernel is exact for the simple powers, so these shortcuts give its bits."""
    x, y = operands
    cdef int code = op.resolve(kind_of(x), kind_of(y), wanted)[0]
    cdef Node exponent = as_node(y, code), value
    cdef double* parts
    if exponent.kind == CONSTANT:
        value = cast(exponent, COMPLEX128 if is_complex(code) else FLOAT64)
        parts = <double*>&value.value
        if parts[0] < 0 and is_integer(code) and typed(x).size:
            raise ValueError(f"integers have no negative powers, got exponent {parts[0]:.0f}")
        if parts[0] == 2 and not parts[1] or is_float(code) and parts[0] in SIMPLE_POWERS:
            return compute(SIMPLE_POWERS[parts[0]], code, x)
    return compute(op, code, x, exponent)


cdef Node lower_nextafter(Op op, list operands, tuple options, int wanted):
    x, y = operands
    cdef int code = op.resolve(kind_of(x), kind_of(y), wanted)[0]
    if not DTYPES[code].storage:
        return compute(op, code, x, y)
    kernel = op_named(f"nextafter_{DTYPES[code].storage}").kernel(TYPES[code].bits)
    return kernel_node(kernel, code, as_node(x, code), as_node(y, code))


cdef Node lower_round(Op op, list operands, tuple options, int wanted):
    cdef Node x = typed(operands[0])
    decimals, ties = operator.index(options[0]), options[1]
    if not isinstance(ties, str) or ties not in ("even", "away"):
        raise ValueError(f"ties must be 'even' or 'away', got {ties!r}")
    op = op if ties == "even" else op_named("round_away")
    if not is_integer(x.code if wanted == UNSET else wanted):
        return rounded(op, cast(x, op.resolve(x.code, UNSET, wanted)[0]), decimals)
    x = cast(x, common(x.code, x.code, wanted))
    return x if decimals >= 0 else cast(rounded(op, cast(x, FLOAT64), decimals), x.code)


cdef Node rounded(Op op, Node x, decimals):
    """Scale, round and scale back. What is too large to scale up has no such decimals."""
    if not decimals or is_complex(x.code):
        return compute(op, x.code, x)
    factor = 10.0 ** abs(decimals) if abs(decimals) <= 308 else math.inf
    cdef Node scaled = apply("mul" if decimals > 0 else "div", x, factor)
    cdef Node whole = compute(op, x.code, scaled)
    if decimals > 0:
        return select(apply("isfinite", scaled), apply("div", whole, factor), x, x.code)
    if factor > DTYPES[x.code].largest:
        return select(apply("isfinite", x), whole, x, x.code)
    return apply("mul", whole, factor)


cdef Node lower_nan_to_num(Op op, list operands, tuple options, int wanted):
    cdef Node x = typed(operands[0])
    x = cast(x, common(x.code, x.code, wanted))
    if is_complex(x.code):
        raise NoKernel
    if not is_float(x.code):
        return x
    nan, posinf, neginf = options
    largest = DTYPES[x.code].largest
    cdef Node result = x
    for test, value in (
        (apply("eq", x, math.inf), largest if posinf is None else posinf),
        (apply("eq", x, -math.inf), -largest if neginf is None else neginf),
        (apply("ne", x, x), nan),
    ):
        result = select(test, <double>value, result, x.code)
    return result


cdef Node lower_isclose(Op op, list operands, tuple options, int wanted):
    require_bool(wanted)
    x, y = operands
    rtol, atol = <double>options[0], <double>options[1]
    if type(y) is Node:
        y = y if is_inexact(kind_of(y)) else cast(y, FLOAT64)
        bound = apply("add", atol, apply("mul", rtol, apply("abs", y)))
    else:
        y = float(y) if type(y) is int else y
        bound = atol + rtol * abs(y)
    near = apply("le", apply("abs", apply("sub", x, y)), bound)
    close = apply("logical_or", apply("logical_and", near, apply("isfinite", y)), apply("eq", x, y))
    if not options[2]:
        return close
    return apply("logical_or", close, apply("logical_and", apply("isnan", x), apply("isnan", y)))


cdef Node lower_conj(Op op, list operands, tuple options, int wanted):
    cdef Node x = typed(operands[0])
    cdef int code = op.resolve(x.code, UNSET, wanted)[0]
    return compute(op, code, x) if is_complex(code) else cast(x, code)


cdef Node as_wanted(Node node, int wanted):
    return cast(node, common(node.code, node.code, wanted))


cdef Node lower_angle(Op op, list operands, tuple options, int wanted):
    cdef Node x = typed(operands[0])
    return as_wanted(compute(op, x.code, x) if is_complex(x.code) else apply("atan2", 0, x), wanted)


cdef Node lower_part(Op op, list operands, tuple options, int wanted):
    cdef Node x = typed(operands[0])
    if is_complex(x.code):
        x = part_of(x, op.name)
    elif op.name == "imag":
        x = spread(constant_node(0, x.code), x.shape, None)
    return as_wanted(x, wanted)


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
    if type(x) is complex and type(y) is not Node or type(y) is complex and type(x) is not Node:
        x = typed(x)
    if type(x) is not Node and type(y) is not Node:
        return constant_node(getattr(operator, op.name)(x, y), BOOL)
    if type(x) is not Node or kind_of(x) == UINT64 and is_signed(kind_of(y)):
        op, x, y = op_named(MIRRORED[op.name]), y, x
    cdef int code = kind_of(x)
    if type(y) is not Node and type(y) is not complex:
        if not is_inexact(code):
            return compare_exactly(op, cast(x, TYPES[code].carrier), y)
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
    if is_fixed(low) and is_fixed(high) and code in CLAMP:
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


cdef Node lower_copy_in_c_order(Op op, list operands, tuple options, int wanted):
    return spread(operands[0], (<Node>operands[0]).shape, None)


cdef Node lower_full_like(Op op, list operands, tuple options, int wanted):
    """A constant of any shape takes no memory until it is stored."""
    return spread(as_node(operands[0], wanted), (<Node>operands[1]).shape, None)


cdef Node lower_positions(Op op, list operands, tuple options, int wanted):
    """The option is how many."""
    return copied(position_node(0, options, (1,)))


cdef Node lower_masked_fill(Op op, list operands, tuple options, int wanted):
    """With an option, the mask is an index and does not broadcast."""
    v, mask, t = operands
    if options and typed(mask).shape != typed(t).shape:
        raise IndexError(f"a mask of shape {typed(mask).shape} cannot index {typed(t).shape}")
    return select(mask, v, t, wanted)


cdef Node lower_take(Op op, list operands, tuple options, int wanted):
    """The table is a contiguous array that nothing will change, with an entry at least."""
    cdef Node indices = typed(operands[0])
    cdef Node table = new_node(CONSTANT, code_of(options[0].dtype), ())
    table.array = options[0]
    cdef Node length = constant_node(len(table.array), INT64)
    if indices.code != UINT8:
        return kernel_node(
            LOOK_UP["look_up", table.code], table.code, cast(indices, INT64), table, length
        )
    table.array = table.array if len(table.array) >= 256 else np.resize(table.array, 256)
    return kernel_node(LOOK_UP["look_up_by_byte", table.code], table.code, indices, table, length)


adopt_rule("ufunc", lower_ufunc)
adopt_rule("pow", lower_pow)
adopt_rule("nextafter", lower_nextafter)
adopt_rule("round", lower_round)
adopt_rule("nan_to_num", lower_nan_to_num, AS_A_COPY)
adopt_rule("isclose", lower_isclose)
adopt_rule("conj", lower_conj)
adopt_rule("angle", lower_angle)
adopt_rule("part", lower_part)
adopt_rule("logical", lower_logical)
adopt_rule("compare", lower_compare)
adopt_rule("value", lower_value)
adopt_rule("value_t", lower_value_t)
adopt_rule("clamp", lower_clamp)
adopt_rule("where", lower_where)
adopt_rule("astype", lower_astype)
adopt_rule("assign", lower_assign, AS_A_COPY)
adopt_rule("full_like", lower_full_like, AS_A_COPY)
adopt_rule("positions", lower_positions, BY_ITS_RULE)
adopt_rule("masked_fill", lower_masked_fill)
adopt_rule("take", lower_take)
adopt_rule("copy_in_c_order", lower_copy_in_c_order, BY_ITS_RULE)
