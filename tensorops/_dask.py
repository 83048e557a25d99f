"""Ops and fused functions on Dask arrays, as one task for each chunk.

The function runs once, here, to list its ops. Tasks replay that list, so they
see closures and globals as they were at the call.
"""

from __future__ import annotations

import functools
import math
import operator
import sys
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tensorops._call import Call, array_of
from tensorops._core import INTERCEPTORS, Handle, Trace, as_array, call_op, wrap
from tensorops._tree import leaves, map_leaves

if TYPE_CHECKING:
    from collections.abc import Callable

_UNKNOWN_LENGTH = 7  # any length that is not broadcast will do


class _Name(NamedTuple):
    """Refers to one of a task's chunks or results."""

    number: int


def is_dask(value: object) -> bool:
    """Whether it is a Dask array; that needs no import."""
    return isinstance(value, getattr(sys.modules.get("dask.array"), "Array", ()))


def _replay(steps: list[Any], inputs: list[_Name], outputs: list[_Name], *chunks: Any) -> Any:
    values = dict(zip(inputs, chunks, strict=True))
    for name, operands, options, out, dtype, result in steps:
        operands = tuple(values[x] if isinstance(x, _Name) else x for x in operands)
        values[result] = call_op(name, operands, options, values.get(out), dtype)
    return tuple(values[name] for name in outputs)


def _task(body: Callable[..., Any], *chunks: Any) -> Any:
    call = Call(Trace())
    results = call.leave(call.run(body, [as_array(chunk) for chunk in chunks], {}))
    return results if len(results) > 1 else results[0]


def _blank(array: Any) -> Any:
    """An ndarray of the Dask array's shape and dtype, which takes no memory."""
    shape = [_UNKNOWN_LENGTH if math.isnan(length) else length for length in array.shape]
    return np.broadcast_to(np.zeros((), as_array(array._meta).dtype), shape)


def elementwise(function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """The function over the chunks of its array arguments."""
    da: Any = sys.modules["dask.array"]
    refusal = TypeError(
        "with Dask arrays, a function must be elementwise: it may not reduce, take views, read "
        "shapes or values, or write to an argument. Reduce and slice with Dask's own methods"
    )
    trace = Trace(refusal=refusal)
    inputs: list[tuple[Any, Any]] = []  # what the ops were given, and its data

    def stand_in(leaf: Any) -> Any:
        array = _blank(leaf) if is_dask(leaf) else array_of(leaf)
        if array is None:
            return leaf
        inputs.append((wrap(array, trace), leaf if is_dask(leaf) else array))
        return inputs[-1][0]

    try:
        args, kwargs = map_leaves(stand_in, (args, kwargs))
        result = function(*args, **kwargs)
        outputs = leaves(result)
        if not trace.repeatable or not all(
            isinstance(output, Handle) and output._is_traced and not output._is_reduction
            for output in outputs
        ):
            raise refusal
        inputs += [(x, x) for step in trace.tape for x in step[1] if isinstance(x, np.ndarray)]
        inputs = [(given, data) for given, data in inputs if given is not data or data.ndim]
        shape = np.broadcast_shapes(*(given.shape for given, _ in inputs))
        if any(output.shape != shape for output in outputs):
            raise TypeError(f"with Dask arrays, every result must have the operands' shape {shape}")
        metas = [np.empty((0,) * len(shape), output.dtype) for output in outputs]
    finally:
        trace.abandon()

    named = [given for given, _ in inputs] + [step[-1] for step in trace.tape]
    names = {id(value): _Name(number) for number, value in enumerate(named)}
    steps = [
        (op, [names.get(id(x), x) for x in xs], options, names.get(id(out)), dtype, names[id(made)])
        for op, xs, options, out, dtype, made in trace.tape
    ]
    ends = [[names[id(value)] for value in end] for end in (named[: len(inputs)], outputs)]
    arrays = [data if is_dask(data) else da.from_array(data, chunks=-1) for _, data in inputs]
    axes = tuple(range(len(shape)))
    blocks = da.blockwise(
        functools.partial(_task, functools.partial(_replay, steps, *ends)),
        axes,
        *(part for array in arrays for part in (array, axes[len(axes) - array.ndim :])),
        token="tensorops",
        meta=metas[0],
    )
    parts = (blocks.map_blocks(operator.getitem, i, meta=meta) for i, meta in enumerate(metas))
    return map_leaves(lambda _: next(parts) if len(metas) > 1 else blocks, result)


def _lazy_op(name: str, values: Any, options: tuple[Any, ...], out: Any, dtype: Any) -> Any:
    if out is not None:
        raise TypeError("Dask arrays are lazy, so they take no out= and no in-place form")
    return elementwise(lambda *values: call_op(name, values, options, None, dtype), values, {})


INTERCEPTORS.append(lambda value: _lazy_op if is_dask(value) else None)
