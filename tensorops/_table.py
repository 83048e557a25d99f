"""The tables of dtypes and ops.

Loops, functions, methods, operators, docstrings, stubs, the reference page,
generic tests and benchmarks all follow from these rows. This is the lowest
layer: the build reads it on its own, so it imports nothing from the package.
"""

from typing import NamedTuple


class DType(NamedTuple):
    """One dtype. The rows are in the order of the codes in pyx/base/dtypes.pxd."""

    name: str
    kind: str  # as NumPy's: b, u, i, f or c
    size: int
    # The dtype that kernels compute in, if it is another.
    carrier: str = ""
    # A float that is only stored has the kernels widen_STORAGE and narrow_to_STORAGE.
    storage: str = ""
    # The dtype of each half of a complex number.
    part: str = ""
    # The optional package that defines it, and the dtype of NumPy's whose promotion it follows.
    package: str = ""
    promotes_like: str = ""
    largest: float = 0  # finite value of a float


DTYPES = (
    DType("bool", "b", 1, carrier="uint8"),
    *(DType(f"int{8 * size}", "i", size) for size in (1, 2, 4, 8)),
    *(DType(f"uint{8 * size}", "u", size) for size in (1, 2, 4, 8)),
    DType("float16", "f", 2, "float32", "half", largest=65504.0),
    DType("bfloat16", "f", 2, "float32", "bfloat", "", "ml_dtypes", "float16", 255 * 2.0**120),
    DType("float32", "f", 4, largest=(2 - 2.0**-23) * 2.0**127),
    DType("float64", "f", 8, largest=(2 - 2.0**-52) * 2.0**1023),
    DType("complex64", "c", 8, part="float32"),
    DType("complex128", "c", 16, part="float64"),
)


class Fold(NamedTuple):
    """How a reduction runs. Its NAME_start, _fold, _merge and _finish are in folds.pxd."""

    # The dtype that it folds: the operand's "own", "bool", or a "float".
    takes: str = "own"
    # The dtype that NAME_finish writes: the "own" one, the "widest" of its kind, or an "index".
    total: str = "own"
    # The dtype of the result: that which it "takes", the "total", or a float's own and else that.
    gives: str = "takes"
    # The result depends on the order of the elements, which then follows from the shape alone.
    ordered: bool = False
    empty: float | None = None  # the result for no elements; None makes that an error
    group: str = ""  # the formulas, if they are another reduction's
    on_integers: str = ""  # or if they are so for dtypes that have no NaN


class Row(NamedTuple):
    """One op."""

    name: str
    doc: str
    # The file in pyx/scalar that holds the formula; none if lowering composes the op. A formula
    # may have a quicker NAME_usual twin, for strips where NAME_is_rare never holds.
    family: str = ""
    # The operands, as written in the signature.
    operands: tuple[str, ...] = ("x",)
    # The NumPy ufunc that this op stands in for, and whose dtype rules it follows.
    ufunc: str = ""
    # The ufunc whose dtype rules it follows, if it stands in for none.
    like: str = ""
    # The fused type that the formula is compiled for: a key of C_TYPES.
    types: str = "number"
    # Rough nanoseconds a float32 element, to size tasks and to weigh storing a value.
    cost: float = 0.05
    # The Python operator: "add" for __add__, and so on.
    operator: str = ""
    # The rule in pyx/graph that turns a call into kernels.
    rule: str = "ufunc"
    # Other arguments, as (name, type, default, doc). A default of "" makes one required, and
    # those after a name that starts with "*" are keywords.
    options: tuple[tuple[str, str, str, str], ...] = ()
    # The formula gives a truth value, not a number of its operands' type.
    predicate: bool = False
    # The kernel has loops that keep a scalar operand in a register.
    scalars: bool = False
    # The op is a step of chains.
    chains: bool = False
    # These spare the build some loops: the operands commute; the op is that other one with its
    # operands swapped; it is that other one on integers; signed integers give unsigned ones' bits.
    commutes: bool = False
    mirrors: str = ""
    on_integers: str = ""
    signless: bool = False
    # An integer zero as last operand earns a RuntimeWarning.
    divides: bool = False
    # The ops that do this one's job on bools, and on the bits of a float that is only stored.
    on_bool: str = ""
    on_bits: str = ""
    # What its formula in complexes.pxd gives, if it has one: "complex", "real" or "bool".
    on_complex: str = ""
    fold: Fold | None = None
    # Its bits may not be NumPy's on "complex" numbers, on any "float" too, or only for "zeros".
    own_bits: str = ""
    # The ufunc of scipy.special that it stands in for.
    special: str = ""


