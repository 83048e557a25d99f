"""Mutable, resizable tensors, after the builders of Dart's ``calc`` package."""

from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from tensorops._core import as_source, assign, checked_dtype, functions, wrap
from tensorops._display import describe

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from numpy.typing import DTypeLike

    from tensorops._tensor import Tensor
    from tensorops._types import Array, Operand


def _scalar(method: str, value: Any) -> Any:
    if np.ndim(value) != 0:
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

    def _flat_index(self, x: int, y: int) -> int:
        if self._array.ndim not in (1, 2):
            raise ValueError(f"x and y need a 1-D or 2-D builder, not shape {self.tensor_shape}")
        height, width = (1, *self.tensor_shape)[-2:]
        x, y = operator.index(x), operator.index(y)
        if not (0 <= x < width and 0 <= y < height):
            raise IndexError(f"x={x}, y={y} is outside width {width} and height {height}")
        return y * width + x

    def get_xy(self, x: int, y: int) -> Any:
        """The element in column ``x`` of row ``y``. A 1-D builder is one row."""
        return self.elements[self._flat_index(x, y)]

    def set_xy(self, x: int, y: int, v: Operand) -> Self:
        """Set the element in column ``x`` of row ``y``, casting as `astype` does."""
        assign(self.elements[self._flat_index(x, y), ...], v)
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

    def _apply(self, op: Callable[..., Any], *others: Any, swap: bool = False, **kw: Any) -> Self:
        operands = (*others, self._array) if swap else (self._array, *others)
        op(*operands, out=self._array, **kw)
        return self

    def abs(self) -> Self:
        """Replace each element with its absolute value."""
        return self._apply(functions.abs)

    def ceil(self) -> Self:
        """Round each element up."""
        return self._apply(functions.ceil)

    def cos(self) -> Self:
        """Replace each element with its cosine."""
        return self._apply(functions.cos)

    def exp(self) -> Self:
        """Raise ``e`` to each element."""
        return self._apply(functions.exp)

    def floor(self) -> Self:
        """Round each element down."""
        return self._apply(functions.floor)

    def log(self) -> Self:
        """Replace each element with its natural logarithm."""
        return self._apply(functions.log)

    def neg(self) -> Self:
        """Negate each element."""
        return self._apply(functions.neg)

    def round(self, *, ties: Literal["even", "away"] = "even") -> Self:
        """Round each element; halves go to the even neighbour, or away from zero."""
        return self._apply(functions.round, ties=ties)

    def sin(self) -> Self:
        """Replace each element with its sine."""
        return self._apply(functions.sin)

    def sq(self) -> Self:
        """Square each element."""
        return self._apply(functions.square)

    def sqrt(self) -> Self:
        """Replace each element with its square root."""
        return self._apply(functions.sqrt)

    def tan(self) -> Self:
        """Replace each element with its tangent."""
        return self._apply(functions.tan)

    def add(self, right: Operand) -> Self:
        """Add ``right``."""
        return self._apply(functions.add, right)

    def sub(self, right: Operand) -> Self:
        """Subtract ``right``."""
        return self._apply(functions.sub, right)

    def mul(self, right: Operand) -> Self:
        """Multiply by ``right``."""
        return self._apply(functions.mul, right)

    def max(self, right: Operand) -> Self:
        """Keep the larger of each element and ``right``."""
        return self._apply(functions.maximum, right)

    def min(self, right: Operand) -> Self:
        """Keep the smaller of each element and ``right``."""
        return self._apply(functions.minimum, right)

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
        return self._apply(op, right, swap=swap_arguments)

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
        return self._apply(functions.pow, right, swap=swap_arguments)

    def clamp(self, lower_limit: Operand | None, upper_limit: Operand | None) -> Self:
        """Bring each element within the limits."""
        return self._apply(functions.clamp, lower_limit, upper_limit)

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
