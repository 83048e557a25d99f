"""``arange`` and ``linspace`` in a fused call, as formulas of each element's position.

They take NumPy's own steps, and so have its bits.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorops._core import HUGE_FACTOR, Helpers, call_op, functions, is_usual_dtype

_REALS = {int, float, np.int64, np.float64}
_DTYPES = {np.dtype(f"{kind}{size}").type for kind in "iu" for size in (1, 2, 4, 8)}
_DTYPES |= {np.float32, np.float64}


def _is_long(helpers: Helpers, length: float) -> bool:
    return max(HUGE_FACTOR * helpers.large, 2) < length < 1 << 32


def _of_positions(helpers: Helpers, length: int, formula: Callable[[Any], Any]) -> Any:
    if helpers.is_recording():  # whose steps must each follow from an argument
        return NotImplemented
    anchor = helpers.lift(np.empty(0))
    return helpers.as_numpy_code(lambda: formula(call_op("positions", (anchor,), (length,))))


def arange(helpers: Helpers, *bounds: Any, dtype: Any = None, device: Any = None) -> Any:
    """``np.arange``."""
    start, stop, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[: max(len(bounds), 3)]
    if not {type(start), type(stop), type(step)} <= _REALS:
        return NotImplemented
    if not _is_long(helpers, (float(stop) - float(start)) / float(step)):
        return NotImplemented
    if max(abs(start), abs(stop)) > 2**53 or device not in (None, "cpu"):  # floats would round them
        return NotImplemented
    dtype = np.result_type(np.intp, start, stop, step) if dtype is None else np.dtype(dtype)
    if dtype.type not in _DTYPES or not is_usual_dtype(dtype):
        return NotImplemented
    # NumPy steps by the gap between the first two elements, but sets those two directly.
    first, second = np.array([start, start + step], dtype)
    with np.errstate(all="ignore"):
        gap = second - first
        if (first + np.array([0, 1], dtype) * gap).tobytes() != first.tobytes() + second.tobytes():
            return NotImplemented

    def formula(positions: Any) -> Any:
        values = positions if positions.dtype == dtype else positions.astype(dtype)
        values = values if gap == 1 else values * gap
        return values if first == 0 and gap > 0 else values + first

    return _of_positions(helpers, math.ceil((stop - start) / step), formula)


def linspace(
    helpers: Helpers, start: Any, stop: Any, num: Any = 50, endpoint: Any = True, **named: Any
) -> Any:
    """``np.linspace``, between two numbers."""
    if type(num) is not int or not _is_long(helpers, num) or {type(start), type(stop)} - _REALS:
        return NotImplemented
    dtype, start, stop = np.dtype(named.pop("dtype", None)), float(start), float(stop)
    step = (stop - start) / (num - bool(endpoint))
    if named or type(endpoint) is not bool or not 0 < abs(step) < math.inf:
        return NotImplemented
    if dtype.char not in "fd" or not is_usual_dtype(dtype):
        return NotImplemented

    def formula(positions: Any) -> Any:
        counted = positions.astype(float)
        values = counted * step + start
        values = functions.where(counted == num - 1, stop, values) if endpoint else values
        return values.astype(dtype)

    return _of_positions(helpers, num, formula)
