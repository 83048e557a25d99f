"""The op table.

Loops, functions, methods, operators, docstrings, stubs, the reference page,
generic tests and benchmarks all follow from these rows. The build reads this
file on its own, so it imports nothing from the package.
"""

from typing import NamedTuple


class Row(NamedTuple):
    """One op."""

    name: str
    doc: str
    # The file in pyx/scalar that holds the formula; none if lowering composes the op.
    family: str = ""
    # The operands, as written in the signature.
    operands: tuple[str, ...] = ("x",)
    # The NumPy ufunc that this op stands in for, and whose dtype rules it follows.
    ufunc: str = ""
    # The ufunc whose dtype rules it follows, if it stands in for none.
    like: str = ""
    # The fused type that the formula is compiled for: a key of C_TYPES.
    types: str = "number"
    # Rough nanoseconds a float32 element, to decide when threads pay.
    cost: float = 0.05
    # The Python operator: "add" for __add__, and so on.
    operator: str = ""
    # The rule in pyx/lowering.pyx that turns a call into kernels.
    rule: str = "ufunc"
    # Other arguments, as (name, type, default, doc); a default of "" makes one required.
    options: tuple[tuple[str, str, str, str], ...] = ()
    # The formula gives a truth value, not a number of its operands' type.
    predicate: bool = False
    # The formula has a quicker NAME_usual twin, for strips where NAME_is_rare never holds.
    guarded: bool = False
    # An integer zero as last operand earns a RuntimeWarning.
    divides: bool = False
    # The op that does this one's job on bools.
    on_bool: str = ""

    @property
    def takes_scalars(self) -> bool:
        """Whether the kernel has loops that keep a scalar operand in a register."""
        return len(self.operands) == 2 and self.cost < 0.5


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
    Row("add", "``x + y``.", "arithmetic", XY, "add", operator="add", on_bool="logical_or"),
    Row("sub", "``x - y``.", "arithmetic", XY, "subtract", operator="sub"),
    Row("mul", "``x * y``.", "arithmetic", XY, "multiply", operator="mul", on_bool="logical_and"),
    Row("div", "``x / y``.", "arithmetic", XY, "divide", types="real", cost=0.15, operator="truediv"),
    Row("pow", "``x ** y``, with C99's special cases.", "power", XY, "power", cost=2, operator="pow", rule="pow", guarded=True),
    Row("neg", "``-x``.", "arithmetic", ufunc="negative", operator="neg"),
    Row("positive", "``+x``.", "arithmetic", ufunc="positive", operator="pos"),
    Row("abs", "The absolute value.", "arithmetic", ufunc="absolute", operator="abs"),
    Row("sign", "-1, 0 or 1 by the sign of ``x``; NaN stays NaN.", "arithmetic", ufunc="sign"),
    Row("square", "``x * x``.", "arithmetic", ufunc="square"),
    Row("sqrt", "The square root.", "arithmetic", ufunc="sqrt", types="real", cost=0.2),
    Row("rsqrt", "``1 / sqrt(x)``.", "arithmetic", like="sqrt", types="real", cost=0.35),
    Row("reciprocal", "``1 / x``, truncated for integers.", "division", ufunc="reciprocal", cost=0.15, divides=True),
    Row("floor_divide", "``x // y``.", "division", XY, "floor_divide", cost=3, operator="floordiv", divides=True),
    Row("remainder", "``x % y``, with the sign of ``y``.", "division", XY, "remainder", cost=3, operator="mod", divides=True),
    Row("maximum", "The larger operand; NaN wins, and ``+0`` is above ``-0``.", "arithmetic", XY, "maximum", cost=0.08, on_bool="logical_or"),
    Row("minimum", "The smaller operand; NaN wins, and ``-0`` is below ``+0``.", "arithmetic", XY, "minimum", cost=0.08, on_bool="logical_and"),
    Row("copysign", "The magnitude of ``x`` with the sign of ``y``.", "arithmetic", XY, "copysign", types="real"),
    Row("nextafter", "The next value after ``x`` in the direction of ``y``.", "rounding", XY, "nextafter", types="real", cost=0.5, rule="nextafter"),
    Row("hypot", "``sqrt(x*x + y*y)``, without overflow on the way.", "arithmetic", XY, "hypot", types="real", cost=0.5),

    Row("mul_no_nan", "``x * y``, but ``+0`` wherever ``y`` is zero, even if ``x`` is infinite or NaN.", "arithmetic", XY, like="multiply", on_bool="logical_and"),
    Row("div_no_nan", "``x / y``, but ``+0`` wherever ``y`` is zero.", "arithmetic", XY, like="divide", types="real", cost=0.15),
    Row("xlogy", "``x * log(y)``, but 0 wherever ``x`` is zero and ``y`` is not NaN.", "logarithm", XY, like="arctan2", types="real", cost=1),
    Row("nan_to_num", "Replace NaN and the infinities with finite numbers.", rule="nan_to_num", options=(
        ("nan", "float", "0.0", "What replaces NaN."),
        ("posinf", "float | None", "None", "What replaces ``+inf``; the largest finite value by default."),
        ("neginf", "float | None", "None", "What replaces ``-inf``; the lowest finite value by default."))),

    Row("floor", "The largest whole number not above ``x``.", "rounding", ufunc="floor"),
    Row("ceil", "The smallest whole number not below ``x``.", "rounding", ufunc="ceil"),
    Row("trunc", "The whole part of ``x``.", "rounding", ufunc="trunc"),
    Row("round", "The nearest whole number.", "rounding", like="rint", types="real", rule="round", options=(
        ("ties", "Literal['even', 'away']", "'even'", "Whether halves go to the even neighbour or away from zero."),)),

    Row("exp", "``e ** x``.", "exponential", ufunc="exp", types="real", cost=0.4, guarded=True),
    Row("expm1", "``exp(x) - 1``, accurate near 0.", "exponential", ufunc="expm1", types="real", cost=0.7),
    Row("sigmoid", "``1 / (1 + exp(-x))``.", "exponential", like="exp", types="real", cost=1),
    Row("erf", "The error function.", "exponential", like="exp", types="real", cost=1),
    Row("log", "The natural logarithm.", "logarithm", ufunc="log", types="real", cost=0.5, guarded=True),
    Row("log1p", "``log(1 + x)``, accurate near 0.", "logarithm", ufunc="log1p", types="real", cost=1),
    Row("log2", "The logarithm to base 2.", "logarithm", ufunc="log2", types="real", cost=0.8),
    Row("log10", "The logarithm to base 10.", "logarithm", ufunc="log10", types="real", cost=0.8),
    Row("logaddexp", "``log(exp(x) + exp(y))``, without overflow on the way.", "logarithm", XY, "logaddexp", types="real", cost=2),

    Row("sin", "The sine of an angle in radians.", "trigonometric", ufunc="sin", types="real", cost=0.7, guarded=True),
    Row("cos", "The cosine of an angle in radians.", "trigonometric", ufunc="cos", types="real", cost=0.7, guarded=True),
    Row("tan", "The tangent of an angle in radians.", "trigonometric", ufunc="tan", types="real", cost=1.2, guarded=True),
    Row("asin", "The inverse sine.", "arc", ufunc="arcsin", types="real", cost=0.6),
    Row("acos", "The inverse cosine.", "arc", ufunc="arccos", types="real", cost=0.6),
    Row("atan", "The inverse tangent.", "arc", ufunc="arctan", types="real", cost=0.8),
    Row("atan2", "The angle of the point with ordinate ``x`` and abscissa ``y``.", "arc", XY, "arctan2", types="real", cost=1),
    Row("sinh", "The hyperbolic sine.", "hyperbolic", ufunc="sinh", types="real", cost=0.8),
    Row("cosh", "The hyperbolic cosine.", "hyperbolic", ufunc="cosh", types="real", cost=0.8),
    Row("tanh", "The hyperbolic tangent.", "hyperbolic", ufunc="tanh", types="real", cost=1),
    Row("asinh", "The inverse hyperbolic sine.", "hyperbolic", ufunc="arcsinh", types="real", cost=2),
    Row("acosh", "The inverse hyperbolic cosine.", "hyperbolic", ufunc="arccosh", types="real", cost=2),
    Row("atanh", "The inverse hyperbolic tangent.", "hyperbolic", ufunc="arctanh", types="real", cost=2),

    *(Row(name, f"``x {symbol} y``.", "comparison", XY, ufunc, operator=name, rule="compare", predicate=True)
      for name, (symbol, ufunc) in COMPARISONS.items()),
    Row("isnan", "Whether ``x`` is NaN.", "comparison", ufunc="isnan", predicate=True),
    Row("isinf", "Whether ``x`` is infinite.", "comparison", ufunc="isinf", predicate=True),
    Row("isfinite", "Whether ``x`` is neither infinite nor NaN.", "comparison", ufunc="isfinite", predicate=True),
    Row("signbit", "Whether the sign bit of ``x`` is set.", "comparison", ufunc="signbit", types="real", predicate=True),

    Row("logical_and", "Whether both operands are nonzero.", "logic", XY, "logical_and", types="bool", rule="logical", predicate=True),
    Row("logical_or", "Whether either operand is nonzero.", "logic", XY, "logical_or", types="bool", rule="logical", predicate=True),
    Row("logical_xor", "Whether exactly one operand is nonzero.", "logic", XY, "logical_xor", types="bool", rule="logical", predicate=True),
    Row("logical_not", "Whether ``x`` is zero.", "logic", ufunc="logical_not", types="bool", rule="logical", predicate=True),
    Row("bitwise_and", "``x & y``.", "logic", XY, "bitwise_and", types="integer", operator="and", on_bool="logical_and"),
    Row("bitwise_or", "``x | y``.", "logic", XY, "bitwise_or", types="integer", operator="or", on_bool="logical_or"),
    Row("bitwise_xor", "``x ^ y``.", "logic", XY, "bitwise_xor", types="integer", operator="xor", on_bool="logical_xor"),
    Row("bitwise_not", "``~x``.", "logic", ufunc="invert", types="integer", operator="invert", on_bool="logical_not"),
    Row("bitwise_left_shift", "``x << y``; a negative or oversized shift drops every bit.", "logic", XY, "left_shift", types="integer", cost=0.1, operator="lshift"),
    Row("bitwise_right_shift", "``x >> y``; a negative or oversized shift drops every bit.", "logic", XY, "right_shift", types="integer", cost=0.1, operator="rshift"),

    Row("clamp", "``minimum(maximum(x, min), max)``; a bound may be None.", operands=("x", "min=None", "max=None"), rule="clamp"),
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
    ("saturate", "bool", "False", "Clamp integers to the range of ``dtype``, where they would wrap.")))

