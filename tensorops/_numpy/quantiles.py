"""Medians, quantiles and percentiles."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from tensorops._core import (
    Handle,
    LeftToNumPyError,
    acts_on_errors,
    as_a_pass,
    functions,
    is_numpy_code,
    needs_numpys_bits,
    raises_warnings,
    write_quantiles,
)
from tensorops._numpy.arguments import UNSET, is_axes, is_flag, tensor
from tensorops._numpy.networks import is_worth_a_network, median_of_frames

# How far a bracket reaches from a sample's quantile. It misses a few times in a million.
_DEVIATIONS = 4.5
# Before 2.4, NumPy placed the quantiles of float32 data in float32.
_PLACES_IN_DOUBLE = np.lib.NumpyVersion(np.__version__) >= "2.4.0"
# From 2.5 on, that is so only for a single quantile.
_NAN_LANES_KEEP_DTYPE = np.lib.NumpyVersion(np.__version__) < "2.5.0"
_SORTED = 128  # the longest lane that a network sorts
_HALF = np.array(0.5)


def _as_lanes(array: Any, axes: tuple[int, ...]) -> Any:
    """Three axes, of which the middle one is those that are reduced. Mostly a view."""
    if len(axes) == array.ndim:
        return array.ravel("K")[None, :, None] if array.ndim != 1 else array[None, :, None]
    array = np.moveaxis(array, axes, range(axes[0], axes[0] + len(axes)))
    length = math.prod(array.shape[axes[0] : axes[0] + len(axes)])
    return array.reshape(math.prod(array.shape[: axes[0]]), length, -1)


def _of_array(
    array: Any, q: Any, axes: tuple[int, ...], keepdims: bool, dtype: Any, name: str
) -> Any:
    lanes = _as_lanes(array, axes)
    before, after = lanes.shape[0], lanes.shape[2]
    kept = [1 if i in axes else n for i, n in enumerate(array.shape) if keepdims or i not in axes]
    if name.startswith("nan") and q.ndim:  # NumPy leaves each lane's results side by side in memory
        result = np.empty((before, after, q.size), dtype).transpose(2, 0, 1)
        shaped = result.reshape((*q.shape, *kept))
    else:
        shaped = np.empty((*q.shape, *kept), dtype)
        result = shaped.reshape(q.size, before, after)
    places = np.argsort(q, axis=None)
    write_quantiles(
        lanes, result.transpose(1, 0, 2), q.ravel()[places], places,
        name.startswith("nan"), name.endswith("median"), _DEVIATIONS,
    )  # fmt: skip
    # NumPy takes the dtype from the first lane, and one of only NaN may keep its own.
    is_like_first = name == "nanquantile" and (_NAN_LANES_KEEP_DTYPE or not q.ndim)
    if is_like_first and np.isnan(result[0, 0, 0]) and np.isnan(lanes[0, :, 0]).all():
        shaped = shaped.astype(array.dtype, copy=False)
    return shaped if shaped.ndim else shaped[()]


def _order_statistic(name: str, a: Any, q: Any, axis: Any, keepdims: Any, is_weak: bool) -> Any:
    """`is_weak` says that q leaves the dtype of floats as it is."""
    keepdims = keepdims is not UNSET and keepdims
    if not (is_flag(keepdims) and is_axes(axis)):
        return NotImplemented
    if is_numpy_code(a) and (
        not a.size
        or (a.dtype.kind == "f" and needs_numpys_bits(a))
        or (name.startswith("nan") and raises_warnings())
    ):
        raise LeftToNumPyError
    if not a.size and name != "quantile" and a.dtype.kind != "c":
        return functions.mean(a, axis, keepdims)
    is_float = a.dtype.char in "fd"
    if not (a.size and a.ndim and a.dtype.isnative and (is_float or a.dtype.kind in "iu")):
        return NotImplemented
    axes = tuple(sorted(normalize_axis_tuple(range(a.ndim) if axis is None else axis, a.ndim)))
    # NumPy's own steps decide the memory order of a result from an array that is in another.
    if not axes or (a.ndim - len(axes) + q.ndim > 1 and a.ndim > len(axes) and not a._in_c_order):
        return NotImplemented
    if is_float and acts_on_errors():
        return NotImplemented
    if name == "median" and axes == (0,) and is_worth_a_network(a):
        return median_of_frames(a)[None] if keepdims else median_of_frames(a)
    # For a single rank among wide integers NumPy has a vectorised selection, twice as quick.
    length = math.prod(a.shape[each] for each in axes)
    if name == "median" and not is_float and a.itemsize >= 4 and length % 2 and length > _SORTED:
        return NotImplemented
    if a.itemsize == 8 and not (is_float or name.endswith("median")) and _exceeds_floats(a):
        return NotImplemented
    dtype = a.dtype if is_float and is_weak else np.float64
    result = as_a_pass(name, _of_array, a, q, axes, keepdims, dtype, name)
    # On short lanes NumPy's nanmedian adds even a single middle element to itself.
    if name == "nanmedian" and is_numpy_code(a) and _is_near_overflow(result._values()):
        raise LeftToNumPyError
    return result


def _is_near_overflow(values: Any) -> bool:
    return bool(functions.nanmax(functions.abs(values)) > np.finfo(values.dtype).max / 2)


def _exceeds_floats(integers: Any) -> bool:
    """Whether float64 may not hold their differences."""
    values = integers._values()
    return max(int(functions.max(values)), -int(functions.min(values))) >= 2**52


def median(
    name: str,
    a: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: Any = False,
    keepdims: Any = False,
) -> Any:
    if out is not None:
        return NotImplemented
    return _order_statistic(name, tensor(a), _HALF, axis, keepdims, True)


def quantile(
    name: str,
    whole: int,
    a: Any,
    q: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: Any = False,
    method: Any = "linear",
    keepdims: Any = False,
    *,
    weights: Any = None,
    **others: Any,
) -> Any:
    """`whole` is the q of the largest element."""
    if out is not None or method != "linear" or weights is not None or others:
        return NotImplemented
    a, is_weak = tensor(a), type(q) in (int, float)
    q = np.asarray(q._values() if isinstance(q, Handle) else q)
    # A whole quantile is an index to NumPy, and keeps the dtype of integers.
    if not (q.dtype == np.float64 or (q.dtype.kind in "iu" and whole > 1)):
        return NotImplemented
    if not q.size or q.ndim > 1 or (a.dtype == np.float32 and not _PLACES_IN_DOUBLE):
        return NotImplemented
    q = np.asarray(q / whole)
    if not (q.min() >= 0 and q.max() <= 1):
        return NotImplemented
    return _order_statistic(name, a, q, axis, keepdims, is_weak)
