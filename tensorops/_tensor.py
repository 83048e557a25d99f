"""The Tensor class. Its elementwise methods and operators come from the op table."""

from __future__ import annotations

import functools
import math
import operator
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from tensorops._assign import as_source, assign, astype, from_python, is_python_data
from tensorops._builder import TensorBuilder, builder_on
from tensorops._core import Handle, as_array, call_op, functions, is_operand, set_result_type
from tensorops._fallback import through_numpy
from tensorops._printing import describe
from tensorops._protocols import array_ufunc, call_function, call_method
from tensorops._tree import map_leaves

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence

    from numpy.typing import DTypeLike

    from tensorops._types import Array, Operand

_BASIC_INDICES = (int, np.integer, slice, type(None), type(...))


def _reduction(name: str) -> Callable[..., Tensor]:
    def method(
        self: Tensor, axis: Any = None, *args: Any, keepdims: bool = False, **kwargs: Any
    ) -> Any:
        if len(args) == 1 and isinstance(args[0], bool):
            keepdims, args = args[0], ()
        if args or kwargs:
            kwargs |= {"keepdims": keepdims} if keepdims else {}
            return call_function(getattr(np, name), (self, axis, *args), kwargs)
        return call_op(name, (self,), (axis, keepdims))

    method.__name__, method.__qualname__ = name, f"Tensor.{name}"
    method.__doc__ = getattr(functions, name).__doc__
    return method


def _plain_index(key: Any) -> Any:
    def plain(part: Any) -> Any:
        if not isinstance(part, Handle):
            return part
        array = part._values()
        return array[()] if array.ndim == 0 else array

    return map_leaves(plain, key)


