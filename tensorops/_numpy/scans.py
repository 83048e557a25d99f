"""Running sums, products and extremes."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from tensorops._core import (
    acts_on_errors,
    as_a_pass,
    functions,
    is_usual_dtype,
    needs_numpys_bits,
    quietly,
    scan_dense,
)
from tensorops._numpy.arguments import is_integer, is_tensor, tensor

# On bools, the logical ufuncs are the extremes.
_JOINS = {
    np.add: "add", np.multiply: "multiply", np.minimum: "minimum", np.maximum: "maximum",
    np.logical_and: "minimum", np.logical_or: "maximum",
}  # fmt: skip
_NAMES = {"add": "cumsum", "multiply": "cumprod", "minimum": "cummin", "maximum": "cummax"}


def _total_dtype(ufunc: np.ufunc, dtype: np.dtype[Any]) -> np.dtype[Any]:
    if ufunc in (np.logical_and, np.logical_or):
        return np.dtype(bool)
    if ufunc in (np.add, np.multiply) and dtype.kind in "biu":
        return np.dtype(np.uint64 if dtype.kind == "u" else np.int64)
    return dtype.newbyteorder("=")


def _is_dense(array: Any) -> bool:
    return bool(array.flags.aligned and (array.flags.c_contiguous or array.flags.f_contiguous))


def accumulate(ufunc: np.ufunc, a: Any, axis: Any = 0, dtype: Any = None, out: Any = None) -> Any:
    """``ufunc.accumulate``."""
    if ufunc not in _JOINS or out is not None or not is_integer(axis):
        return NotImplemented
    a = tensor(a)
    total = _total_dtype(ufunc, a.dtype)
    if dtype is not None and not is_usual_dtype(np.dtype(dtype)):
        return NotImplemented
    if dtype is not None and np.dtype(dtype) != total:
        if "b" in (total.kind, np.dtype(dtype).kind) or not np.can_cast(
            a.dtype, dtype, "same_kind"
        ):
            return NotImplemented
        total = np.dtype(dtype)
    if not -a.ndim <= axis < a.ndim or (total.kind == "f" and acts_on_errors()):
        return NotImplemented
    if not total.isnative or (total.kind not in "biu" and total.char not in "fd"):
        return NotImplemented
    is_extreme = total.kind == "f" and ufunc in (np.minimum, np.maximum)
    if not a.size or (is_extreme and needs_numpys_bits(a)):
        return quietly(ufunc.accumulate, a, axis, total)
    # A formula, a cast or a gather goes straight into the result, and is scanned there.
    in_place = a._is_pending or a.dtype != total or not _is_dense(a._values())
    if in_place:
        a = functions.ne(a, 0) if total.kind == "b" else functions.positive(a, dtype=total)
    join, axis = _JOINS[ufunc], normalize_axis_index(axis, a.ndim)
    return as_a_pass(_NAMES[join], scan_dense, a, join, axis, in_place)


def cumulative(
    ufunc: np.ufunc, a: Any, axis: Any = None, dtype: Any = None, out: Any = None
) -> Any:
    if not is_tensor(a) or out is not None:
        return NotImplemented
    if axis is None:
        a, axis = a.ravel(), 0
    return accumulate(ufunc, a, axis, dtype)


def standard(ufunc: np.ufunc, x: Any, /, *, include_initial: Any = False, **named: Any) -> Any:
    """The Array API's spelling, which does not flatten."""
    if include_initial or (named.get("axis") is None and np.ndim(x) > 1):
        return NotImplemented
    return cumulative(ufunc, x, **named)
