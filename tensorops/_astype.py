"""Conversion to another dtype."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, overload

import numpy as np

from tensorops._core import Handle, call_op, checked_dtype, quietly

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from tensorops._tensor import Tensor
    from tensorops._types import Array, Operand


@overload
def astype(x: Tensor, dtype: DTypeLike, *, saturate: bool = False) -> Tensor: ...
@overload
def astype(x: Array, dtype: DTypeLike, *, saturate: bool = False) -> Array: ...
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
    dtype = checked_dtype(dtype)
    if dtype.isnative:
        return call_op("astype", (x,), (saturate,), None, dtype)
    result = call_op("astype", (x,), (saturate,), None, dtype.newbyteorder())
    if isinstance(result, np.generic):
        return result
    return (
        quietly(np.asarray, result, dtype) if isinstance(result, Handle) else result.astype(dtype)
    )


astype.__module__ = "tensorops"  # which pickles name
