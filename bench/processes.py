"""Measurements that need a new process. Each gives the times of one case."""

import functools
import importlib.util
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from bench.suite.crowd import exp_loop
from bench.timing import US, Times

ROOT = Path(__file__).parent.parent
# When Ctrl-C comes: while the call records, soon after, and while it computes.
INTERRUPT_AFTER = (0.01, 0.1, 0.3, 1.0)


def _command(probe: str, *args: object, prelude: str = "") -> list[str]:
    return [sys.executable, "-c", f"{prelude}\nfrom bench import probes\nprobes.{probe}(*{args!r})"]


def _ask(probe: str, *args: object, one_thread: bool = False) -> float:
    env = os.environ | ({"TENSOROPS_NUM_THREADS": "1"} if one_thread else {})
    return float(subprocess.check_output(_command(probe, *args), env=env, cwd=ROOT))


def _medians(*probes: Callable[[], float], rounds: int) -> list[float]:
    """They take turns, since a neighbour on the host can slow a whole process."""
    times = [[probe() for probe in probes] for _ in range(rounds)]
    return [statistics.median(each) for each in zip(*times, strict=True)]


def _in_turns(ours: Callable[[], float], one_thread: Callable[[], float], rounds: int) -> Times:
    return dict(zip((US, "one thread"), _medians(ours, one_thread, rounds=rounds), strict=True))


def first_call() -> Times:
    """The first fused call of a process."""
    return {US: _ask("first_fused_call"), "25 ms": 0.025}


def first_library_call(name: str) -> Times:
    """The first call of a process, against NumPy's first call and the allowance."""
    importlib.import_module(name.partition(".")[0])
    ours, plain = _medians(
        *(functools.partial(_ask, "first_library_call", name, side) for side in ("ours", "numpy")),
        rounds=3,
    )
    return {US: ours, "plain + 0.15 s": plain + 0.15}


def first_loop_call(name: str) -> Times:
    """The first call of a process, beside the plain function's and Numba's."""
    contenders = [US, "NumPy", *["Numba"] * bool(importlib.util.find_spec("numba"))]
    probes = (functools.partial(_ask, "first_loop_call", name, who) for who in contenders)
    return dict(zip(contenders, _medians(*probes, rounds=3), strict=True))


def start_up(source: str) -> Times:
    """A whole process under the runner, against a plain one and the allowance."""

    def seconds(*runner: str) -> float:
        start = time.perf_counter()
        subprocess.run([sys.executable, *runner, "script.py"], cwd=folder, check=True)
        return time.perf_counter() - start

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "script.py").write_text(source)
        ours, plain = _medians(functools.partial(seconds, "-m", "tensorops"), seconds, rounds=9)
    return {US: ours, "plain + 0.04 s": plain + 0.04}


def memory(case: str) -> Times:
    """Not seconds but bytes: the peak beyond the results."""
    return {US: max(_ask("memory_beyond_results", case), 1), "16 MiB": 2**24}


def shared_cores(processes: int) -> Times:
    """Default threads against one thread each."""
    return _in_turns(lambda: exp_loop(processes, None), lambda: exp_loop(processes, 1), 3)


@functools.cache
def _size(call: str) -> int:
    return int(_ask("size_for_a_millisecond", call, one_thread=True))


def threads_engage(call: str, pattern: str) -> Times:
    """Default threads against one, on a call that takes one thread just over 1 ms."""
    ask = functools.partial(_ask, "compute_bound", call, _size(call), pattern)
    return _in_turns(ask, lambda: ask(one_thread=True), 5)


def interrupt(gevent: bool) -> Times:
    """The longest wait from SIGINT to KeyboardInterrupt."""
    if gevent and not importlib.util.find_spec("gevent"):
        raise ModuleNotFoundError("No module named 'gevent'")
    prelude = "from gevent import monkey; monkey.patch_all()" if gevent else ""
    command = _command("await_interrupts", len(INTERRUPT_AFTER), prelude=prelude)
    waits = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=ROOT) as child:
        assert child.stdout is not None
        for delay in INTERRUPT_AFTER:
            child.stdout.readline()
            time.sleep(delay)
            sent = time.monotonic()  # one clock for all processes
            child.send_signal(signal.SIGINT)
            if not (caught := child.stdout.readline()):
                raise AssertionError(f"no KeyboardInterrupt {delay} s into the call")
            waits.append(float(caught) - sent)
    return {US: max(waits), "0.1 s": 0.1}
