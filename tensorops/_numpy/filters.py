"""SciPy's linear filters as stencils, with their steps in SciPy's order and so its bits.

`gaussian_filter`, `sobel`, `convolve` and their kin all come down to two compiled functions. Each
rule is given the helpers, that function and its arguments, and may give NotImplemented.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorops._core import Helpers

_MODES = "edge", "wrap", "symmetric", "reflect", "constant", "wrap", "constant"  # by SciPy's number
_MOST_TAPS = 65
_EPSILON = sys.float_info.epsilon


def _taps(x: Any, shape: list[int], origins: Any, mode: int, fill: float) -> list[Any]:
    """A shifted copy of x for each weight of a filter of that shape, in C order."""
    widths = [(n // 2 + by, (n - 1) // 2 - by) for n, by in zip(shape, origins, strict=True)]
    options: Any = {"mode": _MODES[mode]} | ({"constant_values": fill} if mode in (4, 6) else {})
    padded = np.pad(x.astype(np.float64, copy=False), widths, **options)
    return [
        padded[tuple(map(slice, at, np.add(at, x.shape).tolist()))] for at in np.ndindex(*shape)
    ]


def _along(x: Any, weights: Any, axis: int, mode: int, fill: float, origin: int) -> Any:
    """SciPy adds or subtracts the two sides of a symmetric filter before it multiplies."""
    shape, origins, weights = [1] * x.ndim, [0] * x.ndim, weights.tolist()
    shape[axis], origins[axis] = len(weights), origin
    taps, middle, last = _taps(x, shape, origins, mode, fill), len(weights) // 2, len(weights) - 1
    for join, sign in (np.add, 1), (np.subtract, -1):
        gaps = (abs(weights[last - k] - sign * weights[k]) for k in range(middle))
        if last % 2 == 0 and all(gap <= _EPSILON for gap in gaps):
            total = taps[middle] * weights[middle]
            for k in range(middle):
                total = total + join(taps[k], taps[last - k]) * weights[k]
            return total
    total = taps[last] * weights[last]
    for k in range(last):
        total = total + taps[k] * weights[k]
    return total


def _across(x: Any, weights: Any, mode: int, fill: float, origins: Any) -> Any:
    """SciPy leaves out the weights that are nearly zero."""
    total: Any = 0.0
    for tap, weight in zip(_taps(x, weights.shape, origins, mode, fill), weights.flat, strict=True):
        total = total + tap * float(weight) if abs(weight) > _EPSILON else total
    return total


@functools.cache
def _agrees_with(function: Any) -> bool:
    """SciPy may change its steps, and its compiler may fuse a multiply with an add."""
    x, theirs = np.sqrt(np.arange(2.0, 122)).reshape(10, 12), np.empty((10, 12))
    for weights in np.array([[3, 7, 11, 7, 3], [3, 7, 11, -7, -3], [3, 0, 11, 9, 1]]) / 10:
        for mode in range(len(_MODES)):
            if function.__name__ == "correlate1d":
                function(x, weights, 1, theirs, mode, 0.1, -1)
                ours = _along(x, weights, 1, mode, 0.1, -1)
            else:
                square = np.outer(weights[:2], weights)
                function(x, square, theirs, mode, 0.1, [0, -1])
                ours = _across(x, square, mode, 0.1, [0, -1])
            if not np.array_equal(ours, theirs):
                return False
    return True


def _may_overlap(x: Any, out: Any) -> bool:
    if x._is_pending or out._is_pending:
        return bool(x._is_pending and out._is_pending)
    return np.may_share_memory(x._values(), out._values())


def _filter(
    helpers: Helpers, function: Any, x: Any, weights: Any, out: Any, stencil: Callable[..., Any]
) -> Any:
    helpers.commit()
    is_in_place = x is out
    weights, x, out = helpers.settle(weights), helpers.lift(x), helpers.lift(out)
    if not is_in_place and _may_overlap(x, out):  # SciPy would read lines that it has written
        return NotImplemented
    are_floats = {x.dtype, out.dtype} <= {np.dtype(np.float32), np.dtype(np.float64)}
    if not (are_floats and x.shape == out.shape and weights.dtype == np.float64):
        return NotImplemented
    if not (
        0 < weights.size <= _MOST_TAPS and np.isfinite(weights).all() and _agrees_with(function)
    ):
        return NotImplemented

    def store() -> None:
        out[...] = stencil(x, weights)

    return helpers.as_numpy_code(store)


def _correlate1d(helpers: Helpers, function: Any, /, *args: Any) -> Any:
    x, weights, axis, out, mode, fill, origin = args
    if type(fill) not in (int, float) or not type(origin) is type(axis) is type(mode) is int:
        return NotImplemented
    if 2 * weights.size > x.shape[axis]:  # which might be reflected twice
        return NotImplemented
    stencil = functools.partial(_along, axis=axis, mode=mode, fill=fill, origin=origin)
    return _filter(helpers, function, x, weights, out, stencil)


def _correlate(helpers: Helpers, function: Any, /, *args: Any) -> Any:
    x, weights, out, mode, fill, origins = args
    if type(fill) not in (int, float) or {type(mode), *map(type, origins)} != {int}:
        return NotImplemented
    if any(n > 1 and 2 * n > length for n, length in zip(weights.shape, x.shape, strict=True)):
        return NotImplemented
    stencil = functools.partial(_across, mode=mode, fill=fill, origins=origins)
    return _filter(helpers, function, x, weights, out, stencil)


RULES = {"correlate1d": _correlate1d, "correlate": _correlate}
