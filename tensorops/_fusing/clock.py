"""Divide the time of a fused call among its lines, and among what ran them."""

from __future__ import annotations

import collections
import sys
import threading
import time
from typing import Any, NamedTuple

import numpy as np

from tensorops._core import Cause, Watcher
from tensorops._fusing.callbacks import is_users_function
from tensorops._fusing.overhead import COMPILING
from tensorops._fusing.routines import is_users
from tensorops._fusing.stops import Line, arrays_in, describe, name_of, running_line, source_of_step

_NAMED = {np.ufunc, type(np.sum), type(np.ndarray.sum), str}  # culprits that keep no data alive
_LONGEST_NOTING = 200e-6  # seconds
_LARGE = 10_000  # elements, without which a callback is not sure to gain


class Runner(NamedTuple):
    """What ran, and for anything but tensorops, why and what to change."""

    name: str
    cause: str = ""
    advice: str = ""


ENGINE = Runner("tensorops")
NOTING = Runner("overhead", "tensorops noted ops down, which takes as long for any size of array")
COMPILER = Runner("overhead", "tensorops compiled code again, which it does only once")
_MACHINE = Runner(ENGINE.name, "it ran on the loop machine")
_PYTHON = Runner("Python", "Python's own work, or NumPy's making or freeing of arrays")
_IMPORT = Runner("Python", "an import, which is paid for only once")


def _runner(cause: Cause, culprit: Any, values: tuple[Any, ...]) -> Runner:
    if cause == Cause.ON_THE_MACHINE:
        return _MACHINE
    if cause == Cause.RAN_UNSEEN_CODE and callable(culprit):
        cause = Cause.COMPUTED_ELSEWHERE
    words = describe(cause, culprit, values)
    if cause in (Cause.WENT_COLD, Cause.NOT_REWRITTEN):
        return Runner("Python", words)
    callback = next(filter(is_users_function, values), None)
    if callback is not None:
        name = name_of(getattr(callback, "func", callback))
        would_gain = any(array.size >= _LARGE for array in arrays_in(values))
        words = f"{name_of(culprit)} called {name}, which ran plain"
        return Runner("other", words, f"put @to.fuse on {name}" * would_gain)
    if is_users_function(culprit):
        return Runner("Python", f"{name_of(culprit)} ran as plain Python, which was no slower")
    if cause == Cause.COMPUTED_ELSEWHERE:
        return Runner("NumPy" if words.endswith("in NumPy") else "other", words)
    if culprit is None and running_line().text.startswith(("import ", "from ")):
        return _IMPORT
    return Runner("other", words) if cause == Cause.RAN_UNSEEN_CODE else _PYTHON


class Ledger:
    """The seconds of each line and runner, from any thread. Compiling has None for a line."""

    def __init__(self) -> None:
        self.seconds: dict[tuple[Line | None, Runner], float] = collections.defaultdict(float)
        self.lock, self.running = threading.Lock(), threading.local()
        # Finding these takes longer than all the rest of an event, so they are kept.
        self.lines: dict[tuple[str, int], Line] = {}
        self._runners: dict[tuple[Line, Cause, Any], Runner] = {}
        self._steps: dict[tuple[Any, int], tuple[Line | None, Runner]] = {}

    def add(self, line: Line | None, runner: Runner, seconds: float) -> None:
        with self.lock:
            self.seconds[line, runner] += seconds

    def runner_at(self, line: Line, cause: Cause, culprit: Any, values: Any) -> Runner:
        if type(culprit) not in _NAMED or any(map(callable, values)):
            return _runner(cause, culprit, values)
        key = line, cause, culprit
        if key not in self._runners:
            self._runners[key] = _runner(cause, culprit, values)
        return self._runners[key]

    def step_at(self, program: Any, index: int) -> tuple[Line | None, Runner]:
        """Of the loop machine: its line if that is the user's, and what Python's running it is."""
        if (program, index) not in self._steps:
            line, text = source_of_step(program, program.steps[index])
            name = "NumPy" if text.startswith(("np.", "numpy.")) else "other"
            runner = Runner(name, f"the loop machine left {text} to Python")
            self._steps[program, index] = line if is_users(line.path) else None, runner
        return self._steps[program, index]

    def report_times(self, times: list[tuple[Any, int, float, float]]) -> None:
        """At the end of a run of the loop machine."""
        if clock := getattr(self.running, "clock", None):
            clock.share_run(times)


