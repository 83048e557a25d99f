"""What is timed. A formula takes the array library first, so NumPy, PyTorch and JAX share it."""

import functools
import importlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import tensorops as to

Function = Callable[..., Any]


class Case(NamedTuple):
    """One thing to time."""

    name: str
    data: Callable[[], tuple[Any, ...]]
    ours: Function
    formula: Function
    numexpr: str | tuple[str, ...] = ""  # over a, b, c, d; each result is added as the next letter


def uniform(shape: Any, dtype: str = "float32", low: float = 0.1, high: float = 10) -> Any:
    """Random values; each call gives others."""
    return _RNG.uniform(low, high, shape).astype(dtype)


def half_zero(shape: Any, dtype: str = "float32") -> Any:
    """Random values, of which half are 0."""
    return uniform(shape, dtype) * (_RNG.random(shape) < 0.5)


def f32(x: Any) -> Any:
    """Any library's cast to float32."""
    return x.float() if hasattr(x, "float") else x.astype("float32")


def erf(xp: Any, x: Any) -> Any:
    """Any library's error function."""
    home = {"numpy": "scipy.special", "jax.numpy": "jax.scipy.special"}.get(xp.__name__, "torch")
    return importlib.import_module(home).erf(x)


def mul_no_nan(xp: Any, x: Any, y: Any) -> Any:
    """As users of any library write it."""
    return to.mul_no_nan(x, y) if isinstance(x, to.Tensor) else xp.where(y == 0, 0, x * y)


def div_no_nan(xp: Any, x: Any, y: Any) -> Any:
    """As users of any library write it."""
    return to.div_no_nan(x, y) if isinstance(x, to.Tensor) else xp.where(y == 0, 0, x / y)


_RNG = np.random.default_rng(0)
_SINGLE: list[tuple[str, Function, Function, str]] = [
    ("add", to.add, lambda xp, a, b: a + b, "a + b"),
    ("div", to.div, lambda xp, a, b: a / b, "a / b"),
    ("mul_no_nan", to.mul_no_nan, mul_no_nan, "where(b == 0, 0, a * b)"),
    ("lt_value", lambda a: to.lt_value(a, 5), lambda xp, a: a < 5, "a < 5"),
    ("clamp", lambda a: to.clamp(a, 2, 7), lambda xp, a: a.clip(2, 7), "where(a < 2, 2, where(a > 7, 7, a))"),
    ("sqrt", to.sqrt, lambda xp, a: xp.sqrt(a), "sqrt(a)"),
    ("exp", to.exp, lambda xp, a: xp.exp(a), "exp(a)"),
    ("log", to.log, lambda xp, a: xp.log(a), "log(a)"),
    ("sin", to.sin, lambda xp, a: xp.sin(a), "sin(a)"),
    ("tan", to.tan, lambda xp, a: xp.tan(a), "tan(a)"),
    ("pow", to.pow, lambda xp, a, b: a**b, "a ** b"),
]  # fmt: skip


def _operands(name: str, dtype: str, size: int) -> tuple[Any, ...]:
    if name == "mul_no_nan":
        return uniform(size, dtype), half_zero(size, dtype)
    return tuple(uniform(size, dtype) for _ in range(2 if name in ("add", "div", "pow") else 1))


SINGLE_OPS = [
    Case(
        f"{name} {dtype} 2**{power}",
        functools.partial(_operands, name, dtype, 2**power),
        ours,
        formula,
        text,
    )
    for name, ours, formula, text in _SINGLE
    for dtype in ("float32", "float64")
    for power in (12, 16, 20, 24)
]


def _layout(name: str, symbol: str, data: Callable[[], tuple[Any, Any]]) -> Case:
    ours, method = {"+": (to.add, "__add__"), "-": (to.sub, "__sub__"), "*": (to.mul, "__mul__")}[
        symbol
    ]
    return Case(name, data, ours, lambda xp, a, b: getattr(a, method)(b), f"a {symbol} b")


N, SQUARE, IMAGES, FRAME = 2**22, (2048, 2048), (64, 224, 224, 3), (1024, 1024)
LAYOUTS = [
    _layout("(64,224,224,3) - (3,)", "-", lambda: (uniform(IMAGES), uniform(3))),
    _layout("(2**20,3) * (2**20,1)", "*", lambda: (uniform((2**20, 3)), uniform((2**20, 1)))),
    _layout("(2048,1) + (2048,)", "+", lambda: (uniform((2048, 1)), uniform(2048))),
    _layout("C + Fortran order", "+", lambda: (uniform(SQUARE), uniform(SQUARE).T)),
    _layout("every second element", "+", lambda: (uniform(2 * N)[::2], uniform(2 * N)[::2])),
    _layout("reversed", "+", lambda: (uniform(N)[::-1], uniform(N)[::-1])),
    _layout("uint8 * float32", "*", lambda: (uniform(N, "uint8"), uniform(N))),
    _layout("big-endian", "+", lambda: (uniform(N, ">f4"), uniform(N, ">f4"))),
    _layout("float16", "+", lambda: (uniform(N, "float16"), uniform(N, "float16"))),
]


def _vegetation(xp: Any, a: Any, b: Any) -> Any:
    a, b = f32(a), f32(b)
    return div_no_nan(xp, a - b, a + b) > 0.3


def _adam(xp: Any, p: Any, g: Any, m: Any, v: Any) -> Any:
    m = 0.9 * m + 0.1 * g
    v = 0.999 * v + 0.001 * g * g
    return m, v, p - 0.001 * m / (xp.sqrt(v) + 1e-8)


