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

from tensorops._arguments import array_of
from tensorops._core import (
    INTERCEPTORS,
    FusedBase,
    Recording,
    as_array,
    call_op,
    leaves,
    map_leaves,
    number_of,
    play,
    sketch_call,
)

if TYPE_CHECKING:
    from collections.abc import Callable

_UNKNOWN_LENGTH = 7  # any length that is not broadcast will do


def is_dask(value: object) -> bool:
    """Whether it is a Dask array; that needs no import."""
    return isinstance(value, getattr(sys.modules.get("dask.array"), "Array", ()))


def _task(recording: Recording, *chunks: Any) -> Any:
    results = FusedBase(functools.partial(play, recording), False, None)(*map(as_array, chunks))
    return tuple(results) if len(results) > 1 else results[0]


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
    given = {id(x): x if is_dask(x) else array_of(x) for x in leaves((args, kwargs))}
    inputs = {key: array for key, array in given.items() if array is not None}

    def body(stand_ins: list[Any]) -> Any:
        substitutes = dict(zip(inputs, stand_ins, strict=True))
        positional, named = map_leaves(lambda x: substitutes.get(id(x), x), (args, kwargs))
        return function(*positional, **named)

    blanks = [_blank(array) if is_dask(array) else array for array in inputs.values()]
    recording, result = sketch_call(body, blanks, refusal)
    outputs = leaves(result)
    if not outputs or min(map(number_of, outputs)) < 0:
        raise refusal
    recording.close(list(map(number_of, outputs)))
    constants = [
        recording.make_input(number)
        for number, value in enumerate(recording.values)
        if isinstance(value, np.ndarray) and value.ndim
    ]
    shape = np.broadcast_shapes(*(array.shape for array in blanks + constants))
    if any(output.shape != shape for output in outputs):
        raise TypeError(f"with Dask arrays, every result must have the operands' shape {shape}")
    metas = [np.empty((0,) * len(shape), output.dtype) for output in outputs]
    arrays = [x if is_dask(x) else da.from_array(x, -1) for x in [*inputs.values(), *constants]]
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


def _lazy_op(name: str, values: Any, options: tuple[Any, ...], out: Any, dtype: Any) -> Any:
    if out is not None:
        raise TypeError("Dask arrays are lazy, so they take no out= and no in-place form")
    return elementwise(lambda *values: call_op(name, values, options, None, dtype), values, {})


INTERCEPTORS.append(lambda value: _lazy_op if is_dask(value) else None)
