"""``profile``: where the time of fused calls goes, line by line."""

from __future__ import annotations

import collections
import contextlib
import html
import sys
import threading
import time
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tensorops._core import Cause, Watcher, hooks
from tensorops._fusing.callbacks import is_users_function
from tensorops._fusing.routines import REWRITING, is_users
from tensorops._fusing.stops import Line, describe, hindrance, name_of, running_line

if TYPE_CHECKING:
    from collections.abc import Iterator

_MOST_LINES = 8
_LEAST_SHARE = 0.01
_LEAST_SECONDS = 50e-6  # any less would show as 0.0 ms
_LEAST_PART = 0.2  # of a line that tensorops ran most of, for the rest to be explained
_WIDTH = 100
_NAMED = {np.ufunc, type(np.sum), type(np.ndarray.sum), str}  # culprits that keep no data alive


class _Runner(NamedTuple):
    """What ran, and for anything but tensorops, why and what to change."""

    name: str
    cause: str = ""
    advice: str = ""

    @property
    def note(self) -> str:
        return "; ".join(filter(None, (self.cause, self.advice)))


_ENGINE = _Runner("tensorops")
_PYTHON = _Runner("Python", "Python's own work")
_IMPORT = _Runner("Python", "an import, which is paid for only once")
_REWRITER = _Runner("Python", "fuse compiled functions again, which it does only once")


def _runner(cause: Cause, culprit: Any, values: tuple[Any, ...]) -> _Runner:
    if cause == Cause.RAN_UNSEEN_CODE and callable(culprit):
        cause = Cause.COMPUTED_ELSEWHERE
    words = describe(cause, culprit, values)
    if cause == Cause.WENT_COLD:
        return _Runner("Python", words)
    if cause == Cause.ON_THE_MACHINE:
        return _Runner(_ENGINE.name, words)
    if cause == Cause.NOT_REWRITTEN:
        return _Runner("Python", words, "move its array maths into a function that can be fused")
    callback = next(filter(is_users_function, values), None)
    if callback is not None:
        name = name_of(getattr(callback, "func", callback))
        return _Runner(
            "other", f"{name_of(culprit)} called {name}, which ran plain", f"put @to.fuse on {name}"
        )
    if is_users_function(culprit):
        return _Runner(
            "Python", f"{name_of(culprit)} ran as plain Python", "it does no large array maths"
        )
    if cause == Cause.COMPUTED_ELSEWHERE:
        name = "NumPy" if words.endswith("in NumPy") else "other"
        return _Runner(name, words, "call it less often, or on less data")
    if culprit is None and running_line().text.startswith(("import ", "from ")):
        return _IMPORT
    return _Runner("other", words) if cause == Cause.RAN_UNSEEN_CODE else _PYTHON


class _Clock(Watcher):
    """Times one fused call, but for the fused calls that plain code makes inside it."""

    def __init__(self, report: Report) -> None:
        self._report, self._recorded = report, dict[Line, int]()
        self._outer = report._running.__dict__.get("clock")
        report._running.clock = self
        if self._outer is not None:
            self._outer._charge()
        self._begin(_PYTHON)

    def _line(self) -> Line:
        """A library's time goes to the line that called it, which the user can change."""
        frame = sys._getframe(2)
        while frame.f_globals is globals() and frame.f_back:
            frame = frame.f_back
        place = frame.f_code.co_filename, frame.f_lineno
        if known := self._report._lines.get(place):
            return known
        line = running_line(True)
        if line == place and is_users(line.path):
            self._report._lines[place] = line
        return line

    def _charge(self) -> None:
        """The time since the last event. Python's own goes to the line that it led up to."""
        seconds = time.perf_counter() - self._since
        if self._runner is None:
            return
        rewriting = min(REWRITING.seconds - self._rewriting, seconds)
        shares = self._shares or {self._line(): 1}
        each = (seconds - rewriting) / sum(shares.values())
        with self._report._lock:
            for line, count in shares.items():
                self._report._seconds[line, self._runner] += each * count
            if rewriting:
                self._report._seconds[None, _REWRITER] += rewriting

    def _begin(self, runner: _Runner | None, shares: dict[Line, int] | None = None) -> None:
        self._runner, self._shares = runner, shares
        self._since, self._rewriting = time.perf_counter(), REWRITING.seconds

    def defer(self) -> None:
        line = self._line()
        self._recorded[line] = self._recorded.get(line, 0) + 1

    def compute(self) -> None:
        self._charge()
        self._begin(_ENGINE, self._recorded)
        self._recorded = {}

    def stop(self, cause: Cause, culprit: Any, values: tuple[Any, ...]) -> None:
        if self._runner is _PYTHON or cause != Cause.COMPUTED_ELSEWHERE or not self._is_refused:
            self._charge()
            line = self._line()
            self._begin(self._report._runner_at(line, cause, culprit, values), {line: 1})
        self._is_refused = cause == Cause.NOT_REWRITTEN

    _is_refused = False

    def hindered(self, program: Any, step: Any) -> None:
        if self._runner is not None:
            self._runner = self._runner._replace(advice=hindrance(program, step))

    def resume(self) -> None:
        self._charge()
        self._begin(_PYTHON)

    def finish(self) -> None:
        self._charge()
        self._begin(None)
        self._report._running.clock = self._outer
        if self._outer is not None:
            self._outer._begin(self._outer._runner, self._outer._shares)


