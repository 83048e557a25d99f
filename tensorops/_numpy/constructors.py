"""NumPy's functions that make arrays, in a fused call. Each rule gets the call's helpers first."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorops._core import Bundle, Handle, Helpers, empty_beside, is_usual_dtype
from tensorops._lazy_array import LazyArray


def _is_array(value: Any) -> bool:
    """Not a scalar, nor a Tensor."""
    return type(value) is np.ndarray or (isinstance(value, LazyArray) and not value._is_scalar)


def converted(copies: bool | None, in_c_order: bool = False) -> Callable[..., Any]:
    def convert(
        helpers: Helpers, a: Any = None, dtype: Any = None, *rest: Any, **named: Any
    ) -> Any:
        copy, order = named.pop("copy", copies), named.pop("order", "C" if in_c_order else None)
        if named.pop("device", None) not in (None, "cpu") or named.keys() - {"subok"} or rest:
            return NotImplemented
        if helpers.is_sketch() or not (dtype is None or is_usual_dtype(np.dtype(dtype))):
            return NotImplemented  # a sketch's values are Dask's arrays, which this would compute
        parts = list(a) if type(a) in (list, tuple, Bundle) and copy is not False else []
        if (
            parts
            and order != "K"
            and all(map(_is_array, parts))
            and len({(p.shape, p.dtype) for p in parts}) == 1
        ):
            # The parts may lie in any order, and the result is in C's.
            a, copy, order = helpers.call(np.stack, (a,), {}), None, order or "C"
        if (
            not _is_array(a)
            or not a.ndim
            or copy not in (None, True)
            or order not in (None, "K", "C")
        ):
            return NotImplemented
        dtype = a.dtype if dtype is None else np.dtype(dtype)
        if order == "C" and not (copy or dtype != a.dtype):
            is_ready = a._is_dense_in_c_order if isinstance(a, Handle) else a.flags.c_contiguous
            copy = None if is_ready else True
        if dtype == a.dtype and not copy:
            return a
        return helpers.call(np.ndarray.astype, (a, dtype, order or "K"), {})

    return convert


def _lengths(helpers: Helpers, shape: Any) -> tuple[int, ...] | None:
    """Those of a large array."""
    lengths = tuple(shape) if type(shape) in (tuple, list) else (shape,)
    if not lengths or not all(type(length) is int and length > 0 for length in lengths):
        return None
    return lengths if helpers.large <= math.prod(lengths) < 1 << 32 else None


def full(
    helpers: Helpers,
    shape: Any = None,
    fill_value: Any = None,
    dtype: Any = None,
    *rest: Any,
    **named: Any,
) -> Any:
    """A constant, which takes no memory until it is stored."""
    lengths = _lengths(helpers, shape)
    if lengths is None or rest or named or type(fill_value) not in (int, float, bool):
        return NotImplemented
    blank = np.broadcast_to(np.full((), fill_value, dtype), lengths)
    return helpers.call(np.ndarray.copy, (blank,), {})


def ones(helpers: Helpers, shape: Any = None, dtype: Any = None, *rest: Any, **named: Any) -> Any:
    return full(helpers, shape, 1, float if dtype is None else dtype, *rest, **named)


def empty(helpers: Helpers, shape: Any = None, dtype: Any = None, *rest: Any, **named: Any) -> Any:
    """On memory from the cache, whose pages are mapped already."""
    lengths, dtype = _lengths(helpers, shape), np.dtype(dtype)
    if lengths is None or rest or named or not is_usual_dtype(dtype):
        return NotImplemented
    return helpers.adopt(empty_beside(helpers.lift(np.empty(0)), lengths, dtype))


def empty_like(helpers: Helpers, a: Any = None, dtype: Any = None, *rest: Any, **named: Any) -> Any:
    if not _is_array(a) or not helpers.lift(a)._in_c_order:
        return NotImplemented
    return empty(helpers, a.shape, a.dtype if dtype is None else dtype, *rest, **named)


def meshgrid(helpers: Helpers, *axes: Any, **named: Any) -> Any:
    """NumPy's own code makes it of views and copies. Its size is the result's."""
    if not all(map(_is_array, axes)) or math.prod(axis.size for axis in axes) < helpers.large:
        return NotImplemented
    return helpers.call(np.meshgrid._implementation, axes, named, True)  # type: ignore[attr-defined]