def _black_scholes(xp: Any, spot: Any, strike: Any, years: Any) -> Any:
    rate, volatility = 0.02, 0.3
    spread = volatility * xp.sqrt(years)
    d1 = (xp.log(spot / strike) + (rate + 0.5 * volatility**2) * years) / spread
    n1, n2 = (0.5 + 0.5 * erf(xp, d * 0.5**0.5) for d in (d1, d1 - spread))
    return spot * n1 - strike * xp.exp(-rate * years) * n2


def _softmax(xp: Any, x: Any) -> Any:
    e = xp.exp(x - xp.amax(x, -1)[:, None])
    return e / e.sum(-1)[:, None]


def _fused(
    name: str, formula: Function, data: Function, numexpr: str | tuple[str, ...] = ""
) -> Case:
    return Case(name, data, to.fuse(functools.partial(formula, np)), formula, numexpr)


# numexpr has no erf, no cast and no sum in float64; `one` is a float32 1 that stands in for casts.
WORKLOADS = [
    _fused(
        "normalise",
        lambda xp, x, mean, std: (f32(x) / 255 - mean) / std,
        lambda: (uniform(IMAGES, "uint8", 0, 255), uniform(3), uniform(3)),
        "(a * one / 255 - b) / c",
    ),
    _fused(
        "vegetation",
        _vegetation,
        lambda: tuple(uniform((4096, 4096), "uint16", 0, 4000) for _ in range(2)),
        "where(a + b == 0, 0, (a - b) * one / (a + b)) > 0.3",
    ),
    _fused(
        "detector",
        lambda xp, raw, dark, flat: div_no_nan(xp, f32(raw) - dark, flat - dark).clip(0, 2),
        lambda: (
            uniform((16, *FRAME), "uint16", 0, 4000),
            uniform(FRAME),
            uniform(FRAME, high=3000),
        ),
        ("where(c - b == 0, 0, (a * one - b) / (c - b))", "where(d < 0, 0, where(d > 2, 2, d))"),
    ),
    _fused(
        "masked loss",
        lambda xp, p, t, w: (mul_no_nan(xp, -xp.log(p), t) * w).sum(),
        lambda: (uniform((8192, 1000), high=1), half_zero((8192, 1000)), uniform((8192, 1))),
        "where(b == 0, 0, -log(a) * b) * c",
    ),
    _fused(
        "Adam step",
        _adam,
        lambda: tuple(uniform(N) for _ in range(4)),
        ("0.9 * c + 0.1 * b", "0.999 * d + 0.001 * b * b", "a - 0.001 * e / (sqrt(f) + 1e-8)"),
    ),
    _fused(
        "Black-Scholes",
        _black_scholes,
        lambda: tuple(uniform(2**21, "float64", 1) for _ in range(3)),
    ),
]


def _reduction(name: str, axis: int | None, layout: str = "") -> Case:
    return Case(
        f"{name}(axis={axis}){layout}",
        lambda: (uniform((4096, 4096)).T if layout else uniform((4096, 4096)),),
        lambda x: getattr(to, name)(x, axis),
        lambda xp, x: getattr(xp, name)(x, axis),
    )


REDUCTIONS = [_reduction(name, axis) for name in ("sum", "max") for axis in (None, 0, -1)]

# Formulas and shapes that no target names, to catch cliffs.
OTHERS = [
    _fused("GELU", lambda xp, x: 0.5 * x * (1 + xp.tanh(0.797885 * (x + 0.044715 * x**3))), lambda: (uniform(N, low=-4, high=4),)),
    _fused("leaky ReLU, odd size", lambda xp, x: xp.where(x > 0, x, 0.1 * x), lambda: (uniform(100_003, low=-10),)),
    _fused("softmax", _softmax, lambda: (uniform((4096, 1000)),)),
    _fused("row norms of (N,3)", lambda xp, x: x / xp.sqrt((x * x).sum(-1))[:, None], lambda: (uniform((2**20, 3)),)),
    _fused("pairwise distances", lambda xp, a, b: xp.sqrt(((a[:, None] - b) ** 2).sum(-1)), lambda: (uniform((1000, 16)), uniform((999, 16)))),
    _fused("stencil", lambda xp, u: u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1], lambda: (uniform((2001, 2001)),)),
    _fused("alpha blend", lambda xp, a, b: a[..., :3] * a[..., 3:] + b * (1 - a[..., 3:]), lambda: (uniform((1080, 1920, 4)), uniform((1080, 1920, 3)))),
    _fused("channel means", lambda xp, x: x.mean((0, 1, 2)), lambda: (uniform((8, 224, 224, 3)),)),
    _fused("HWC to CHW", lambda xp, x, gain: xp.moveaxis(f32(x), -1, 0) * gain, lambda: (uniform((1080, 1920, 3), "uint8"), uniform((3, 1080, 1920)))),
    *(_reduction("sum", axis, ", transposed") for axis in (None, 0, -1)),
]  # fmt: skip


def ten_ops(x: Any, y: Any) -> Any:
    """The function whose cost of fusing is measured."""
    return np.sqrt(np.abs((x * y + 1) * (x - y) / 3 + x)) * 2 - y


def bump(x: Any) -> Any:
    """The function of the batch."""
    return np.clip(np.exp(-x * x) * 3 - 1, 0, 1)


def batch_items(count: int = 2000) -> list[Any]:
    """The arrays of the batch."""
    return [uniform(size, low=-2, high=2) for size in _RNG.integers(200, 5001, count)]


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
x, y, out = np.ones(16, "float32"), np.ones(16, "float32"), np.zeros(16, "float32")
t = to.zeros(16, "float32")
"""
