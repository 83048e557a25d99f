"""The functions that depend on order: scans along an axis, and order statistics."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from tensorops._core import Handle, as_array, is_foreign, is_labelled, wrap
from tensorops._interop.dask import is_dask, running_extreme
from tensorops._interop.labels import is_pandas

if TYPE_CHECKING:
    from collections.abc import Callable

    from tensorops._types import Operand

_Axes = int | tuple[int, ...] | None

__all__ = [
    "cummax", "cummin", "cumprod", "cumsum", "median", "nanmedian", "nanquantile", "quantile",
]  # fmt: skip

_SCAN = """

    Parameters
    ----------
    x : array_like
        The input.
    axis : int, optional
        The axis to run along. By default the input is flattened.

    Returns
    -------
    Tensor or ndarray
        A Tensor if ``x`` is one, with NumPy's dtype and bits.
    """
_STATISTIC = """

    Parameters
    ----------
    a : array_like
        The input.{}
    axis : int or tuple of int, optional
        The axes to reduce; all of them by default.
    out : Tensor or ndarray, optional
        Where NumPy is to write the result.
    overwrite_input : bool, optional
        Whether the input may be left in any order.{}
    keepdims : bool, optional
        Keep the reduced axes, with length 1.{}

    Returns
    -------
    Tensor or ndarray
        A Tensor if ``a`` is one; a 0-d ndarray becomes a scalar.
    """
_MEDIAN = _STATISTIC.format("", "", "")
_QUANTILE = _STATISTIC.format(
    "\n    q : array_like\n        Fractions from 0 to 1. Its axes come first in the result.",
    "\n    method : str, optional\n        As in ``np.quantile``, which runs all but the default.",
    "\n    weights : array_like, optional\n        As in ``np.quantile``, which then runs it.",
)


def _on_tensor(function: Callable[..., Any], x: Any, *args: Any, **kwargs: Any) -> Any:
    """NumPy's function, which finds our rule for a Tensor and another type's own for that."""
    if isinstance(x, Handle) or is_foreign(x) or is_labelled(x):
        return function(x, *args, **kwargs)
    result = function(wrap(as_array(x)), *args, **kwargs)
    if not isinstance(result, Handle) or result is kwargs.get("out"):
        return result
    return result._values() if result.ndim else result._values()[()]


def _running(ufunc: np.ufunc, x: Any, axis: int | None) -> Any:
    if is_dask(x):
        return running_extreme(ufunc, x, axis)
    if is_labelled(x) and not is_pandas(x):  # xarray has no ufunc.accumulate
        if hasattr(x, "data_vars"):
            return x.map(functools.partial(_running, ufunc), axis=axis)
        data = _on_tensor(functools.partial(_running, ufunc), x.data, axis)
        return x.copy(deep=False, data=data) if data.shape == x.shape else data
    flat = x if axis is not None or x.ndim == 1 else np.ravel(x)
    return ufunc.accumulate(flat, axis or 0)


def cumsum(x: Operand, axis: int | None = None) -> Any:
    """The running sum."""
    return _on_tensor(np.cumsum, x, axis)


def cumprod(x: Operand, axis: int | None = None) -> Any:
    """The running product."""
    return _on_tensor(np.cumprod, x, axis)


def cummin(x: Operand, axis: int | None = None) -> Any:
    """The smallest element so far; NaN from the first NaN on."""
    return _on_tensor(functools.partial(_running, np.minimum), x, axis)


def cummax(x: Operand, axis: int | None = None) -> Any:
    """The largest element so far; NaN from the first NaN on."""
    return _on_tensor(functools.partial(_running, np.maximum), x, axis)


def median(
    a: Operand,
    axis: _Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Any:
    """The middle element, or the mean of the middle two; NaN wins."""
    return _on_tensor(
        np.median, a, axis, out=out, overwrite_input=overwrite_input, keepdims=keepdims
    )


def nanmedian(
    a: Operand,
    axis: _Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Any:
    """The median of all but NaN."""
    return _on_tensor(
        np.nanmedian, a, axis, out=out, overwrite_input=overwrite_input, keepdims=keepdims
    )


def quantile(
    a: Operand,
    q: Operand,
    axis: _Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: Operand | None = None,
) -> Any:
    """The value that a fraction ``q`` of the elements lie below; NaN wins."""
    named = {"overwrite_input": overwrite_input, "method": method, "keepdims": keepdims}
    return _on_tensor(np.quantile, a, q, axis, out=out, weights=weights, **named)


def nanquantile(
    a: Operand,
    q: Operand,
    axis: _Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: Operand | None = None,
) -> Any:
    """The quantile of all but NaN."""
    named = {"overwrite_input": overwrite_input, "method": method, "keepdims": keepdims}
    return _on_tensor(np.nanquantile, a, q, axis, out=out, weights=weights, **named)


FUNCTIONS: dict[Callable[..., Any], str] = {
    cumsum: _SCAN, cumprod: _SCAN, cummin: _SCAN, cummax: _SCAN,
    median: _MEDIAN, nanmedian: _MEDIAN, quantile: _QUANTILE, nanquantile: _QUANTILE,
}  # fmt: skip
for _function, _parameters in FUNCTIONS.items():
    _function.__doc__ = f"{_function.__doc__}{_parameters}"
    _function.__module__ = "tensorops"  # which pickles name
