"""Functions that make Tensors."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from tensorops._core import as_array, checked_dtype
from tensorops._tensor import Tensor

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import DTypeLike

    from tensorops._types import Operand, SupportsDLPack


def empty(
    shape: int | Sequence[int], dtype: DTypeLike = float, order: Literal["C", "F"] = "C", **kw: Any
) -> Tensor:
    """A Tensor whose elements are not set. The parameters are those of `numpy.empty`."""
    return Tensor(np.empty(shape, checked_dtype(dtype), order, **kw))


def zeros(
    shape: int | Sequence[int], dtype: DTypeLike = float, order: Literal["C", "F"] = "C", **kw: Any
) -> Tensor:
    """A Tensor of zeros. The parameters are those of `numpy.zeros`."""
    return Tensor(np.zeros(shape, checked_dtype(dtype), order, **kw))


def ones(
    shape: int | Sequence[int], dtype: DTypeLike = float, order: Literal["C", "F"] = "C", **kw: Any
) -> Tensor:
    """A Tensor of ones. The parameters are those of `numpy.ones`."""
    return empty(shape, dtype, order, **kw).fill_(1)


def full(
    shape: int | Sequence[int],
    fill_value: Operand,
    dtype: DTypeLike | None = None,
    order: Literal["C", "F"] = "C",
    **kw: Any,
) -> Tensor:
    """A Tensor of one value, cast as `astype` does. The parameters are those of `numpy.full`."""
    value = Tensor(fill_value, dtype)
    return empty(shape, value.dtype, order, **kw).fill_(value)


def from_dlpack(x: SupportsDLPack, /, *, copy: bool | None = None) -> Tensor:
    """A Tensor on the memory of another library's array.

    Parameters
    ----------
    x : object
        Anything on the CPU with ``__dlpack__``. Another device is a BufferError.
    copy : bool, optional
        True copies the data.
    """
    if not hasattr(x, "__dlpack__"):
        raise TypeError(f"from_dlpack: {type(x).__name__} has no __dlpack__ method")
    return Tensor(as_array(x, by_dlpack=True), copy=copy)