class Clock(Watcher):
    """Times one fused call, but for the fused calls that plain code makes inside it."""

    _is_refused = False

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._noted = ledger, collections.Counter[Line]()
        self._outer, ledger.running.clock = getattr(ledger.running, "clock", None), self
        self._unshared = 0.0  # of a run of the machine, which says at its end whose they are
        if self._outer is not None:
            self._outer._charge()
        self._begin(_PYTHON)

    def _line(self) -> Line:
        """A library's time goes to the line that called it, which the user can change."""
        frame = sys._getframe(2)
        while frame.f_globals is globals() and frame.f_back:
            frame = frame.f_back
        place = frame.f_code.co_filename, frame.f_lineno
        if known := self._ledger.lines.get(place):
            return known
        line = running_line(True)
        if line == place and is_users(line.path):
            self._ledger.lines[place] = line
        return line

    def _charge(self, own: Runner = _PYTHON) -> None:
        """The time since the last event. Rewritten code's goes to the line that it led up to."""
        seconds = time.perf_counter() - self._since
        compiling = min(COMPILING.seconds - self._compiling, seconds)
        if compiling:
            self._ledger.add(None, COMPILER, compiling)
        if self._runner is _MACHINE:
            self._unshared += seconds - compiling
            return
        if own is NOTING and seconds - compiling > _LONGEST_NOTING:  # so NumPy has copied an array
            own = _PYTHON
        shares = self._shares or {self._line(): 1}
        each = (seconds - compiling) / sum(shares.values())
        for line, count in shares.items():
            self._ledger.add(line, own if self._runner is _PYTHON else self._runner, each * count)

    def _begin(self, runner: Runner, shares: dict[Line, int] | None = None) -> None:
        if self._unshared and runner is not _MACHINE:
            self._ledger.add(self._line(), _MACHINE, self._unshared)
            self._unshared = 0
        self._runner, self._shares = runner, shares
        self._since, self._compiling = time.perf_counter(), COMPILING.seconds

    def share_run(self, times: list[tuple[Any, int, float, float]]) -> None:
        """Python's steps may include fused calls, which have had their time already."""
        self._charge()
        own, handed = (sum(entry[column] for entry in times) for column in (2, 3))
        scale = min(max(self._unshared - own, 0) / handed, 1) if handed else 0
        own_scale = (self._unshared - handed * scale) / own if own else 0
        seconds: dict[tuple[Line, Runner], float] = collections.defaultdict(float)
        here = self._line()
        for program, index, machines, pythons in times:
            line, runner = self._ledger.step_at(program, index)
            seconds[line or here, _MACHINE] += machines * own_scale
            seconds[line or here, runner] += pythons * scale
        for (line, runner), spent in seconds.items():
            self._ledger.add(line, runner, spent)
        self._unshared = max(self._unshared - sum(seconds.values()), 0)
        self._begin(self._runner, self._shares)

    def defer(self) -> None:
        self._charge(NOTING)
        self._noted[self._line()] += 1
        self._begin(_PYTHON)

    def compute(self) -> None:
        self._charge(NOTING)
        noted, self._noted = self._noted, collections.Counter()
        self._begin(ENGINE, noted)

    def computed(self) -> None:
        self._charge(ENGINE)
        self._begin(_PYTHON)

    def stop(self, cause: Cause, culprit: Any, values: tuple[Any, ...]) -> None:
        if self._runner is _PYTHON or cause != Cause.COMPUTED_ELSEWHERE or not self._is_refused:
            self._charge()
            line = self._line()
            self._begin(self._ledger.runner_at(line, cause, culprit, values), {line: 1})
        self._is_refused = cause == Cause.NOT_REWRITTEN

    def resume(self) -> None:
        self._charge()
        self._begin(_PYTHON)

    def finish(self) -> None:
        self.resume()
        self._ledger.running.clock = self._outer
        if self._outer is not None:
            self._outer._begin(self._outer._runner, self._outer._shares)
