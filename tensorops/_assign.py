"""Casting as ``astype`` does: conversion to a dtype, and assignment."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, overload

import numpy as np

from tensorops._core import Handle, as_array, call_op, checked_dtype
from tensorops._tree import leaves

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from tensorops._tensor import Tensor
    from tensorops._types import Array, Operand


@overload
def astype(x: Tensor, dtype: DTypeLike, *, saturate: bool = False) -> Tensor: ...
@overload
def astype(x: Operand, dtype: DTypeLike, *, saturate: bool = False) -> Any: ...
def astype(x: Operand, dtype: DTypeLike, *, saturate: bool = False) -> Any:
    """A copy in another dtype. Floats truncate and saturate on their way to integers.

    Parameters
    ----------
    x : array_like
        The input.
    dtype : DTypeLike
        The dtype of the result.
    saturate : bool, optional
        Clamp integers to the range of ``dtype``, where they would wrap.

    Returns
    -------
    Tensor or ndarray
        New data: a Tensor if ``x`` is one.
    """
    dtype = np.dtype(dtype)
    if dtype.isnative:
        return call_op("astype", (x,), (saturate,), None, dtype)
    result = call_op("astype", (x,), (saturate,), None, dtype.newbyteorder())
    if isinstance(result, Handle):
        return result._adopt(result._lend().byteswap(True).view(dtype))
    return result.byteswap(True).view(dtype) if isinstance(result, np.ndarray) else result


def from_python(data: Any, dtype: DTypeLike) -> Array:
    """Numbers, nested or not, as an array. Python integers must fit; the rest cast as in astype."""
    dtype = checked_dtype(dtype)
    kinds = set(map(type, leaves(data)))
    if kinds <= ({bool, int, range} if dtype.kind in "iu" else {bool, int, range, float}):
        with np.errstate(over="ignore"):
            return np.array(data, dtype)
    if not isinstance(data, list | tuple) or (
        len(kinds) == 1 and issubclass(kinds.pop(), float | np.generic)
    ):
        return np.asarray(astype(as_array(data), dtype), dtype)
    # NumPy would promote a mixture, which can round its integers.
    return np.array([from_python(item, dtype) for item in data], dtype)


def is_python_data(data: object) -> bool:
    """Whether the data has no dtype of its own."""
    return type(data) in (int, float) or isinstance(data, list | tuple | range)


def as_source(value: Any, dtype: DTypeLike) -> Any:
    """The value as a Python number, a Handle or an array, to be cast to that dtype."""
    if type(value) in (int, float) or isinstance(value, Handle):
        return value
    return from_python(value, dtype) if is_python_data(value) else as_array(value)


def assign(destination: Handle | Array, value: Operand) -> None:
    """``destination[...] = value``."""
    source = as_source(value, destination.dtype)
    while getattr(source, "ndim", 0) > destination.ndim > 0 and len(source) == 1:
        source = source[0]
    call_op("copy_", (source,), (), destination, destination.dtype)


astype.__module__ = "tensorops"  # which pickles name
