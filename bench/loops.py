"""The workloads as hand-written parallel Numba loops, and the Python loops under ``njit``."""

import math
from typing import Any

import numpy as np
from numba import njit, prange
from numba.extending import register_jitable

from bench.suite.loops import ELEMENT_LOOPS, SMALL_ARRAYS, lorenz

f32 = np.float32


def _normalise(x: Any, mean: Any, std: Any) -> Any:
    pixels = x.reshape(-1, 3)
    out = np.empty(pixels.shape, f32)
    for i in prange(len(pixels)):
        for c in range(3):
            out[i, c] = (f32(pixels[i, c]) / f32(255) - mean[c]) / std[c]
    return out.reshape(x.shape)


def _vegetation(a: Any, b: Any) -> Any:
    out = np.empty(a.shape, np.bool_)
    for i in prange(a.shape[0]):
        for j in range(a.shape[1]):
            x, y = f32(a[i, j]), f32(b[i, j])
            out[i, j] = (f32(0) if x + y == 0 else (x - y) / (x + y)) > f32(0.3)
    return out


def _detector(raw: Any, dark: Any, flat: Any) -> Any:
    out = np.empty(raw.shape, f32)
    for k in prange(raw.shape[0]):
        for i in range(raw.shape[1]):
            for j in range(raw.shape[2]):
                gain = flat[i, j] - dark[i, j]
                value = f32(0) if gain == 0 else (f32(raw[k, i, j]) - dark[i, j]) / gain
                out[k, i, j] = min(max(value, f32(0)), f32(2))
    return out


def _masked_loss(p: Any, t: Any, w: Any) -> Any:
    total = 0.0
    for i in prange(p.shape[0]):
        for j in range(p.shape[1]):
            if t[i, j] != 0:
                total += -np.log(p[i, j]) * t[i, j] * w[i, 0]
    return total


def _adam(p: Any, g: Any, m: Any, v: Any) -> Any:
    new_m, new_v, new_p = np.empty_like(m), np.empty_like(v), np.empty_like(p)
    for i in prange(len(p)):
        mean = f32(0.9) * m[i] + f32(0.1) * g[i]
        variance = f32(0.999) * v[i] + f32(0.001) * g[i] * g[i]
        new_m[i], new_v[i] = mean, variance
        new_p[i] = p[i] - f32(0.001) * mean / (np.sqrt(variance) + f32(1e-8))
    return new_m, new_v, new_p


def _black_scholes(spot: Any, strike: Any, years: Any) -> Any:
    out = np.empty_like(spot)
    for i in prange(len(spot)):
        spread = 0.3 * math.sqrt(years[i])
        d1 = (math.log(spot[i] / strike[i]) + (0.02 + 0.5 * 0.3**2) * years[i]) / spread
        n1 = 0.5 + 0.5 * math.erf(d1 * 0.5**0.5)
        n2 = 0.5 + 0.5 * math.erf((d1 - spread) * 0.5**0.5)
        out[i] = spot[i] * n1 - strike[i] * math.exp(-0.02 * years[i]) * n2
    return out


_SOURCES = {
    "normalise": _normalise,
    "vegetation": _vegetation,
    "detector": _detector,
    "masked loss": _masked_loss,
    "Adam step": _adam,
    "Black-Scholes": _black_scholes,
}
_compile = njit(parallel=True, error_model="numpy", cache=True)
LOOPS = {name: _compile(loop) for name, loop in _SOURCES.items()}
# These are not cached, since their first call is measured too.
register_jitable(lorenz)
LOOPS |= {case.name: njit(case.numpy) for case in ELEMENT_LOOPS + SMALL_ARRAYS}
