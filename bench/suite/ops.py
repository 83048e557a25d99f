"""Cases of one op: by size, layout and dtype."""

import functools
import operator
from typing import Any

import numpy as np

import tensorops as to
from tensorops._table import ELEMENTWISE, Row

from .case import Case, Data, Function, eager, shared
from .data import half_zero, several, uniform
from .portable import mul_no_nan

# Statements for tensorops and for NumPy, over arrays x, y and out, and a Tensor t.
SMALL_CALLS = {
    "add": ("to.add(x, y)", "np.add(x, y)"),
    "add(out=)": ("to.add(x, y, out=out)", "np.add(x, y, out=out)"),
    "mul by a scalar": ("to.mul(x, 2.0)", "np.multiply(x, 2.0)"),
    "lt by a scalar": ("to.lt(x, 2.0)", "np.less(x, 2.0)"),
    "exp": ("to.exp(x)", "np.exp(x)"),
    "t + t": ("t + t", "x + x"),
    "t += t": ("t += t", "out += out"),
}
SMALL_SETUP = """
import numpy as np, tensorops as to
x, y, out = np.full(16, 1.5, "float32"), np.full(16, 3, "float32"), np.zeros(16, "float32")
t = to.zeros(16, "float32")
"""

_CLAMP = "where(a < 2, 2, where(a > 7, 7, a))"
_SINGLE: list[tuple[str, Function, Function, str]] = [
    ("add", to.add, lambda xp, a, b: a + b, "a + b"),
    ("div", to.div, lambda xp, a, b: a / b, "a / b"),
    ("mul_no_nan", to.mul_no_nan, mul_no_nan, "where(b == 0, 0, a * b)"),
    ("lt_value", lambda a: to.lt_value(a, 5), lambda xp, a: a < 5, "a < 5"),
    ("clamp", lambda a: to.clamp(a, 2, 7), lambda xp, a: a.clip(2, 7), _CLAMP),
    ("sqrt", to.sqrt, lambda xp, a: xp.sqrt(a), "sqrt(a)"),
    ("exp", to.exp, lambda xp, a: xp.exp(a), "exp(a)"),
    ("log", to.log, lambda xp, a: xp.log(a), "log(a)"),
    ("sin", to.sin, lambda xp, a: xp.sin(a), "sin(a)"),
    ("tan", to.tan, lambda xp, a: xp.tan(a), "tan(a)"),
    ("pow", to.pow, lambda xp, a, b: a**b, "a ** b"),
]


@functools.lru_cache(1)  # cases of one size and dtype come together
def _stock(size: int, dtype: str) -> tuple[Any, Any, Any]:
    return uniform(size, dtype), uniform(size, dtype), half_zero(size, dtype)


def _operands(name: str, dtype: str, size: int) -> Data:
    wanted = {"mul_no_nan": (0, 2)} | dict.fromkeys(("add", "mul", "div", "pow", "formula"), (0, 1))
    return lambda: tuple(_stock(size, dtype)[k] for k in wanted.get(name, (0,)))


SINGLE_OPS = [
    eager(f"{name} {dtype} 2**{power}", ours, formula, _operands(name, dtype, 2**power), text)
    for dtype in ("float32", "float64")
    for power in (12, 16, 20, 24)
    for name, ours, formula, text in _SINGLE
]


def _on_dtype(dtype: str) -> list[Case]:
    def data(name: str) -> Data:
        return _operands(name, dtype, 2**21)

    return [
        eager(f"mul {dtype}", to.mul, lambda xp, a, b: a * b, data("mul")),
        eager(f"div {dtype}", to.div, lambda xp, a, b: a / b, data("div")),
        eager(f"abs {dtype}", to.abs, lambda xp, a: abs(a), data("abs")),
        eager(f"exp {dtype}", to.exp, lambda xp, a: xp.exp(a), data("exp")),
        shared(f"formula {dtype}", lambda xp, a, b: abs(a * a + b) ** 2 * 0.5, data("formula")),
    ]


DTYPES = [
    c for dtype in ("complex64", "complex128", "float16", "bfloat16") for c in _on_dtype(dtype)
]

FRESH_MEMORY = [
    Case(f"add 2**{power}", functools.partial(several, 2, 2**power), to.add, np.add)
    for power in (22, 24, 26)
]


def _layout(name: str, symbol: str, data: Data) -> Case:
    op = {"+": "add", "-": "sub", "*": "mul"}[symbol]
    theirs = getattr(operator, op)
    return eager(name, getattr(to, op), lambda xp, a, b: theirs(a, b), data, f"a {symbol} b")


N, SQUARE = 2**22, (2048, 2048)
LAYOUTS = [
    _layout("(64,224,224,3) - (3,)", "-", lambda: (uniform((64, 224, 224, 3)), uniform(3))),
    _layout("(2**20,3) * (2**20,1)", "*", lambda: (uniform((2**20, 3)), uniform((2**20, 1)))),
    _layout("(2048,1) + (2048,)", "+", lambda: (uniform((2048, 1)), uniform(2048))),
    _layout("C + Fortran order", "+", lambda: (uniform(SQUARE), uniform(SQUARE).T)),
    _layout("every second element", "+", lambda: (uniform(2 * N)[::2], uniform(2 * N)[::2])),
    _layout("reversed", "+", lambda: (uniform(N)[::-1], uniform(N)[::-1])),
    _layout("uint8 * float32", "*", lambda: (uniform(N, "uint8"), uniform(N))),
    _layout("big-endian", "+", lambda: several(2, N, ">f4")),
    _layout("float16", "+", lambda: several(2, N, "float16")),
]


def reduction(name: str, axis: int | None, transposed: bool = False) -> Case:
    """Of a float32 matrix."""

    def data() -> tuple[Any]:
        matrix = _stock(2**24, "float32")[0].reshape(4096, 4096)
        return (matrix.T if transposed else matrix,)

    ours, theirs = (functools.partial(getattr(xp, name), axis=axis) for xp in (to, np))
    return Case(f"{name}(axis={axis}){', transposed' * transposed}", data, ours, theirs)


REDUCTIONS = [reduction(name, axis) for name in ("sum", "max") for axis in (None, 0, -1)]


def _against_ufunc(row: Row, dtype: str) -> Case:
    low, high = (1, 9) if dtype == "int32" or row.name == "acosh" else (0.05, 0.95)
    data = functools.partial(several, len(row.operands), 2**20, dtype, low, high)
    return Case(f"{row.name} {dtype}", data, getattr(to, row.name), getattr(np, row.ufunc))


def _dtypes(row: Row) -> tuple[str, ...]:
    if row.types in ("integer", "bool"):
        return ("int32",)
    return ("float32", "float64", "int32") if row.types == "number" else ("float32", "float64")


EVERY_OP = [
    _against_ufunc(row, dtype) for row in ELEMENTWISE if row.ufunc for dtype in _dtypes(row)
]
