"""Calls of one function, recorded once and run many at a time."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tensorops import _core
from tensorops._call import Call
from tensorops._core import Handle, Job, Recording, Trace
from tensorops._tree import leaves, map_leaves

if TYPE_CHECKING:
    from tensorops._fuse import Fused

# Costs are the engine's estimates, in nanoseconds.
_COST_TO_SPLIT = 100_000
_COST_OF_A_FULL_QUEUE = 1_000_000
_MOST_RECORDINGS = 64
_IMMUTABLE = (int, float, str, type(None), np.generic)


class _Template(NamedTuple):
    recording: Recording
    form: Any  # the result, with a _Slot for each array
    gives_tensors: bool


class _Slot:
    """Where a result is: among the arguments, or else among a recording's values."""

    def __init__(self, number: int, position: int | None) -> None:
        self.number, self.position = number, position


class Queue:
    """Holds calls that a recording suits, until `drain`."""

    def __init__(self, fused: Fused) -> None:
        self._fused = fused
        self._templates: dict[Any, _Template | None] = {}
        self._items: list[tuple[_Template, Any, list[Any], list[Job], float, list[Any]]] = []
        self._cost = 0.0

    def is_full(self, most_items: int) -> bool:
        """Whether it is time to drain."""
        return len(self._items) >= most_items or self._cost >= _COST_OF_A_FULL_QUEUE

    def offer(self, row: tuple[Any, ...]) -> bool:
        """Queue the call, or return False if it must be made by `call`."""
        key, arrays = _core.signature(row)
        template = self._templates.get(key)
        if template is None:
            return False
        try:
            jobs, cost, values = template.recording.plan(arrays)
        except (ValueError, MemoryError):
            return False  # the call itself will say what is wrong, if anything is
        self._items.append((template, row, arrays, jobs, cost, values))
        self._cost += cost
        return True

    def drain(self) -> list[Any]:
        """Run the queued calls and return their results."""
        items, self._items, self._cost = self._items, [], 0.0
        if any(item[0].recording.written for item in items) and _core.interfere(
            [
                (index, array, number in template.recording.written)
                for index, (template, _, arrays, *_) in enumerate(items)
                for number, array in enumerate(arrays)
            ]
        ):
            _core.run_in_order([job for item in items for job in item[3]])
        else:
            _core.run_side_by_side([item[3] for item in items if item[4] < _COST_TO_SPLIT])
            _core.run_in_order([job for item in items if item[4] >= _COST_TO_SPLIT for job in item[3]])
        return [_result(template, row, values) for template, row, _, _, _, values in items]

    def call(self, row: tuple[Any, ...]) -> Any:
        """Make the call now, and keep its recording if that can serve others."""
        key, _ = _core.signature(row)
        if key is None or self._templates.get(key, True) is None:
            return self._fused(*row)
        call = Call(Trace(logging=True))
        result = call.run(self._fused.__wrapped__, row, {})
        if len(self._templates) == _MOST_RECORDINGS:
            self._templates.clear()
        self._templates[key] = _template(call, row, result)
        return call.leave(result)


def _template(call: Call, row: tuple[Any, ...], result: Any) -> _Template | None:
    outputs = [leaf for leaf in leaves(result) if not isinstance(leaf, _IMMUTABLE)]
    if not call.trace.repeatable or not all(isinstance(output, Handle) for output in outputs):
        return None
    entered = [call.enter(value) for value in row]
    arguments = [value._storage() for value in entered if isinstance(value, Handle)]
    recording = Recording(arguments, call.trace.log)
    positions = {id(value): position for position, value in enumerate(entered)}

    def slot(leaf: Any) -> Any:
        if not isinstance(leaf, Handle):
            return leaf
        return _Slot(recording.number_of(leaf._storage()), positions.get(id(leaf)))

    # A Tensor that no job made, such as a constant, would be shared by all the items.
    with contextlib.suppress(KeyError):
        return _Template(recording, map_leaves(slot, result), call.gives_tensors)
    return None


def _result(template: _Template, row: tuple[Any, ...], values: list[Any]) -> Any:
    def filled(slot: Any) -> Any:
        if not isinstance(slot, _Slot):
            return slot
        value = values[slot.number] if slot.position is None else row[slot.position]
        if not template.gives_tensors:
            return value if value.ndim else value[()]
        if isinstance(value, Handle):
            return value
        return _core.wrap(value)._adopt(value, value.ndim == 0 and slot.position is None)

    return map_leaves(filled, template.form)
