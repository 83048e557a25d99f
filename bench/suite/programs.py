"""What real programs do besides formulas: time steps on grids, scans, medians and the like."""

import functools
from typing import Any

import numpy as np
import scipy.special
from numpy.lib.stride_tricks import sliding_window_view

from .case import Data, fused
from .data import RNG, several, uniform

STEPS = 50


def _laplacian(u: Any) -> Any:
    return u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]


def _diffuse(u: Any) -> Any:
    for _ in range(STEPS):
        u[1:-1, 1:-1] += 0.1 * _laplacian(u)
    return u


def _react(u: Any, v: Any) -> Any:
    inner_u, inner_v = u[1:-1, 1:-1], v[1:-1, 1:-1]
    for _ in range(STEPS):
        spread_u, spread_v, reaction = _laplacian(u), _laplacian(v), inner_u * inner_v * inner_v
        inner_u += 0.16 * spread_u - reaction + 0.035 * (1 - inner_u)
        inner_v += 0.08 * spread_v + reaction - 0.1 * inner_v
    return u, v


def _relax(u: Any) -> Any:
    for _ in range(STEPS):
        new = (np.roll(u, 1, 0) + np.roll(u, -1, 0) + np.roll(u, 1, 1) + np.roll(u, -1, 1)) / 4
        if np.abs(new - u).max() < 1e-12:
            break
        u = new
    return u


def _wave(before: Any, now: Any) -> Any:
    after = np.empty_like(now)
    for step in range(STEPS):
        after[1:-1] = 2 * now[1:-1] - before[1:-1] + 0.25 * (now[2:] - 2 * now[1:-1] + now[:-2])
        after[0], after[-1] = np.sin(0.1 * step), 0
        before, now, after = now, after, before
    return now


def _grids(count: int, side: int) -> Data:
    return functools.partial(several, count, (side, side), "float64", 0, 0.5)


TIME_STEPS = [
    fused(f"{name} {side}**2", step, _grids(count, side), in_place=step is not _relax)
    for name, step, count in (
        ("diffusion", _diffuse, 1),
        ("reaction", _react, 2),
        ("rolls", _relax, 1),
    )
    for side in (48, 96, 192, 384)
] + [
    fused(f"wave {n:,}", _wave, functools.partial(several, 2, n, "float64"), in_place=True)
    for n in (2000, 10_000, 50_000)
]

_table = functools.partial(several, 1, (2048, 1000), "float64")
_IMAGE = (720, 960, 3)


def _drawdown(returns: Any) -> Any:
    wealth = np.cumsum(returns - 5, axis=0)
    return np.maximum.accumulate(wealth, axis=0) - wealth


def _tint(image: Any) -> Any:
    out, mask = image * 0.5, image[..., 0] > 5
    out[mask, 1] = image[mask, 2] * 2 + 1
    return out


def _frames(share_of_nan: float) -> tuple[Any]:
    frames = uniform((15, 512, 512))
    frames[RNG.random(frames.shape) < share_of_nan] = np.nan
    return (frames,)


def _surface() -> Any:
    x, y = np.meshgrid(np.linspace(-3, 3, 1000), np.linspace(-3, 3, 2048))
    return np.exp(-(x * x + y * y)) * np.cos(3 * x)


REACH = [
    fused("cumsum of a formula", lambda x: np.cumsum(np.sqrt(x) * 0.5 - 1, axis=1), _table),
    fused("drawdown", _drawdown, _table),
    fused("three percentiles", lambda x: np.percentile(x, [5, 50, 95]), _table),
    fused("pad, then a stencil", lambda x: _laplacian(np.pad(x, 1, "edge")), _table),
    fused("gradient", lambda x: np.hypot(*np.gradient(x)), _table),
    fused("moving mean of 9", lambda x: sliding_window_view(x, 9, axis=1).mean(-1), _table),
    fused("gammaln", lambda x: x * np.log(x) - scipy.special.gammaln(x + 1), _table),
    fused("out[mask, 1]", _tint, lambda: several(1, _IMAGE, "float64")),
    fused(
        "colour matrix",
        lambda x, matrix: np.clip(x / 10 @ matrix, 0, 10),
        lambda: (uniform(_IMAGE, "float64"), uniform((3, 3), "float64")),
    ),
    fused(
        "einsum", lambda x, y: np.einsum("ijk,ijk->ij", x, y), lambda: several(2, _IMAGE, "float64")
    ),
    fused("median of frames", lambda x: np.median(x, axis=0), lambda: _frames(0)),
    fused("nanmedian of frames", lambda x: np.nanmedian(x, axis=0), lambda: _frames(0.05)),
    fused("meshgrid", _surface, tuple),
]
# Bottleneck's function for a case, and its arguments after the array.
BOTTLENECK = {
    "moving mean of 9": ("move_mean", 9, None, 1),
    "median of frames": ("median", 0),
    "nanmedian of frames": ("nanmedian", 0),
}
