"""The Tensor class. Its elementwise methods and operators come from the op table."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from tensorops import _ordered
from tensorops._astype import astype
from tensorops._borrowed import Borrowed
from tensorops._builder import TensorBuilder, builder_on
from tensorops._core import (
    RULES,
    Handle,
    as_array,
    as_source,
    assign,
    call_method,
    call_op,
    checked_dtype,
    class_of_results,
    from_python,
    functions,
    is_python_data,
)
from tensorops._numpy.table import TENSOR_RULES

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from numpy.typing import DTypeLike

    from tensorops._types import Array, Operand


def _reduction(name: str) -> Callable[..., Tensor]:
    op = getattr(functions, name)

    def method(self: Tensor, axis: Any = None, *args: Any, **kwargs: Any) -> Any:
        if not args and not kwargs:
            return op(self, axis)
        if len(args) == 1 and isinstance(args[0], bool):
            kwargs["keepdims"], args = args[0], ()
        if hasattr(np.ndarray, name):
            return call_method(self, name, axis, *args, **kwargs)
        return getattr(np, name, op)(self, axis, *args, **kwargs)

    method.__name__, method.__qualname__, method.__doc__ = name, f"Tensor.{name}", op.__doc__
    return method


@class_of_results
class Tensor(functions.Operators, functions.Methods, Borrowed):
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
        dtype = source.dtype if dtype is None else checked_dtype(dtype)
        if copy is False and (copied or dtype != source.dtype):
            raise ValueError(f"Tensor: copy=False, but this data needs a copy to be {dtype}")
        if dtype != source.dtype or (copy and not copied):
            source = astype(source if isinstance(source, Tensor) else Tensor(source), dtype)
        self._share(source)

    def numpy(self) -> Array:
        """The ndarray that holds the elements, with no copy."""
        return self._expose()

    def to_builder(self, *, copy: bool = True) -> TensorBuilder:
        """A builder with this content.

        Parameters
        ----------
        copy : bool, optional
            False shares the storage, which must be writable and C-contiguous.
        """
        return builder_on(self._values() if copy else self._expose(), copy)

    def broadcast_to(self, shape: int | Sequence[int]) -> Tensor:
        """A read-only view that repeats the elements to fill the shape."""
        return self._view(np.broadcast_to, shape)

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

    def conj(self, *, out: Tensor | Array | None = None, dtype: DTypeLike | None = None) -> Any:
        """The complex conjugate. As with an ndarray, a real Tensor is its own."""
        is_own = out is None and dtype is None and self.dtype.kind != "c"
        return self if is_own else functions.conj(self, out=out, dtype=dtype)

    def round(self, decimals: int = 0, out: Any = None, **kwargs: Any) -> Any:
        """The nearest number with so many decimals, as `tensorops.round`."""
        return functions.round(self, decimals, out=out, **kwargs)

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
    prod = _reduction("prod")
    var = _reduction("var")
    std = _reduction("std")
    argmin = _reduction("argmin")
    argmax = _reduction("argmax")
    nansum = _reduction("nansum")
    nanmean = _reduction("nanmean")
    nanmin = _reduction("nanmin")
    nanmax = _reduction("nanmax")
    nanvar = _reduction("nanvar")
    nanstd = _reduction("nanstd")
    logsumexp = _reduction("logsumexp")
    cummin = _ordered.cummin
    cummax = _ordered.cummax
    median = _ordered.median
    nanmedian = _ordered.nanmedian
    quantile = _ordered.quantile
    nanquantile = _ordered.nanquantile

    def __copy__(self) -> Tensor:
        return self.copy("K")

    def __deepcopy__(self, memo: Any) -> Tensor:
        return self.copy("K")

    def __reduce__(self) -> tuple[Any, ...]:
        return Tensor, (self._values(),)


RULES.update(TENSOR_RULES)
