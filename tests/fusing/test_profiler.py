"""`profile` says which lines cost most, what ran them, and what to change.

The clock is one that only the tests' own waits, and passes, move on.
"""

import itertools
import operator
import re
import time
import types

import numpy as np
import pytest
from loop_oracle import forcing

import tensorops as to
from tensorops._core import hooks
from tensorops._fusing import clock as clocks
from tensorops._fusing import overhead, routines


class Clock:
    now = 0.0

    def wait(self, seconds, *args):
        self.now += seconds


@pytest.fixture
def wait(monkeypatch):
    """Gives a function that takes that long, and that `fuse` cannot see into."""
    clock, compute = Clock(), clocks.Clock.compute
    monkeypatch.setattr(clocks, "time", types.SimpleNamespace(perf_counter=lambda: clock.now))
    monkeypatch.setattr(overhead, "time", clocks.time)
    monkeypatch.setattr(clocks.Clock, "compute", lambda self: (compute(self), clock.wait(1)))
    return lambda seconds, *args: next(itertools.starmap(clock.wait, [(seconds, *args)]))


def rows(report):
    return re.findall(r"(?m)^ +([\d.]+) s +(\d+)%  (\w+) +test_profiler.py:\d+ +(.*)", str(report))


def test_the_costliest_lines_come_first(wait, rng):
    def body(x):
        y = x * 2 + 1  # <b>
        wait(7, y)
        wait(2)
        return y

    with to.profile() as report:
        to.fuse(body)(rng.random(100_000))
    assert str(report).startswith("10.00 s in fused calls, 10% of it in tensorops")
    assert [row[:3] for row in rows(report)] == [
        ("9.00", "90", "other"),
        ("1.00", "10", "tensorops"),
    ]
    assert rows(report)[1][3] == "y = x * 2 + 1  # <b>"
    assert "# &lt;b&gt;" in report._repr_html_() and "width: 90px" in report._repr_html_()


def test_the_rest_of_a_line_that_tensorops_ran_most_of_is_explained(wait, rng):
    later = itertools.starmap(wait, [(0.5,)])
    with to.profile() as report:
        to.fuse(lambda x: (x * 2, next(later)))(rng.random(100_000))
    assert [row[:3] for row in rows(report)] == [("1.50", "100", "tensorops")]
    assert "33% of it: next ran outside tensorops" in str(report)


@pytest.mark.parametrize("size", [3, 100_000])
def test_a_callback_is_named_and_the_decorator_advised_if_it_would_help(wait, size):
    def total(values, axis):
        return wait(1) or values

    x = np.ones(size)
    with to.profile() as report:
        to.fuse(lambda: operator.call(total, x, 0))()
    assert re.search(r"called .*total, which ran plain", str(report))
    assert ("put @to.fuse on" in str(report)) == (size > 3)


@pytest.mark.once
def test_a_loops_time_goes_to_the_line_inside_it_that_spent_it():
    def walk(x):
        total = 0.0
        for i in range(3000):
            total += x[i] * x[i]
            total += sleep(0.002 * (i % 100 == 99)) or 0
        return total

    def sleep(seconds):
        return seconds and time.sleep(seconds)

    to.fuse(walk)(np.ones(3000))
    with to.profile() as report, forcing():
        to.fuse(walk)(np.ones(3000))
    assert "the loop machine left time.sleep(seconds) to Python" in str(report)
    assert "total += x[i] * x[i]" in [line.text for line, _ in report._ledger.seconds if line]


@pytest.mark.once
def test_a_functions_first_call_on_the_machine_goes_to_its_own_lines():
    def decay(x):
        for _ in range(1000):
            x = x * 0.999
        return x

    with to.profile() as report, forcing():
        to.fuse(lambda: decay(3.0))()
    charged = [line.text for (line, _), spent in report._ledger.seconds.items() if line and spent]
    assert "x = x * 0.999" in charged


def test_draws_are_tensorops_s_if_they_are_made_in_bulk(wait, monkeypatch):
    monkeypatch.setattr(hooks, "in_bulk", lambda method, size: wait(3) or method(size))
    with to.profile() as report:
        to.fuse(lambda: np.random.RandomState(0).rand(5000))()
    assert rows(report)[0][1:3] == ("100", "tensorops")


def test_the_time_to_note_ops_down_is_overhead(wait, rng, monkeypatch):
    defer = clocks.Clock.defer
    monkeypatch.setattr(clocks.Clock, "defer", lambda self: (wait(1e-4), defer(self)))
    monkeypatch.setattr(clocks.Clock, "compute", lambda self: None)
    with to.profile() as report:
        to.fuse(lambda x: x * 2 + 1)(rng.random(100_000))
    assert "100% in its overhead" in str(report) and "noted ops down" in str(report)


def test_an_fft_is_no_python_loop():
    fused, x = to.fuse(lambda x: [np.fft.fftn(x) for _ in range(20)]), np.ones((200, 200))
    with to.profile() as report:
        fused(x)
    assert "np.fft.fftn" in str(report) and "plain Python" not in str(report)


def test_a_librarys_time_goes_to_the_line_that_called_it(wait, rng):
    stats = pytest.importorskip("scipy.stats")

    def body(x):
        return stats.zscore(x)

    with to.profile() as report:
        to.fuse(body)(rng.random(100_000))
    assert [row[1:] for row in rows(report)] == [("100", "tensorops", "return stats.zscore(x)")]


def test_compiling_again_is_not_blamed_on_a_line(wait, rng, monkeypatch, module_of):
    rewrite = routines._Routine._rewrite
    monkeypatch.setattr(routines._Routine, "_rewrite", lambda *args: (wait(3), rewrite(*args)))
    double, x = to.fuse(module_of("def f(x): return x * 2").f), rng.random(100_000)
    with to.profile() as report:
        double(x), double(x)
    assert re.search(r"3.00 s +60%  overhead +\(first calls\)", str(report))
    assert re.search(r"2.00 s +40%  tensorops .* return x \* 2", str(report))


def test_a_call_inside_another_is_counted_once(wait, rng):
    inner, x = to.fuse(lambda x: x * 2), rng.random(100_000)
    with to.profile() as report:
        to.fuse(lambda: list(map(inner, [x] * 3)))()
    assert str(report).startswith("3.00 s in fused calls, 100% of it in tensorops")


def test_it_is_a_screenful(wait, rng, module_of):
    module = module_of("def f(x, wait):\n" + "    x = x * 2; float(x[0])\n" * 50)
    with to.profile() as report:
        to.fuse(module.f)(rng.random(100_000), wait)
    assert 5 < len(str(report).splitlines()) <= 24
    assert max(map(len, str(report).splitlines())) <= 120
    assert len(to.fuse(module.f).explain(np.ones(3), None).splitlines()) <= 60


def test_it_sees_only_what_runs_inside_it(wait):
    with to.profile() as report:
        pass
    to.fuse(lambda x: x * 2)(np.ones(100_000))
    assert str(report).startswith("No fused call ran")
