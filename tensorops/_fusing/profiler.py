"""``profile``: where the time of fused calls goes, line by line."""

from __future__ import annotations

import collections
import contextlib
import html
from typing import TYPE_CHECKING, NamedTuple

from tensorops._core import hooks
from tensorops._fusing.clock import COMPILER, ENGINE, Clock, Ledger, Runner

if TYPE_CHECKING:
    from collections.abc import Iterator

    from tensorops._fusing.stops import Line

_MOST_LINES = 8
_LEAST_SHARE = 0.01
_LEAST_SECONDS = 50e-6  # any less would show as 0.0 ms
_LEAST_PART = 0.2  # of a line that tensorops ran most of, for the rest to be explained
_WIDTH = 100


class _Row(NamedTuple):
    line: Line | None  # None for the rewriter's time
    seconds: float
    runner: Runner  # that took most of them
    rest: Runner  # the costliest other than tensorops, or tensorops if there is none to speak of

    @property
    def place(self) -> str:
        return str(self.line or "")

    @property
    def note(self) -> str:
        return "; ".join(filter(None, (self.rest.cause, self.rest.advice)))

    @property
    def source(self) -> str:
        return self.line.text if self.line else "(first calls)"


def _row(line: Line | None, times: dict[Runner, float]) -> _Row:
    seconds = sum(times.values())
    runner, *others = sorted(times, key=lambda each: -times[each])
    rest = runner
    others = [each for each in others if each.name != ENGINE.name]
    if runner.name == ENGINE.name and others and times[others[0]] >= _LEAST_PART * seconds > 0:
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
    colour = "#2a9d5c" if row.runner.name == ENGINE.name else "#e0862c"
    bar = f'<div style="width: {100 * share:.0f}px; height: 0.8em; background: {colour}"></div>'
    source = f"<code>{html.escape(row.source)}</code>"
    source += f'<div style="opacity: 0.7">{html.escape(row.note)}</div>'
    seconds, place = _duration(row.seconds).replace(" ", "&nbsp;"), html.escape(row.place)
    return _cells("td", [seconds, f"{share:.0%}", bar, row.runner.name, place, source])


def _text_row(seconds: str, share: str, runner: str, place: str, source: str) -> str:
    start = f"{seconds:>9} {share:>5}  {runner:9}  {place}  "
    room = max(_WIDTH - len(start), 20)
    return start + (source[: room - 3] + "..." if len(source) > room else source)


class Report:
    """What `profile` has seen. Print it, or show it in a notebook."""

    def __init__(self) -> None:
        self._ledger = Ledger()

    def _summary(self) -> tuple[str, float, list[_Row]]:
        """The heading, the total, and the costliest lines."""
        with self._ledger.lock:
            entries = list(self._ledger.seconds.items())
        total = sum(seconds for _, seconds in entries)
        if not total:
            return (
                "No fused call ran. Put @to.fuse on a function, or use python -m tensorops.",
                0,
                [],
            )
        by_line: dict[Line | None, dict[Runner, float]] = collections.defaultdict(dict)
        for (line, runner), seconds in entries:
            by_line[line][runner] = seconds
        rows = [_row(line, times) for line, times in by_line.items()]
        ours, overhead = (
            sum(seconds for (_, runner), seconds in entries if runner.name == each.name)
            for each in (ENGINE, COMPILER)
        )
        heading = f"{_duration(total)} in fused calls, {ours / total:.0%} of it in tensorops"
        heading += f" and {overhead / total:.0%} in its overhead" * (
            overhead >= _LEAST_SHARE * total
        )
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
            fits = len(indent + row.note) <= _WIDTH
            notes = [row.note] if fits else [row.rest.cause, row.rest.advice]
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
    report, previous = Report(), (hooks.new_watcher, hooks.report_times)
    hooks.new_watcher, hooks.report_times = (
        lambda: Clock(report._ledger),
        report._ledger.report_times,
    )
    try:
        yield report
    finally:
        hooks.new_watcher, hooks.report_times = previous
