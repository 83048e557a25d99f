"""Ops and fused functions on Dask arrays, as one task for each chunk."""

from __future__ import annotations

import functools
import math
import operator
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from tensorops._builder import TensorBuilder
from tensorops._call import Call, is_array
from tensorops._core import INTERCEPTORS, Handle, Trace, as_array, call_op
from tensorops._tree import leaves, map_leaves

if TYPE_CHECKING:
    from collections.abc import Callable

    Function = Callable[..., Any]
    Shape = tuple[int, ...]

_UNKNOWN_LENGTH = 7  # any length that is not broadcast will do


class _Chunk:
    """Marks an argument's place, until a task puts a chunk there."""


def is_dask(value: object) -> bool:
    """Whether it is a Dask array; that needs no import."""
    return isinstance(value, getattr(sys.modules.get("dask.array"), "Array", ()))


def _filled(tree: Any, chunks: Any) -> Any:
    remaining = iter(chunks)
    return map_leaves(lambda leaf: next(remaining) if isinstance(leaf, _Chunk) else leaf, tree)


def _task(function: Function, arguments: Any, *chunks: Any) -> Any:
    args, kwargs = _filled(arguments, map(np.asarray, chunks))
    results = leaves(function(*args, **kwargs))
    return results[0] if len(results) == 1 else tuple(results)


def _probe(body: Function, arguments: Any, arrays: list[Any]) -> tuple[Any, list[Any], set[Shape]]:
    """Only record a call, to learn the result's form and dtypes and the constants' shapes."""
    refusal = TypeError(
        "with Dask arrays, a function must be elementwise: it may not reduce, take views, read "
        "shapes or values, or write in place. Reduce and slice with Dask's own methods"
    )
    shapes = [[_UNKNOWN_LENGTH if math.isnan(n) else n for n in a.shape] for a in arrays]
    blanks = [
        np.broadcast_to(np.zeros((), a.dtype), shape)
        for a, shape in zip(arrays, shapes, strict=True)
    ]
    trace = Trace(refusal=refusal)
    try:
        args, kwargs = Call(trace).enter(_filled(arguments, map(as_array, blanks)))
        result = body(*args, **kwargs)
        outputs = leaves(result)
        full = np.broadcast_shapes(*shapes, *trace.captured)
        if not trace.repeatable or not all(
            isinstance(output, Handle) and not output._is_reduction for output in outputs
        ):
            raise refusal
        if any(output.shape != full for output in outputs):
            raise TypeError(f"with Dask arrays, every result must have the operands' shape {full}")
        return map_leaves(lambda _: _Chunk(), result), [o.dtype for o in outputs], trace.captured
    finally:
        trace.abandon()


def _aligned(array: Any, fixed: Shape) -> Any:
    """A constant is not cut into chunks, so the axes that it runs along stay whole."""
    whole = {
        array.ndim + axis: -1 for axis in range(-min(len(fixed), array.ndim), 0) if fixed[axis] > 1
    }
    return array.rechunk(whole) if whole else array


def elementwise(function: Function, body: Function, args: Any, kwargs: Any) -> Any:
    """The function over the chunks of its array arguments; `body` is what it records."""
    da: Any = sys.modules["dask.array"]
    arrays = [
        leaf if is_dask(leaf) else da.from_array(as_array(leaf), chunks=-1)
        for leaf in leaves((args, kwargs))
        if is_array(leaf)
    ]
    arguments = map_leaves(lambda leaf: _Chunk() if is_array(leaf) else leaf, (args, kwargs))
    form, dtypes, constants = _probe(body, arguments, arrays)
    fixed = np.broadcast_shapes(*constants)
    ndim = max(len(fixed), *(array.ndim for array in arrays))
    # An operand that the task ignores gives the result the axes that only constants have.
    operands = [_aligned(array, fixed) for array in arrays]
    if constants:
        operands.append(da.from_array(np.broadcast_to(False, fixed), chunks=-1))
    axes = tuple(range(ndim))
    blocks = da.blockwise(
        functools.partial(_task, function, arguments),
        axes,
        *(part for array in operands for part in (array, axes[ndim - array.ndim :])),
        token=getattr(function, "__name__", "tensorops"),
        meta=np.empty((0,) * ndim, dtypes[0]),
    )
    if len(dtypes) == 1:
        return _filled(form, [blocks])
    metas = [np.empty((0,) * ndim, dtype) for dtype in dtypes]
    return _filled(
        form, [blocks.map_blocks(operator.getitem, i, meta=m) for i, m in enumerate(metas)]
    )


def _run_op(name: str, options: tuple[Any, ...], dtype: Any, *values: Any) -> Any:
    return call_op(name, values, options, None, dtype)


def _lazy_op(name: str, values: Any, options: tuple[Any, ...], out: Any, dtype: Any) -> Any:
    if out is not None:
        raise TypeError("Dask arrays are lazy, so they take no out= and no in-place form")
    values = [as_array(v) if isinstance(v, list | tuple | TensorBuilder) else v for v in values]
    op = functools.partial(_run_op, name, options, dtype)
    return elementwise(op, op, values, {})


INTERCEPTORS.append(lambda value: _lazy_op if is_dask(value) else None)