_INTEGERS = tuple(f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64))
C_TYPES = {
    "real": ("float", "double"),
    "integer": _INTEGERS,
    "number": (*_INTEGERS, "float", "double"),
    "bool": ("uint8_t",),
    "half": ("uint16_t",),
    "int64": ("int64_t",),
}

XY = ("x", "y")
COMPARISONS = {
    "lt": ("<", "less"), "le": ("<=", "less_equal"), "gt": (">", "greater"),
    "ge": (">=", "greater_equal"), "eq": ("==", "equal"), "ne": ("!=", "not_equal"),
}  # fmt: skip
_AXES = (
    ("axis", "int | tuple[int, ...] | None", "None", "The axes to reduce; all of them by default."),
    ("keepdims", "bool", "False", "Keep the reduced axes, with length 1."),
)

# fmt: off
ELEMENTWISE = (
    Row("add", "``x + y``.", "arithmetic", XY, "add", operator="add", on_bool="logical_or", scalars=True, chains=True, commutes=True, on_complex="complex", signless=True),
    Row("sub", "``x - y``.", "arithmetic", XY, "subtract", operator="sub", scalars=True, chains=True, on_complex="complex", signless=True),
    Row("mul", "``x * y``.", "arithmetic", XY, "multiply", operator="mul", on_bool="logical_and", scalars=True, chains=True, commutes=True, on_complex="complex", signless=True, own_bits="complex"),
    Row("div", "``x / y``.", "arithmetic", XY, "divide", types="real", cost=0.15, operator="truediv", scalars=True, chains=True, on_complex="complex", own_bits="complex"),
    Row("pow", "``x ** y``, with C99's special cases.", "power", XY, "power", cost=2, operator="pow", rule="pow", scalars=True, signless=True, own_bits="float"),
    Row("neg", "``-x``.", "arithmetic", ufunc="negative", operator="neg", on_bits="flip_sign", chains=True, on_complex="complex", signless=True),
    Row("positive", "``+x``.", "arithmetic", ufunc="positive", operator="pos", on_complex="complex", signless=True),
    Row("abs", "The absolute value.", "arithmetic", ufunc="absolute", operator="abs", on_bits="clear_sign", chains=True, on_complex="real", own_bits="complex"),
    Row("sign", "-1, 0 or 1 by the sign of ``x``; NaN stays NaN.", "arithmetic", ufunc="sign"),
    Row("square", "``x * x``.", "arithmetic", ufunc="square", chains=True, on_complex="complex", signless=True, own_bits="complex"),
    Row("sqrt", "The square root.", "arithmetic", ufunc="sqrt", types="real", cost=0.2, chains=True, on_complex="complex", own_bits="complex"),
    Row("rsqrt", "``1 / sqrt(x)``.", "arithmetic", like="sqrt", types="real", cost=0.35, chains=True),
    Row("reciprocal", "``1 / x``, truncated for integers.", "division", ufunc="reciprocal", cost=0.15, divides=True, chains=True, on_complex="complex", own_bits="complex"),
    Row("floor_divide", "``x // y``.", "division", XY, "floor_divide", cost=0.6, operator="floordiv", divides=True, scalars=True),
    Row("remainder", "``x % y``, with the sign of ``y``.", "division", XY, "remainder", cost=0.6, operator="mod", divides=True, scalars=True),
    Row("maximum", "The larger operand; NaN wins, and ``+0`` is above ``-0``.", "arithmetic", XY, "maximum", cost=0.08, on_bool="logical_or", scalars=True, chains=True, commutes=True, own_bits="zeros"),
    Row("minimum", "The smaller operand; NaN wins, and ``-0`` is below ``+0``.", "arithmetic", XY, "minimum", cost=0.08, on_bool="logical_and", scalars=True, chains=True, commutes=True, own_bits="zeros"),
    Row("fmax", "The larger operand; NaN loses.", "arithmetic", XY, "fmax", cost=0.1, on_bool="logical_or", scalars=True, on_integers="maximum", own_bits="float"),
    Row("fmin", "The smaller operand; NaN loses.", "arithmetic", XY, "fmin", cost=0.1, on_bool="logical_and", scalars=True, on_integers="minimum", own_bits="float"),
    Row("fmod", "The remainder of truncated division, with the sign of ``x``.", "division", XY, "fmod", cost=0.6, divides=True, scalars=True),
    Row("heaviside", "0 where ``x`` is negative, ``y`` where it is zero, and 1 where it is positive.", "arithmetic", XY, "heaviside", types="real", cost=0.1),
    Row("cbrt", "The cube root.", "power", ufunc="cbrt", types="real", cost=1, own_bits="float"),
    Row("deg2rad", "Degrees as radians.", "arithmetic", ufunc="deg2rad", types="real"),
    Row("rad2deg", "Radians as degrees.", "arithmetic", ufunc="rad2deg", types="real"),
    Row("copysign", "The magnitude of ``x`` with the sign of ``y``.", "arithmetic", XY, "copysign", types="real", scalars=True),
    Row("nextafter", "The next value after ``x`` in the direction of ``y``.", "rounding", XY, "nextafter", types="real", cost=0.5, rule="nextafter"),
    Row("hypot", "``sqrt(x*x + y*y)``, without overflow on the way.", "arithmetic", XY, "hypot", types="real", cost=0.5, own_bits="float"),

    Row("add_saturate", "The exact ``x + y``, clamped to the range of its integer dtype.", "saturation", XY, like="gcd", types="integer", scalars=True, commutes=True),
    Row("sub_saturate", "The exact ``x - y``, clamped to the range of its integer dtype.", "saturation", XY, like="gcd", types="integer", scalars=True),
    Row("mul_saturate", "The exact ``x * y``, clamped to the range of its integer dtype.", "saturation", XY, like="gcd", types="integer", cost=0.2, scalars=True, commutes=True),

    Row("mul_no_nan", "``x * y``, but ``+0`` wherever ``y`` is zero, even if ``x`` is infinite or NaN.", "arithmetic", XY, like="multiply", on_bool="logical_and", scalars=True, chains=True, on_complex="complex", on_integers="mul"),
    Row("div_no_nan", "``x / y``, but ``+0`` wherever ``y`` is zero.", "arithmetic", XY, like="divide", types="real", cost=0.15, scalars=True, chains=True, on_complex="complex"),
    Row("xlogy", "``x * log(y)``, but 0 wherever ``x`` is zero and ``y`` is not NaN.", "logarithm", XY, like="arctan2", types="real", cost=1, own_bits="float", special="xlogy"),
    Row("nan_to_num", "Replace NaN and the infinities with finite numbers.", rule="nan_to_num", options=(
        ("*nan", "float", "0.0", "What replaces NaN."),
        ("posinf", "float | None", "None", "What replaces ``+inf``; the largest finite value by default."),
        ("neginf", "float | None", "None", "What replaces ``-inf``; the lowest finite value by default."))),

    Row("floor", "The largest whole number not above ``x``.", "rounding", ufunc="floor", chains=True, on_integers="positive"),
    Row("ceil", "The smallest whole number not below ``x``.", "rounding", ufunc="ceil", chains=True, on_integers="positive"),
    Row("trunc", "The whole part of ``x``.", "rounding", ufunc="trunc", chains=True, on_integers="positive"),
    Row("round", "The nearest whole number, or the nearest with so many decimals.", "rounding", like="rint", types="real", rule="round", chains=True, options=(
        ("decimals", "int", "0", "The decimal places to keep; a negative number rounds to tens, and so on."),
        ("*ties", "Literal['even', 'away']", "'even'", "Whether halves go to the even neighbour or away from zero."))),

    Row("exp", "``e ** x``.", "exponential", ufunc="exp", types="real", cost=0.4, on_complex="complex", own_bits="float"),
    Row("exp2", "``2 ** x``.", "exponential", ufunc="exp2", types="real", cost=0.4, own_bits="float"),
    Row("expm1", "``exp(x) - 1``, accurate near 0.", "exponential", ufunc="expm1", types="real", cost=0.7, own_bits="float"),
    Row("sigmoid", "``1 / (1 + exp(-x))``.", "exponential", like="exp", types="real", cost=1, own_bits="float", special="expit"),
    Row("erf", "The error function.", "exponential", like="exp", types="real", cost=1, own_bits="float", special="erf"),
    Row("log", "The natural logarithm.", "logarithm", ufunc="log", types="real", cost=0.5, on_complex="complex", own_bits="float"),
    Row("log1p", "``log(1 + x)``, accurate near 0.", "logarithm", ufunc="log1p", types="real", cost=1, own_bits="float"),
    Row("log2", "The logarithm to base 2.", "logarithm", ufunc="log2", types="real", cost=0.8, own_bits="float"),
    Row("log10", "The logarithm to base 10.", "logarithm", ufunc="log10", types="real", cost=0.8, own_bits="float"),
    Row("logaddexp", "``log(exp(x) + exp(y))``, without overflow on the way.", "logarithm", XY, "logaddexp", types="real", cost=2, own_bits="float"),

    Row("erfc", "``1 - erf(x)``, accurate in the tail.", "special", like="exp", types="real", cost=3, own_bits="float", special="erfc"),
    Row("logit", "``log(x / (1 - x))``, the inverse of ``sigmoid``.", "special", like="exp", types="real", cost=2, own_bits="float", special="logit"),
    Row("softplus", "``log(1 + exp(x))``, without overflow on the way.", "special", like="exp", types="real", cost=3),
    Row("silu", "``x * sigmoid(x)``.", "special", like="exp", types="real", cost=2),
    Row("gelu", "``x`` times the normal distribution function of ``x``.", "special", like="exp", types="real", cost=3),

    Row("sin", "The sine of an angle in radians.", "trigonometric", ufunc="sin", types="real", cost=0.7, own_bits="float"),
    Row("cos", "The cosine of an angle in radians.", "trigonometric", ufunc="cos", types="real", cost=0.7, own_bits="float"),
    Row("tan", "The tangent of an angle in radians.", "trigonometric", ufunc="tan", types="real", cost=1.2, own_bits="float"),
    Row("asin", "The inverse sine.", "arc", ufunc="arcsin", types="real", cost=0.6, own_bits="float"),
    Row("acos", "The inverse cosine.", "arc", ufunc="arccos", types="real", cost=0.6, own_bits="float"),
    Row("atan", "The inverse tangent.", "arc", ufunc="arctan", types="real", cost=0.8, own_bits="float"),
    Row("atan2", "The angle of the point with ordinate ``x`` and abscissa ``y``.", "arc", XY, "arctan2", types="real", cost=1, own_bits="float"),
    Row("sinh", "The hyperbolic sine.", "hyperbolic", ufunc="sinh", types="real", cost=0.8, own_bits="float"),
    Row("cosh", "The hyperbolic cosine.", "hyperbolic", ufunc="cosh", types="real", cost=0.8, own_bits="float"),
    Row("tanh", "The hyperbolic tangent.", "hyperbolic", ufunc="tanh", types="real", cost=1, own_bits="float"),
    Row("asinh", "The inverse hyperbolic sine.", "hyperbolic", ufunc="arcsinh", types="real", cost=2, own_bits="float"),
    Row("acosh", "The inverse hyperbolic cosine.", "hyperbolic", ufunc="arccosh", types="real", cost=2, own_bits="float"),
    Row("atanh", "The inverse hyperbolic tangent.", "hyperbolic", ufunc="arctanh", types="real", cost=2, own_bits="float"),

    *(Row(name, f"``x {symbol} y``.", "comparison", XY, ufunc, operator=name, rule="compare", predicate=True, scalars=True, chains=True, mirrors={"gt": "lt", "ge": "le"}.get(name, ""), commutes=equates, signless=equates, on_complex="bool" * equates)
      for name, (symbol, ufunc) in COMPARISONS.items() for equates in [name in ("eq", "ne")]),
    Row("isclose", "Whether ``abs(x - y) <= atol + rtol * abs(y)``.", operands=XY, rule="isclose", own_bits="complex", options=(
        ("*rtol", "float", "1e-05", "The tolerance, relative to ``y``."),
        ("atol", "float", "1e-08", "The absolute tolerance."),
        ("equal_nan", "bool", "False", "Whether two NaNs are close."))),
    Row("isnan", "Whether ``x`` is NaN.", "comparison", ufunc="isnan", predicate=True, chains=True, on_complex="bool", signless=True),
    Row("isinf", "Whether ``x`` is infinite.", "comparison", ufunc="isinf", predicate=True, chains=True, on_complex="bool", on_integers="isnan"),
    Row("isfinite", "Whether ``x`` is neither infinite nor NaN.", "comparison", ufunc="isfinite", predicate=True, chains=True, on_complex="bool", signless=True),
    Row("signbit", "Whether the sign bit of ``x`` is set.", "comparison", ufunc="signbit", types="real", predicate=True),

    Row("logical_and", "Whether both operands are nonzero.", "logic", XY, "logical_and", types="bool", rule="logical", predicate=True, chains=True, scalars=True, commutes=True),
    Row("logical_or", "Whether either operand is nonzero.", "logic", XY, "logical_or", types="bool", rule="logical", predicate=True, chains=True, scalars=True, commutes=True),
    Row("logical_xor", "Whether exactly one operand is nonzero.", "logic", XY, "logical_xor", types="bool", rule="logical", predicate=True, chains=True, scalars=True, commutes=True),
    Row("logical_not", "Whether ``x`` is zero.", "logic", ufunc="logical_not", types="bool", rule="logical", predicate=True, chains=True),
    Row("bitwise_and", "``x & y``.", "logic", XY, "bitwise_and", types="integer", operator="and", on_bool="logical_and", scalars=True, commutes=True, signless=True),
    Row("bitwise_or", "``x | y``.", "logic", XY, "bitwise_or", types="integer", operator="or", on_bool="logical_or", scalars=True, commutes=True, signless=True),
    Row("bitwise_xor", "``x ^ y``.", "logic", XY, "bitwise_xor", types="integer", operator="xor", on_bool="logical_xor", scalars=True, commutes=True, signless=True),
    Row("bitwise_not", "``~x``.", "logic", ufunc="invert", types="integer", operator="invert", on_bool="logical_not", signless=True),
    Row("bitwise_left_shift", "``x << y``; a negative or oversized shift drops every bit.", "logic", XY, "left_shift", types="integer", cost=0.1, operator="lshift", scalars=True, signless=True),
    Row("bitwise_right_shift", "``x >> y``; a negative or oversized shift drops every bit.", "logic", XY, "right_shift", types="integer", cost=0.1, operator="rshift", scalars=True),

    Row("conj", "The complex conjugate.", ufunc="conjugate", rule="conj", on_complex="complex"),
    Row("angle", "The angle from the positive real axis, in radians.", rule="angle", cost=1, on_complex="real", own_bits="float"),
    Row("real", "The real part, as new data.", rule="part"),
    Row("imag", "The imaginary part, as new data.", rule="part"),

    Row("clamp", "``minimum(maximum(x, min), max)``; a bound may be None.", operands=("x", "min=None", "max=None"), rule="clamp", own_bits="zeros"),
    Row("where", "``x`` where the condition holds, and ``y`` elsewhere.", operands=("condition", "x", "y"), rule="where"),
)

