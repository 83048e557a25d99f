"""SciPy's filter along one axis as a stencil, with its steps in SciPy's order and so its bits.

`gaussian_filter`, `sobel`, `laplace` and their kin all come down to this one compiled function.
"""

import functools
import sys
from typing import Any

import numpy as np

from tensorops._core import Helpers

_MODES = "edge", "wrap", "symmetric", "reflect", "constant", "wrap", "constant"  # by SciPy's number
_MOST_TAPS = 65


def _correlated(
    x: Any, weights: list[float], axis: int, mode: int, fill: float, origin: int
) -> Any:
    """SciPy adds or subtracts the two sides of a symmetric filter before it multiplies."""
    middle, last = len(weights) // 2, len(weights) - 1
    widths = [(0, 0)] * x.ndim
    widths[axis] = middle + origin, last - middle - origin
    options: Any = {"mode": _MODES[mode]} | ({"constant_values": fill} if mode in (4, 6) else {})
    padded = np.pad(x.astype(np.float64, copy=False), widths, **options)
    taps = [padded[(slice(None),) * axis + (slice(k, k + x.shape[axis]),)] for k in range(last + 1)]
    for join, sign in (np.add, 1), (np.subtract, -1):
        gaps = (abs(weights[last - k] - sign * weights[k]) for k in range(middle))
        if last % 2 == 0 and all(gap <= sys.float_info.epsilon for gap in gaps):
            total = taps[middle] * weights[middle]
            for k in range(middle):
                total = total + join(taps[k], taps[last - k]) * weights[k]
            return total
    total = taps[last] * weights[last]
    for k in range(last):
        total = total + taps[k] * weights[k]
    return total


@functools.cache
def _agrees_with(function: Any) -> bool:
    """SciPy may change its steps, and its compiler may fuse a multiply with an add."""
    x, theirs = np.sqrt(np.arange(2.0, 40)), np.empty(38)
    for weights in [0.3, 0.7, 1.1, 0.7, 0.3], [0.3, 0.7, 1.1, -0.7, -0.3], [0.3, 0.7, 1.1, 0.9]:
        for mode in range(len(_MODES)):
            function(x, np.array(weights), 0, theirs, mode, 0.1, -1)
            if not np.array_equal(_correlated(x, weights, 0, mode, 0.1, -1), theirs):
                return False
    return True


def correlate1d(helpers: Helpers, function: Any, /, *args: Any) -> Any:
    """For a call of ``scipy.ndimage._nd_image.correlate1d``; or NotImplemented."""
    x, weights, axis, out, mode, fill, origin = args
    helpers.commit()
    weights, x, out = helpers.settle(weights), helpers.lift(x), helpers.lift(out)
    are_floats = {x.dtype, out.dtype} <= {np.dtype(np.float32), np.dtype(np.float64)}
    are_plain = type(fill) in (int, float) and type(origin) is type(axis) is type(mode) is int
    if not (are_floats and are_plain and x.shape == out.shape and weights.dtype == np.float64):
        return NotImplemented
    if not len(weights) <= min(_MOST_TAPS, x.shape[axis] // 2) or not np.isfinite(weights).all():
        return NotImplemented

    def store() -> None:
        out[...] = _correlated(x, weights.tolist(), axis, mode, fill, origin)

    return helpers.as_numpy_code(store) if _agrees_with(function) else NotImplemented
