"""Ops and fused functions on Dask arrays, as one task for each chunk.

The function runs once, here, to make a recording. Tasks play that, so they
see closures and globals as they were at the call.
"""

from __future__ import annotations

import functools
import math
import operator
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from tensorops._core import (
    Recording,
    as_array,
    call_op,
    is_foreign,
    is_labelled,
    is_supported,
    leaves,
    map_leaves,
    number_of,
    play,
    record_call,
)
from tensorops._interop.labels import along_axes, has_axes, labelled_op

if TYPE_CHECKING:
    from collections.abc import Callable

_UNKNOWN_LENGTH = 7  # any length that is not broadcast will do


class _NotElementwise(BaseException):
    """Ends a recording before it has had any effect. No ``except Exception`` may catch it."""


def is_dask(value: object) -> bool:
    """Whether it is a Dask array; that needs no import."""
    return isinstance(value, getattr(sys.modules.get("dask.array"), "Array", ()))


def _task(recording: Recording, *chunks: Any) -> Any:
    """A chunk need not have the type that its array's meta says."""
    results = play(recording, *(c if np.ma.isMaskedArray(c) else as_array(c) for c in chunks))
    return tuple(results) if len(results) > 1 else results[0]


def _blank(array: Any) -> Any:
    """An ndarray of the Dask array's shape and dtype, which takes no memory."""
    if type(array._meta) is not np.ndarray or not is_supported(array.dtype):
        chunk = f"{type(array._meta).__name__} of {array.dtype}"
        raise TypeError(f"the chunks of a Dask array must be plain arrays of numbers, not {chunk}")
    shape = [_UNKNOWN_LENGTH if math.isnan(length) else length for length in array.shape]
    return np.broadcast_to(np.zeros((), array.dtype), shape)


def _elementwise(function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """The function over the chunks of its Dask arguments."""
    da: Any = sys.modules["dask.array"]
    inputs = {id(value): value for value in leaves((args, kwargs)) if is_dask(value)}

    def arrange(stand_ins: list[Any]) -> Any:
        substitutes = dict(zip(inputs, stand_ins, strict=True))
        return map_leaves(lambda value: substitutes.get(id(value), value), (args, kwargs))

    blanks = list(map(_blank, inputs.values()))
    recording = Recording(len(blanks), _NotElementwise(), is_sketch=True)
    result = record_call(recording, function, arrange, blanks)
    outputs = leaves(result)
    numbers = list(map(number_of, outputs))
    if not numbers or not recording.derived_from_arguments().issuperset(numbers):
        raise _NotElementwise
    recording.close(numbers)
    constants = [
        recording.make_input(number)
        for number, value in enumerate(recording.values)
        if isinstance(value, np.ndarray) and value.ndim
    ]
    shape = np.broadcast_shapes(*(array.shape for array in blanks + constants))
    if any(output._shape != shape for output in outputs):
        raise _NotElementwise
    metas = [np.empty((0,) * len(shape), output.dtype) for output in outputs]
    arrays = [*inputs.values(), *(da.from_array(constant, -1) for constant in constants)]
    axes = tuple(range(len(shape)))
    blocks = da.blockwise(
        functools.partial(_task, recording),
        axes,
        *(part for array in arrays for part in (array, axes[len(axes) - array.ndim :])),
        token="tensorops",
        meta=metas[0],
    )
    parts = (blocks.map_blocks(operator.getitem, i, meta=meta) for i, meta in enumerate(metas))
    return map_leaves(lambda _: next(parts) if len(metas) > 1 else blocks, result)


def on_chunks(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """A fused call's lazy result; NotImplemented unless it is elementwise on Dask arguments."""
    given = [*args, *kwargs.values()]
    given += [item for value in given if type(value) in (tuple, list) for item in value[:1]]
    given += [next(iter(value.values()), None) for value in given if type(value) is dict]
    try:
        return _elementwise(function, args, kwargs) if any(map(is_dask, given)) else NotImplemented
    except (Exception, _NotElementwise):
        return NotImplemented  # the function itself has the say, on the Dask arrays


def lazy_op(name: str, values: Any, options: tuple[Any, ...], out: Any, dtype: Any) -> Any:
    """What handles a call of an op that has a Dask operand."""
    if any(map(is_labelled, values)):
        return labelled_op(name, values, options, out, dtype)
    if out is not None:
        raise TypeError("Dask arrays are lazy, so they take no out= and no in-place form")
    if has_axes(name):
        result = along_axes(name, values, options)
        if result is NotImplemented:
            raise TypeError("Dask has no such reduction")
        return result
    is_taken = (type(None), int, float, complex)
    operands = tuple(v if is_dask(v) or type(v) in is_taken else _constant(v) for v in values)
    arguments = name, operands, options, None, None if dtype is None else np.dtype(dtype)
    try:
        return _elementwise(call_op, arguments, {})
    except _NotElementwise:
        raise TypeError("not defined for Dask arrays with these arguments") from None


def running_extreme(ufunc: np.ufunc, array: Any, axis: int | None) -> Any:
    """``ufunc.accumulate`` for `minimum` or `maximum`, which Dask lacks."""
    dtype = _blank(array).dtype
    ends: tuple[Any, Any] = (False, True) if dtype.kind == "b" else (-math.inf, math.inf)
    if dtype.kind in "iu":
        ends = np.iinfo(dtype).min, np.iinfo(dtype).max
    start = ends[ufunc is np.minimum]
    start = complex(start, start) if dtype.kind == "c" else start
    da: Any = sys.modules["dask.array"]
    return da.reductions.cumreduction(ufunc.accumulate, ufunc, start, array, axis, dtype)


def _constant(value: Any) -> Any:
    if is_foreign(value):
        raise TypeError(f"a {type(value).__name__} beside a Dask array would lose its meaning")
    return as_array(value)