class _Row(NamedTuple):
    line: Line | None  # None for the rewriter's time
    seconds: float
    runner: _Runner  # that took most of them
    rest: _Runner  # the costliest other than tensorops, or tensorops if there is none to speak of

    @property
    def place(self) -> str:
        return str(self.line or "")

    @property
    def source(self) -> str:
        return self.line.text if self.line else "(first calls)"


def _row(line: Line | None, times: dict[_Runner, float]) -> _Row:
    seconds = sum(times.values())
    runner, *others = sorted(times, key=lambda each: -times[each])
    rest = runner
    if runner is _ENGINE and others and times[others[0]] >= _LEAST_PART * seconds > 0:
        rest = others[0]._replace(
            cause=f"{times[others[0]] / seconds:.0%} of it: {others[0].cause}"
        )
    return _Row(line, seconds, runner, rest)


def _duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"


def _cells(tag: str, contents: list[str]) -> str:
    style = "text-align: left; vertical-align: baseline; padding: 0.3em 0.5em"
    cells = (f'<{tag} style="{style}">{content}</{tag}>' for content in contents)
    return f"<tr>{''.join(cells)}</tr>"


_HTML_HEADER = _cells("th", ["time", "share", "", "ran in", "line", "source"])


def _html_row(row: _Row, share: float) -> str:
    colour = "#2a9d5c" if row.runner.name == _ENGINE.name else "#e0862c"
    bar = f'<div style="width: {100 * share:.0f}px; height: 0.8em; background: {colour}"></div>'
    source = f"<code>{html.escape(row.source)}</code>"
    source += f'<div style="opacity: 0.7">{html.escape(row.rest.note)}</div>'
    seconds, place = _duration(row.seconds).replace(" ", "&nbsp;"), html.escape(row.place)
    return _cells("td", [seconds, f"{share:.0%}", bar, row.runner.name, place, source])


def _text_row(seconds: str, share: str, runner: str, place: str, source: str) -> str:
    start = f"{seconds:>9} {share:>5}  {runner:9}  {place}  "
    room = max(_WIDTH - len(start), 20)
    return start + (source[: room - 3] + "..." if len(source) > room else source)


class Report:
    """What `profile` has seen. Print it, or show it in a notebook."""

    def __init__(self) -> None:
        self._seconds: dict[tuple[Line | None, _Runner], float] = collections.defaultdict(float)
        self._lock, self._running = threading.Lock(), threading.local()
        self._lines: dict[tuple[str, int], Line] = {}  # the user's own, which are asked at every op
        self._runners: dict[tuple[Line, Cause, Any], _Runner] = {}

    def _runner_at(self, line: Line, cause: Cause, culprit: Any, values: Any) -> _Runner:
        """Finding the words takes longer than all the rest of an event, so they are kept."""
        if type(culprit) not in _NAMED or any(map(callable, values)):
            return _runner(cause, culprit, values)
        key = line, cause, culprit
        if key not in self._runners:
            self._runners[key] = _runner(cause, culprit, values)
        return self._runners[key]

    def _summary(self) -> tuple[str, float, list[_Row]]:
        """The heading, the total, and the costliest lines."""
        with self._lock:
            entries = list(self._seconds.items())
        total = sum(seconds for _, seconds in entries)
        if not total:
            return (
                "No fused call ran. Put @to.fuse on a function, or use python -m tensorops.",
                0,
                [],
            )
        by_line: dict[Line | None, dict[_Runner, float]] = collections.defaultdict(dict)
        for (line, runner), seconds in entries:
            by_line[line][runner] = seconds
        rows = [_row(line, times) for line, times in by_line.items()]
        ours = sum(seconds for (_, runner), seconds in entries if runner.name == _ENGINE.name)
        heading = f"{_duration(total)} in fused calls, {ours / total:.0%} of it in tensorops"
        ranked = sorted(rows, key=lambda row: -row.seconds)[:_MOST_LINES]
        least = max(_LEAST_SHARE * total, _LEAST_SECONDS)
        return heading, total, [row for row in ranked if row.seconds >= least]

    def __repr__(self) -> str:
        heading, total, rows = self._summary()
        width = max((len(row.place) for row in rows), default=0)
        header = _text_row("time", "share", "ran in", "line".ljust(width), "source")
        lines, indent = [heading, header] if rows else [heading], " " * header.index("line")
        for row in rows:
            figures = _duration(row.seconds), f"{row.seconds / total:.0%}"
            lines.append(_text_row(*figures, row.runner.name, row.place.ljust(width), row.source))
            fits = len(indent + row.rest.note) <= _WIDTH
            notes = [row.rest.note] if fits else [row.rest.cause, row.rest.advice]
            lines += [indent + note for note in notes if note]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        heading, total, rows = self._summary()
        body = "".join(_html_row(row, row.seconds / total) for row in rows)
        # The classes keep a notebook from reading dollar signs as maths.
        table = f'<table class="tex2jax_ignore mathjax_ignore">{_HTML_HEADER}{body}</table>'
        return f"<p>{heading}</p>{table if rows else ''}"


@contextlib.contextmanager
def profile() -> Iterator[Report]:
    """Watch the fused calls that run inside a ``with`` block, on any thread.

    Yields
    ------
    object
        A report. Printed, or shown in a notebook, it gives the total time and the
        costliest source lines: for each, what ran it, and if that was not
        tensorops, why and what to change.
    """
    report, previous = Report(), hooks.new_watcher
    hooks.new_watcher = lambda: _Clock(report)
    try:
        yield report
    finally:
        hooks.new_watcher = previous