# Torch's scalar comparisons. Only the _value_t kind has an in-place form.
VALUE_COMPARISONS = tuple(
    Row(name + rule, f"``t {symbol} v`` for a scalar ``v``, as {result}.", operands=("t", "v"), rule=rule[1:])
    for rule, result in (("_value", "a bool mask"), ("_value_t", "0 or 1 in the dtype of ``t``"))
    for name, (symbol, _) in COMPARISONS.items()
)

ASTYPE = Row("astype", "A copy in another dtype; floats truncate and saturate on their way to integers.", rule="astype", options=(
    ("dtype", "DTypeLike", "", "The dtype of the result."),
    ("*saturate", "bool", "False", "Clamp integers to the range of ``dtype``, where they would wrap.")))

_DDOF = (*_AXES, ("*ddof", "float", "0", "The divisor is the count less this."))
REDUCTIONS = (
    Row("sum", "The sum; floats accumulate in float64.", rule="reduce", options=_AXES, fold=Fold("own", "widest", "float or total", True, 0)),
    Row("mean", "The arithmetic mean, accumulated in float64.", types="real", rule="reduce", options=_AXES, fold=Fold("float", "widest", "takes", True, float("nan"))),
    Row("prod", "The product; floats accumulate in float64.", rule="reduce", options=_AXES, cost=1, fold=Fold("own", "widest", "float or total", True, 1)),
    Row("min", "The smallest element; NaN wins.", rule="reduce", options=_AXES, fold=Fold(), own_bits="zeros"),
    Row("max", "The largest element; NaN wins.", rule="reduce", options=_AXES, fold=Fold(), own_bits="zeros"),
    Row("argmin", "The index of the first smallest element, or of the first NaN.", rule="reduce", options=_AXES, fold=Fold("own", "index", "total", True)),
    Row("argmax", "The index of the first largest element, or of the first NaN.", rule="reduce", options=_AXES, fold=Fold("own", "index", "total", True)),
    Row("any", "Whether any element is nonzero.", types="bool", rule="reduce", options=_AXES, fold=Fold("bool", empty=0)),
    Row("all", "Whether every element is nonzero.", types="bool", rule="reduce", options=_AXES, fold=Fold("bool", empty=1)),
    Row("count_nonzero", "The number of nonzero elements.", rule="reduce", options=_AXES, fold=Fold("bool", "index", "total", empty=0, group="sum")),

    Row("var", "The variance, computed in float64 about the mean.", rule="variance", options=_DDOF),
    Row("std", "The square root of the variance.", rule="variance", options=_DDOF),
    Row("nansum", "The sum of all but NaN.", rule="skip_nan", options=_AXES),
    Row("nanmean", "The mean of all but NaN.", rule="skip_nan", options=_AXES),
    Row("nanmin", "The smallest element but NaN; NaN if there is no other.", types="real", rule="reduce", options=_AXES, fold=Fold(on_integers="min"), own_bits="float"),
    Row("nanmax", "The largest element but NaN; NaN if there is no other.", types="real", rule="reduce", options=_AXES, fold=Fold(on_integers="max"), own_bits="float"),
    Row("nanvar", "The variance of all but NaN.", rule="skip_nan", options=_DDOF),
    Row("nanstd", "The standard deviation of all but NaN.", rule="skip_nan", options=_DDOF),
    Row("logsumexp", "``log(sum(exp(x)))``, without overflow on the way.", rule="logsumexp", options=_AXES),
)
SOFTMAX = Row("softmax", "``exp(x) / sum(exp(x))`` along the axis, without overflow on the way.", rule="softmax", options=(
    ("axis", "int | tuple[int, ...] | None", "-1", "The axes along which the result sums to 1."),))