REDUCTIONS = tuple(
    Row(name, doc, rule="reduce", options=_AXES) for name, doc in (
        ("sum", "The sum; floats accumulate in float64."),
        ("mean", "The arithmetic mean, accumulated in float64."),
        ("min", "The smallest element; NaN wins."),
        ("max", "The largest element; NaN wins."),
        ("any", "Whether any element is nonzero."),
        ("all", "Whether every element is nonzero."),
        ("count_nonzero", "The number of nonzero elements."),
    )
)

# Kernels that only the lowering rules use, and the ops behind assignment.
INTERNAL = (
    Row("round_away", "", "rounding", like="rint", types="real", cost=0.1),
    Row("pow_half", "", "power", like="sqrt", types="real", cost=0.2),
    Row("nextafter_half", "", "rounding", XY, types="half", cost=0.5),
    Row("order_signed_unsigned", "", "comparison", XY, types="int64", cost=0.5),
    Row("copy_", "", rule="assign"),
    Row("masked_fill_", "", operands=("v", "mask", "t"), rule="masked_fill"),
)
# fmt: on

PUBLIC = (*ELEMENTWISE, *VALUE_COMPARISONS, ASTYPE, *REDUCTIONS)
KERNELS = tuple(row for row in (*ELEMENTWISE, *INTERNAL) if row.family)
