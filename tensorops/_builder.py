"""Mutable, resizable tensors, after the builders of Dart's ``calc`` package."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from tensorops._core import (
    as_source,
    assign,
    checked_dtype,
    functions,
    get_element,
    set_element,
    wrap,
)
from tensorops._display import describe

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from numpy.typing import DTypeLike

    from tensorops._tensor import Tensor
    from tensorops._types import Array, Operand


def _scalar(method: str, value: Any) -> Any:
    if type(value) is not float and type(value) is not int and np.ndim(value) != 0:
        raise TypeError(f"{method}: expected a scalar, got shape {np.shape(value)}")
    return value


class TensorBuilder:
    """A mutable, resizable tensor. A new one is empty, with shape ``(0,)``.

    The methods that change it work in place, cast ``same_kind`` and return the
    builder. Their operands broadcast to its shape.

    Parameters
    ----------
    dtype : DTypeLike
        The type of the elements.
    """

    __module__ = "tensorops"

    def __init__(self, dtype: DTypeLike) -> None:
        self._array: Array = np.zeros(0, checked_dtype(dtype))  # always C-contiguous

    @property
    def tensor_shape(self) -> tuple[int, ...]:
        """The shape. Setting it keeps the leading elements in flat order; new ones are zero."""
        return self._array.shape

    @tensor_shape.setter
    def tensor_shape(self, shape: int | Sequence[int]) -> None:
        shape = np.broadcast_to(False, shape).shape  # a tuple of lengths, or a clear error
        if math.prod(shape) == self.length:
            self._array = self._array.reshape(shape)
            return
        resized = np.zeros(shape, self.dtype)
        kept = min(resized.size, self.length)
        resized.reshape(-1)[:kept] = self.elements[:kept]
        self._array = resized

    @property
    def length(self) -> int:
        """The number of elements."""
        return self._array.size

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the elements."""
        return self._array.dtype

    @property
    def elements(self) -> Array:
        """A flat, writable view. One taken before a resize keeps the old storage alive."""
        return self._array.reshape(-1)

    @property
    def data(self) -> Array:
        """The same as `elements`."""
        return self.elements

    def get_xy(self, x: int, y: int) -> Any:
        """The element in column ``x`` of row ``y``. A 1-D builder is one row."""
        return get_element(self._array, x, y)

    def set_xy(self, x: int, y: int, v: Operand) -> Self:
        """Set the element in column ``x`` of row ``y``, casting as `astype` does."""
        set_element(self._array, x, y, v)
        return self

    def set_tensor(self, t: Operand) -> Self:
        """Take the shape of ``t`` and a copy of its values, cast as `astype` does."""
        source = as_source(t, self.dtype)
        shape = np.shape(source)
        same_length = math.prod(shape) == self.length
        array = self._array.reshape(shape) if same_length else np.empty(shape, self.dtype)
        assign(array, source)
        self._array = array
        return self

    def fill(self, v: Operand) -> Self:
        """Set every element to ``v``, cast as `astype` does."""
        assign(self._array, v)
        return self

    def _apply(self, op: Callable[..., Any], other: Any, swap: bool) -> Self:
        x, y = (other, self._array) if swap else (self._array, other)
        op(x, y, out=self._array)
        return self

    def abs(self) -> Self:
        """Replace each element with its absolute value."""
        functions.abs(self._array, out=self._array)
        return self

    def ceil(self) -> Self:
        """Round each element up."""
        functions.ceil(self._array, out=self._array)
        return self

    def cos(self) -> Self:
        """Replace each element with its cosine."""
        functions.cos(self._array, out=self._array)
        return self

    def exp(self) -> Self:
        """Raise ``e`` to each element."""
        functions.exp(self._array, out=self._array)
        return self

    def floor(self) -> Self:
        """Round each element down."""
        functions.floor(self._array, out=self._array)
        return self

    def log(self) -> Self:
        """Replace each element with its natural logarithm."""
        functions.log(self._array, out=self._array)
        return self

    def neg(self) -> Self:
        """Negate each element."""
        functions.neg(self._array, out=self._array)
        return self

    def round(self, *, ties: Literal["even", "away"] = "even") -> Self:
        """Round each element; halves go to the even neighbour, or away from zero."""
        functions.round(self._array, ties=ties, out=self._array)
        return self

    def sin(self) -> Self:
        """Replace each element with its sine."""
        functions.sin(self._array, out=self._array)
        return self

    def sq(self) -> Self:
        """Square each element."""
        functions.square(self._array, out=self._array)
        return self

    def sqrt(self) -> Self:
        """Replace each element with its square root."""
        functions.sqrt(self._array, out=self._array)
        return self

    def tan(self) -> Self:
        """Replace each element with its tangent."""
        functions.tan(self._array, out=self._array)
        return self

    def add(self, right: Operand) -> Self:
        """Add ``right``."""
        functions.add(self._array, right, out=self._array)
        return self

    def sub(self, right: Operand) -> Self:
        """Subtract ``right``."""
        functions.sub(self._array, right, out=self._array)
        return self

    def mul(self, right: Operand) -> Self:
        """Multiply by ``right``."""
        functions.mul(self._array, right, out=self._array)
        return self

    def max(self, right: Operand) -> Self:
        """Keep the larger of each element and ``right``."""
        functions.maximum(self._array, right, out=self._array)
        return self

    def min(self, right: Operand) -> Self:
        """Keep the smaller of each element and ``right``."""
        functions.minimum(self._array, right, out=self._array)
        return self

    def div(self, right: Operand, *, no_nan: bool = False, swap_arguments: bool = False) -> Self:
        """Divide by ``right``.

        Parameters
        ----------
        right : array_like
            The divisor.
        no_nan : bool, optional
            Give 0 wherever the actual denominator is 0.
        swap_arguments : bool, optional
            Compute ``right / self``.
        """
        op = functions.div_no_nan if no_nan else functions.div
        return self._apply(op, right, swap_arguments)

    def div_scalar(
        self, value: Operand, *, no_nan: bool = False, swap_arguments: bool = False
    ) -> Self:
        """`div`, for a scalar only."""
        return self.div(_scalar("div_scalar", value), no_nan=no_nan, swap_arguments=swap_arguments)

    def mul_scalar(self, value: Operand) -> Self:
        """`mul`, for a scalar only."""
        return self.mul(_scalar("mul_scalar", value))

    def pow(self, right: Operand, *, swap_arguments: bool = False) -> Self:
        """Raise each element to ``right``, or with ``swap_arguments`` the other way round."""
        return self._apply(functions.pow, right, swap_arguments)

    def clamp(self, lower_limit: Operand | None, upper_limit: Operand | None) -> Self:
        """Bring each element within the limits."""
        functions.clamp(self._array, lower_limit, upper_limit, out=self._array)
        return self

    def build(self, *, recycle: bool = False) -> Tensor:
        """Hand the storage to a Tensor, with no copy.

        Parameters
        ----------
        recycle : bool, optional
            Keep the shape and share the storage, so that later edits show in
            the Tensor. Otherwise the builder is left empty.
        """
        tensor = wrap(self._array)
        if not recycle:
            self._array = np.zeros(0, self.dtype)
        return tensor

    def to_builder(self, *, copy: bool = True) -> TensorBuilder:
        """A new builder with this content; with ``copy=False`` it shares the storage."""
        return builder_on(self._array, copy)

    def __len__(self) -> int:
        return self.length

    def __repr__(self) -> str:
        return describe(type(self).__name__, self._array, with_shape=True)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self._array.view(), dtype, copy=copy)

    def __getstate__(self) -> dict[str, Any]:
        return {"version": 1, "array": self._array}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._array = np.require(state["array"], requirements=["C", "W"])

    def __copy__(self) -> TensorBuilder:
        return self.to_builder()


class Float32TensorBuilder(TensorBuilder):
    """A `TensorBuilder` of float32."""

    __module__ = "tensorops"

    def __init__(self) -> None:
        super().__init__(np.float32)


def builder_on(array: Array, copy: bool) -> TensorBuilder:
    """A builder with the array's content."""
    if not copy and not (array.flags.writeable and array.flags.c_contiguous):
        raise ValueError("to_builder: copy=False needs storage that is writable and C-contiguous")
    builder = Float32TensorBuilder() if array.dtype == np.float32 else TensorBuilder(array.dtype)
    builder._array = array.copy() if copy else array.view()
    return builder