# Kernels that only the lowering rules use, and the ops behind assignment and indexing.
INTERNAL = (
    Row("round_away", "", "rounding", like="rint", types="real", cost=0.1),
    Row("pow_half", "", "power", like="sqrt", types="real", cost=0.2),
    Row("pow_cube", "", "power", like="sqrt", types="real", cost=0.1, chains=True),
    Row("pow_fourth", "", "power", like="sqrt", types="real", cost=0.15, chains=True),
    Row("nextafter_half", "", "rounding", XY, types="half", cost=0.5),
    Row("nextafter_bfloat", "", "rounding", XY, types="half", cost=0.5),
    Row("clear_sign", "", "arithmetic", types="half"),
    Row("flip_sign", "", "arithmetic", types="half"),
    Row("order_signed_unsigned", "", "comparison", XY, types="int64", cost=0.5),
    Row("real_part", "", on_complex="real"),
    Row("imag_part", "", on_complex="real"),
    Row("copy_", "", rule="assign"),
    Row("copy_in_c_order", "", rule="copy_in_c_order"),
    Row("full_like", "", operands=("v", "t"), rule="full_like"),
    Row("positions", "", rule="positions"),
    Row("masked_fill_", "", operands=("v", "mask", "t"), rule="masked_fill"),
    Row("masked_select", "", operands=("t", "mask"), rule="masked_select"),
    Row("take", "", rule="take"),
    Row("roll", "", rule="roll"),
    Row("foreign", "", rule="foreign"),
    Row("assemble", "", rule="assemble"),
    Row("sum_of_products", "", rule="sum_of_products", own_bits="float"),
    Row("times_matrix", "", rule="times_matrix", own_bits="float"),
)
# fmt: on

PUBLIC = (*ELEMENTWISE, *VALUE_COMPARISONS, ASTYPE, *REDUCTIONS, SOFTMAX)
KERNELS = tuple(row for row in (*ELEMENTWISE, *INTERNAL) if row.family)
COMPLEX_KERNELS = tuple(row for row in (*ELEMENTWISE, *INTERNAL) if row.on_complex)
