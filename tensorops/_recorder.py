"""Make a batch item's call, and keep its recording if that can serve other items."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from tensorops._call import Call
from tensorops._core import Backlog, Handle, Recording, Trace, signature, wrap
from tensorops._tree import leaves, map_leaves

if TYPE_CHECKING:
    from collections.abc import Callable

    from tensorops._fuse import Fused
    from tensorops._types import Array

    Row = tuple[Any, ...]
    Finish = Callable[[Row, list[Any]], Any]

_MOST_RECORDINGS = 64
_IMMUTABLE = (int, float, str, type(None), np.generic)


def call_and_record(fused: Fused, row: Row, backlog: Backlog) -> Any:
    """``fused(*row)``."""
    arrays: list[Array] = []
    key, recordings = signature(row, arrays), backlog.recordings
    if key is None or recordings.get(key, True) is None:
        return fused(*row)
    call = Call(Trace(logging=True))
    result = call.run(fused.__wrapped__, row, {})
    if len(recordings) == _MOST_RECORDINGS:
        recordings.clear()
    recordings[key] = entry = _recording(call, row, result)
    if entry is not None and entry[0].overwrites_constants(arrays):
        recordings.clear()
    return call.leave(result)


def _recording(call: Call, row: Row, result: Any) -> tuple[Recording, Finish] | None:
    outputs = [leaf for leaf in leaves(result) if not isinstance(leaf, _IMMUTABLE)]
    if not call.trace.repeatable or not all(isinstance(output, Handle) for output in outputs):
        return None
    entered = [call.enter(value) for value in row]
    recording = Recording([v._storage() for v in entered if isinstance(v, Handle)], call.trace)
    positions = {id(value): position for position, value in enumerate(entered)}

    def finisher(leaf: Any) -> Finish:
        if not isinstance(leaf, Handle):
            return lambda row, values: leaf
        number, position = recording.number_of(leaf._storage()), positions.get(id(leaf))
        if position is not None or call.gives_tensors or not leaf.ndim:
            return functools.partial(_finish, number, position, call.gives_tensors)
        return lambda row, values: values[number]

    try:
        form = map_leaves(finisher, result)
    except KeyError:
        return None  # a Tensor that no job made would be shared by all the items
    if callable(form):
        return recording, form
    return recording, lambda row, values: map_leaves(lambda finish: finish(row, values), form)


def _finish(number: int, position: int | None, as_tensor: bool, row: Row, values: list[Any]) -> Any:
    value = values[number] if position is None else row[position]
    if not as_tensor:
        return value if value.ndim else value[()]
    if isinstance(value, Handle):
        return value
    return wrap(value)._adopt(value, value.ndim == 0 and position is None)
