"""``explain``: the passes of a call, and the places where fusion stopped."""

import builtins
import collections
import contextlib
import dataclasses
import re
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorops._core import Cause, Recording, Watcher, call_watched, map_leaves, record_call
from tensorops._fusing.copies import expendable
from tensorops._fusing.stops import Line, arrays_in, describe, hindrance, hint_for, running_line

_MOST_LINES_IN_FULL = 40  # beyond which a pass takes one line
_MOST_ENTRIES = 50


def _counted(count: int, one: str, many: str) -> str:
    return f"{count} {one if count == 1 else many}"


@dataclasses.dataclass
class _Pass:
    shapes: str
    instructions: str
    lines: list[Line]  # whose work was run together, in this pass and perhaps in others
    count: int = 0
    has_other_shapes: bool = False

    def summary(self) -> str:
        ops = collections.Counter(re.findall(r"= (\w+)\(", self.instructions))
        numbers = sorted({line.number for line in self.lines if line.path == self.lines[-1].path})
        place = str(self.lines[-1]._replace(number=numbers[0]))
        place += f"-{numbers[-1]}" if len(numbers) > 1 else ""
        names = ", ".join([name for name, _ in ops.most_common(5)] + ["..."] * (len(ops) > 5))
        shapes = collections.Counter(re.findall(r"\(.*?\)", self.shapes.partition(" -> ")[2]))
        results = ", ".join(shape if n == 1 else f"{n} of {shape}" for shape, n in shapes.items())
        return f"{place}: {_counted(ops.total(), 'op', 'ops')} ({names}) -> {results}"


@dataclasses.dataclass
class _Stop:
    line: Line
    caller: Line
    cause: Cause
    words: str
    count: int = 0
    hindrance: str = ""


def _is_pythons_own(culprit: Any) -> bool:
    """Such as ``isinstance`` and ``list.append``, which take an array and do no maths on it."""
    return isinstance(culprit, types.BuiltinFunctionType) and (
        culprit.__self__ is builtins or type(culprit.__self__) in (list, dict, set)
    )


class _Journal(Watcher):
    """A loop's rounds make the same entries again, which are only counted."""

    defers_all = lists_jobs = discards_results = True

    def __init__(self) -> None:
        self.entries: dict[Any, _Pass | _Stop] = {}
        self.recorded: list[Line] = []
        self.computing: list[Line] = []
        self.has_just_computed = False
        self.refused: Any = None
        self.latest: Any = None  # of the stops

    def defer(self) -> None:
        self.recorded.append(running_line())
        self.has_just_computed = False

    def job(self, description: str) -> None:
        shapes, _, instructions = description.partition("\n")
        self.computing = self.recorded or self.computing or [running_line()]
        self.recorded, self.has_just_computed = [], True
        if self.entries and not re.search(r"\d", shapes):
            return  # a step from scalars to scalars is no trip through memory
        entry: Any = _Pass(shapes, instructions, self.computing)
        entry = self.entries.setdefault((self.computing[-1], instructions), entry)
        entry.count += 1
        entry.has_other_shapes |= shapes != entry.shapes

    def stop(self, cause: Cause, culprit: Any, values: tuple[Any, ...]) -> None:
        was_refused = self.refused is not None and culprit is self.refused
        self.refused = culprit if cause == Cause.NOT_REWRITTEN else None
        if was_refused:
            return  # this is the call that the last stop was about
        if cause == Cause.COMPUTED_ELSEWHERE and _is_pythons_own(culprit):
            cause = Cause.RAN_UNSEEN_CODE
        elif cause == Cause.COMPUTED_ELSEWHERE and not arrays_in(values):
            cause = Cause.READ_A_VALUE if values else Cause.RAN_UNSEEN_CODE
        if self.has_just_computed or cause in (
            Cause.COMPUTED_ELSEWHERE,
            Cause.NOT_REWRITTEN,
            Cause.WENT_COLD,
            Cause.ON_THE_MACHINE,
        ):
            entry = _Stop(
                running_line(), running_line(True), cause, describe(cause, culprit, values)
            )
            self.latest = self.entries.setdefault((entry.line, entry.words), entry)
            self.latest.count += 1
        self.has_just_computed = False

    def hindered(self, program: Any, step: Any) -> None:
        self.latest.hindrance = hindrance(program, step)

    def listing(self, in_full: bool) -> list[str]:
        lines, hints, passes = [], set(), 0
        for entry in list(self.entries.values())[:_MOST_ENTRIES]:
            times = f" ({entry.count} times)" if entry.count > 1 else ""
            if isinstance(entry, _Pass):
                passes += 1
                if entry.has_other_shapes:
                    times = f" ({entry.count} times, with other shapes too)"
                lines.append(
                    f"pass {passes}: {entry.shapes if in_full else entry.summary()}{times}"
                )
                lines += entry.instructions.splitlines() if in_full else []
                continue
            kind = "loop" if entry.cause == Cause.ON_THE_MACHINE else "stop"
            lines.append(f"{kind}: {entry.line}: {entry.words}{times}")
            if in_full and entry.line.text:
                caller = f"  (called from {entry.caller})" if entry.caller != entry.line else ""
                lines.append(f"  {entry.line.text}{caller}")
            lines += [f"  held back: {entry.hindrance}"] if entry.hindrance else []
            lines += [] if entry.cause in hints else [f"  hint: {hint_for(entry.cause)}"]
            hints.add(entry.cause)
        if len(self.entries) > _MOST_ENTRIES:
            more = len(self.entries) - _MOST_ENTRIES
            lines.append(f"and {more} more; to.profile() ranks the lines by their time")
        return lines if passes else [*lines, "no passes"]


class _NotShared(BaseException):
    """Ends a trial before it has had any effect."""


def _why_not_shared(function: Callable[..., Any], args: Any, kwargs: Any) -> list[str]:
    """The first line at which a batch would find that the body must run for each item."""
    arrays = {id(value): value for value in (*args, *kwargs.values()) if type(value) is np.ndarray}

    def arrange(stand_ins: list[Any]) -> Any:
        substitutes = dict(zip(arrays, stand_ins, strict=True))
        return map_leaves(lambda value: substitutes.get(id(value), value), (args, kwargs))

    try:
        with contextlib.suppress(Exception):
            record_call(Recording(len(arrays), _NotShared()), function, arrange, [*arrays.values()])
    except _NotShared as error:
        places, step = [], error.__traceback__
        while step is not None:
            if not str(step.tb_frame.f_globals.get("__name__")).startswith(("tensorops", "numpy")):
                places.append(Line(step.tb_frame.f_code.co_filename, step.tb_lineno))
            step = step.tb_next
        place = f": {places[-1]}" if places else ""
        return [
            f"batch{place}: to.batch.map would run the body for each item, "
            "as it reads a shape or a value, or has an effect"
        ]
    return []


def explain(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> str:
    """Make one call on copies, and list what happened."""
    journal = _Journal()
    with expendable((function, args, kwargs)) as call:
        call_watched(journal, *call)
    lines = journal.listing(in_full=True)
    if len(lines) > _MOST_LINES_IN_FULL:
        lines = journal.listing(in_full=False)
    if all(isinstance(entry, _Pass) for entry in journal.entries.values()) and journal.entries:
        with expendable((function, args, kwargs)) as call:
            lines += _why_not_shared(*call)  # a stop is cause enough
    return "\n".join(lines)