class Tensor(functions.Methods):
    """An array whose arithmetic runs on tensorops.

    Every op is a method, and ``NAME_`` is its in-place form. What else an
    ndarray can do works through NumPy.

    Parameters
    ----------
    data : array_like
        Its memory is shared when possible.
    dtype : DTypeLike, optional
        The dtype to cast to, as `astype` does.
    copy : bool, optional
        True always copies. False never does, and raises ValueError if it must.
    """

    __module__ = "tensorops"
    __slots__ = ()
    __hash__ = None  # type: ignore[assignment]
    __array_ufunc__ = array_ufunc

    def __init__(
        self, data: Operand, dtype: DTypeLike | None = None, *, copy: bool | None = None
    ) -> None:
        source: Handle | Array
        if is_python_data(data):
            source = as_array(data) if dtype is None else from_python(data, dtype)
            copied = True
        else:
            source = data if isinstance(data, Handle) else as_array(data)
            copied = isinstance(data, bool | np.generic)
        dtype = source.dtype if dtype is None else np.dtype(dtype)
        if copy is False and (copied or dtype != source.dtype):
            raise ValueError(f"Tensor: copy=False, but this data needs a copy to be {dtype}")
        if dtype != source.dtype or (copy and not copied):
            source = astype(source if isinstance(source, Tensor) else Tensor(source), dtype)
        self._share(source)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The bytes that the elements take."""
        return self.size * self.dtype.itemsize

    @property
    def strides(self) -> tuple[int, ...]:
        """The step along each axis, in bytes."""
        return self._storage().strides

    @property
    def T(self) -> Tensor:
        """A view with the axes reversed."""
        return self.transpose()

    def numpy(self) -> Array:
        """The ndarray that holds the elements, with no copy."""
        return self._expose()

    def copy(self, order: Literal["C", "F", "A", "K"] = "C") -> Tensor:
        """A copy, in the given memory order as with ``ndarray.copy``."""
        keeps_order = order == "K" or (order == "C" and self._copies_in_c_order)
        if self._is_scalar or (self.ndim and keeps_order):
            return astype(self, self.dtype)
        return self._adopt(self._values().copy(order))

    def item(self, *index: Any) -> Any:
        """The only element, or the one at the index, as a Python number."""
        return self._values().item(*index)

    def tolist(self) -> Any:
        """The elements as nested lists of Python numbers."""
        return self._values().tolist()

    def to_builder(self, *, copy: bool = True) -> TensorBuilder:
        """A builder with this content.

        Parameters
        ----------
        copy : bool, optional
            False shares the storage, which must be writable and C-contiguous.
        """
        return builder_on(self._values() if copy else self._expose(), copy)

    def reshape(self, *shape: Any, **kwargs: Any) -> Tensor:
        """The elements in another shape: a view when possible, as with ``ndarray.reshape``."""
        return self._derive(lambda array: array.reshape(*shape, **kwargs))

    def transpose(self, *axes: Any) -> Tensor:
        """A view with the axes in the given order, or reversed."""
        return self._derive(lambda array: array.transpose(*axes))

    def broadcast_to(self, shape: int | Sequence[int]) -> Tensor:
        """A read-only view that repeats the elements to fill the shape."""
        return self._derive(lambda array: np.broadcast_to(array, shape))

    def fill_(self, v: Operand) -> Self:
        """Set every element to ``v``, cast as `astype` does, and return the Tensor."""
        assign(self, v)
        return self

    def copy_(self, src: Operand) -> Self:
        """Take the values of ``src``, broadcast and cast as `astype` does; return the Tensor."""
        assign(self, src)
        return self

    def masked_fill_(self, mask: Operand, v: Operand) -> Self:
        """Set the elements to ``v`` where the mask, which broadcasts, holds; return the Tensor."""
        call_op("masked_fill_", (as_source(v, self.dtype), mask, self), (), self, self.dtype)
        return self

    def where(
        self,
        condition: Operand,
        y: Operand,
        *,
        out: Tensor | Array | None = None,
        dtype: DTypeLike | None = None,
    ) -> Any:
        """This Tensor where the condition holds, and ``y`` elsewhere."""
        return functions.where(condition, self, y, out=out, dtype=dtype)

    def where_(self, condition: Operand, y: Operand) -> Self:
        """Keep the elements where the condition holds, take ``y`` elsewhere; return the Tensor."""
        functions.where(condition, self, y, out=self)
        return self

    def round(self, decimals: int = 0, out: Any = None, **kwargs: Any) -> Any:
        """The nearest whole number, as `tensorops.round`; NumPy rounds to other decimals."""
        if decimals == 0:
            return functions.round(self, out=out, **kwargs)
        return through_numpy(np.round, self, decimals, out=out, **kwargs)

    def astype(self, dtype: DTypeLike, *args: Any, saturate: bool = False, **kwargs: Any) -> Any:
        """A copy in another dtype, as `tensorops.astype`; ndarray's arguments work too."""
        if args or kwargs:
            if saturate:
                return self.astype(dtype, saturate=True).astype(dtype, *args, **kwargs)
            return call_method(self, "astype", dtype, *args, **kwargs)
        return astype(self, dtype, saturate=saturate)

    sum = _reduction("sum")
    mean = _reduction("mean")
    min = _reduction("min")
    max = _reduction("max")
    any = _reduction("any")
    all = _reduction("all")
    count_nonzero = _reduction("count_nonzero")

    def __getitem__(self, key: Any) -> Tensor:
        key = _plain_index(key)
        return self._derive(lambda array: array[key])

    def __setitem__(self, key: Any, value: Operand) -> None:
        if key is ... or (isinstance(key, slice) and key == slice(None) and self.ndim):
            return assign(self, value)
        value = as_source(value, self.dtype)
        if _is_mask_of(key, self) and getattr(value, "ndim", 0) == 0:
            self.masked_fill_(key, value)
            return None
        key = _plain_index(key)
        parts = key if isinstance(key, tuple) else (key,)
        if all(isinstance(part, _BASIC_INDICES) and type(part) is not bool for part in parts):
            # The ellipsis makes even a single element a view.
            return assign(self[parts if ... in parts else (*parts, ...)], value)
        value = Tensor(value, self.dtype)._values()
        self._lend()[key] = value
        return None

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("len() of a 0-d Tensor")
        return self.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return (self[i] for i in range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return value in self._values()

    def __bool__(self) -> bool:
        return bool(self._values())

    def __float__(self) -> float:
        return float(self._values())

    def __int__(self) -> int:
        return int(self._values())

    def __index__(self) -> int:
        return operator.index(self._values())

    def __round__(self, ndigits: int | None = None) -> Any:
        element: Any = self._values()[()]
        return round(element, ndigits)

    def __trunc__(self) -> int:
        return int(self)

    def __format__(self, spec: str) -> str:
        return format(self._values(), spec)

    def __str__(self) -> str:
        return str(self._values())

    def __repr__(self) -> str:
        return describe(type(self).__name__, self._values())

    def __divmod__(self, other: Operand) -> tuple[Tensor, Tensor]:
        return (self // other, self % other) if is_operand(other) else NotImplemented

    def __rdivmod__(self, other: Any) -> tuple[Tensor, Tensor]:
        return (other // self, other % self) if is_operand(other) else NotImplemented

    def __matmul__(self, other: Operand) -> Any:
        return through_numpy(np.matmul, self, other) if is_operand(other) else NotImplemented

    def __rmatmul__(self, other: Operand) -> Any:
        return through_numpy(np.matmul, other, self) if is_operand(other) else NotImplemented

    def __imatmul__(self, other: Operand) -> Self:
        through_numpy(operator.imatmul, self, other)
        return self

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"'Tensor' object has no attribute {name!r}", name=name, obj=self)
        if callable(getattr(np.ndarray, name)):
            return functools.partial(call_method, self, name)
        return through_numpy(operator.attrgetter(name), self)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self._values() if copy else self._expose(), dtype, copy=copy)

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return call_function(func, args, kwargs)

    def __dlpack__(self, **kwargs: Any) -> Any:
        return self._expose().__dlpack__(**kwargs)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._storage().__dlpack_device__()

    def __copy__(self) -> Tensor:
        return self.copy("K")

    def __deepcopy__(self, memo: Any) -> Tensor:
        return self.copy("K")

    def __reduce__(self) -> tuple[Any, ...]:
        return Tensor, (self._values(),)


def _is_mask_of(key: Any, tensor: Tensor) -> bool:
    if not isinstance(key, Handle | np.ndarray) or key.dtype != bool:
        return False
    return (key._shape if isinstance(key, Handle) else key.shape) == tensor._shape


set_result_type(Tensor)
