"""Operators and functions on every kind of number, at the values where they go wrong."""

import itertools
import math

import numpy as np
import pytest
from loop_oracle import NONE_IF_UNFUSED, forcing, repeated, same
from programs import function_of

import tensorops as to

INTEGERS = [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64]
FLOATS = [0.0, -0.0, 0.1, -7.5, 2.0, 1e-200, 1e308, math.inf, math.nan]
NUMBERS = [
    False, True, np.False_, np.True_,
    0, 1, -1, 2, 7, -300, 63, 2**53 + 1, 2**63 - 1, -(2**63), 2**70,
    *FLOATS, *map(np.float64, FLOATS), *map(np.float32, [0, 0.1, -3, 3e38, 1e-30, math.inf]),
    *(kind(n) for kind in INTEGERS for n in (3, np.iinfo(kind).max)),
    np.int8(-128), np.int64(-(2**63)), np.int64(0), np.int32(-5), np.uint8(0),
    0j, 0.1 - 0.7j, 1e308j, np.complex128(0.3 + 0.9j), np.complex128(-0.0), np.complex64(1j),
    np.float16(0.1),
]  # fmt: skip
OPERATORS = ["+", "-", "*", "/", "//", "%", "**", "&", "|", "^", "<<", ">>"]
COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]


def pairs(sign):
    for x, y in itertools.product(NUMBERS, repeat=2):
        is_huge = sign in ("**", "<<") and isinstance(y, int) and y > 1000
        if not (is_huge and isinstance(x, int)):
            yield x, y


@pytest.mark.parametrize("sign", OPERATORS + COMPARISONS)
def test_operators(sign):
    function = repeated(f"r = x {sign} y")
    for x, y in pairs(sign):
        same(function, x, y, raises=None, make=tuple)


@pytest.mark.parametrize(
    "statement",
    ["r = 1 if x < y else 0", "r = not x == y", "r = x\nr *= y", "r = min(x, y), max(y, x, 1)"],
)
def test_branches_updates_and_extremes(statement):
    function = repeated(statement)
    for x, y in pairs(""):
        same(function, x, y, raises=None, make=tuple)


@pytest.mark.parametrize(
    "call",
    [
        *[
            "-",
            "+",
            "~",
            "not",
            "abs",
            "int",
            "float",
            "bool",
            "round",
            "math.floor",
            "math.ceil",
            "math.sqrt",
            "math.exp",
        ],
        *["math.log", "math.sin", "math.tanh", "math.acos", "math.isnan", "math.fabs", "range"],
        *[
            "np.sqrt",
            "np.exp",
            "np.sin",
            "np.abs",
            "np.isnan",
            "np.sign",
            "np.floor",
            "np.float32",
            "np.float64",
        ],
        *["np.int64", "np.uint8", "np.int32", "np.bool_", "np.complex128"],
    ],
)
def test_functions_of_one(call):
    function = repeated(f"r = {call}(x)", "x", math=math)
    for x in NUMBERS:
        same(function, x, raises=None, make=tuple)


@pytest.mark.parametrize(
    "call",
    [
        "complex",
        "divmod",
        "math.atan2",
        "math.hypot",
        "np.add",
        "np.maximum",
        "np.arctan2",
        "np.less",
    ],
)
def test_functions_of_two(call):
    function = repeated(f"r = {call}(x, y)", math=math)
    for x, y in itertools.product(NUMBERS[::2], NUMBERS):
        same(function, x, y, raises=None, make=tuple)


@pytest.mark.parametrize(
    "dtype", [*INTEGERS, bool, "f2", "f4", "f8", ">f8", "c8", "c16", object, "U4"]
)
def test_storing_and_loading_elements(dtype):
    function = repeated("a[1] = x\nr = a[1]\nb[:] = x\nb[b == b] = x", "a, b, x")
    for x in [*NUMBERS, "a long text"]:
        same(function, np.zeros(2, dtype), np.zeros(2, dtype), x, raises=None)


@pytest.mark.parametrize("action", ["raise", "warn", "ignore"])
@pytest.mark.parametrize("statement", ["r = x * y", "r = x / y", "r = x ** y", "r = np.exp(-x)"])
def test_each_error_state(action, statement):
    function, values = repeated(statement), [1e-200, 1e200, 0.0, 3.0]
    with np.errstate(all=action):
        for x, y in itertools.product(values, repeat=2):
            same(function, np.float64(x), np.float64(y), raises=None)
            same(function, np.array([x, 1]), y, raises=None)


@pytest.mark.parametrize("kind", [int, float, np.float64, np.float32, np.int32, np.uint8, complex])
def test_common_arithmetic_needs_no_python(kind):
    handovers = NONE_IF_UNFUSED if kind is complex else 0
    same(repeated("r = abs(x * y - y + 2) / 4 ** 2"), kind(5), kind(3), handovers=handovers)


def test_a_nan_keeps_its_identity():
    function = repeated("n = y[0]\nr = x is np.nan, x in [x], n in [n], [n] == [y[0]]")
    same(function, np.nan, np.array([np.nan]), make=tuple)


@pytest.mark.parametrize("test", ["best is other", "other is not best", "id(best) == id(other)"])
def test_equal_numbers_are_not_one_object(test):
    function = function_of(
        "def f(x):\n hits = 0\n for i in range(3000):\n  best = x * 2\n"
        f"  other = best if i % 3 else x * 2\n  hits += {test}\n return hits\n"
    )
    with forcing():
        assert to.fuse(function)(1.5) == function(1.5) in (1000, 2000)
