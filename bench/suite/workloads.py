"""The six workloads."""

from typing import Any

from .case import shared
from .data import half_zero, several, uniform
from .portable import div_no_nan, erf, f32, mul_no_nan

IMAGES, FRAME = (64, 224, 224, 3), (1024, 1024)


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


# numexpr has no erf, no cast and no sum in float64; `one` is a float32 1 that stands in for casts.
WORKLOADS = [
    shared(
        "normalise",
        lambda xp, x, mean, std: (f32(x) / 255 - mean) / std,
        lambda: (uniform(IMAGES, "uint8", 0, 255), uniform(3), uniform(3)),
        "(a * one / 255 - b) / c",
    ),
    shared(
        "vegetation",
        _vegetation,
        lambda: several(2, (4096, 4096), "uint16", 0, 4000),
        "where(a + b == 0, 0, (a - b) * one / (a + b)) > 0.3",
    ),
    shared(
        "detector",
        lambda xp, raw, dark, flat: div_no_nan(xp, f32(raw) - dark, flat - dark).clip(0, 2),
        lambda: (
            uniform((16, *FRAME), "uint16", 0, 4000),
            uniform(FRAME),
            uniform(FRAME, high=3000),
        ),
        ("where(c - b == 0, 0, (a * one - b) / (c - b))", "where(d < 0, 0, where(d > 2, 2, d))"),
    ),
    shared(
        "masked loss",
        lambda xp, p, t, w: (mul_no_nan(xp, -xp.log(p), t) * w).sum(),
        lambda: (uniform((8192, 1000), high=1), half_zero((8192, 1000)), uniform((8192, 1))),
        "where(b == 0, 0, -log(a) * b) * c",
    ),
    shared(
        "Adam step",
        _adam,
        lambda: several(4, 2**22),
        ("0.9 * c + 0.1 * b", "0.999 * d + 0.001 * b * b", "a - 0.001 * e / (sqrt(f) + 1e-8)"),
    ),
    shared(
        "Black-Scholes",
        _black_scholes,
        lambda: several(3, 2**21, "float64", 1),
    ),
]
