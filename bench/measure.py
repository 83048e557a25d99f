"""Time the suites side by side in this process: ``measure.py [SUITE[:TEXT] ...]`` prints JSON."""

import concurrent.futures
import ctypes
import functools
import json
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import tensorops as to
from bench import peers
from bench.suite import cases, processes
from tensorops._table import ELEMENTWISE

Times = dict[str, float]  # seconds a call, by contender
Results = Iterator[tuple[str, Times]]
ROUNDS, TURN, PAUSE = 5, 0.03, 0.02
US = "tensorops"


def race(timers: dict[str, timeit.Timer]) -> Times:
    """The median of the rounds, in which the contenders take turns."""
    counts = {}
    for name, timer in timers.items():
        timer.timeit(1)
        counts[name] = max(1, round(TURN / min(timer.repeat(2, 1))))
    times: dict[str, list[float]] = {name: [] for name in timers}
    for _ in range(ROUNDS):
        for name, timer in timers.items():
            time.sleep(PAUSE)  # so that the last contender's spinning workers park
            times[name].append(timer.timeit(counts[name]) / counts[name])
    return {name: statistics.median(values) for name, values in times.items()}


def checked_race(calls: dict[str, Callable[[], Any]]) -> Times:
    """A race between calls whose (last) results agree with NumPy's."""

    def last(result: Any) -> Any:
        return np.asarray(result[-1] if isinstance(result, tuple | list) else result, np.float64)

    wanted = last(calls["NumPy"]())
    for name, call in calls.items():
        wrong = ~np.isclose(last(call()), wanted, rtol=2e-3, atol=1e-3, equal_nan=True)
        # A peer that computes in another precision may differ at a threshold or a pole.
        if wrong.mean() > (0 if name == US else 1e-3):
            raise AssertionError(f"{name} disagrees with NumPy")
    return race({name: timeit.Timer(call) for name, call in calls.items()})


def run_cases(selection: list[cases.Case], names: tuple[str, ...], text: str) -> Results:
    """Race tensorops and those of the peers that are installed and can do each case."""
    installed = [name for name in names if peers.versions()[name] != "skipped"]
    for case in selection:
        if text in case.name:
            data = case.data()
            calls = {US: functools.partial(case.ours, *data)}
            calls |= {name: peers.PEERS[name](case, data) for name in installed}  # type: ignore[misc]
            yield case.name, checked_race({name: call for name, call in calls.items() if call})


def small_calls(text: str) -> Results:
    """Calls on 16 elements."""
    for name, statements in cases.SMALL_CALLS.items():
        ours, theirs = (timeit.Timer(statement, cases.SMALL_SETUP) for statement in statements)
        yield name, race({US: ours, "NumPy": theirs})


def every_op(text: str) -> Results:
    """Each op that NumPy has as a ufunc, on 2**20 elements."""
    for row in ELEMENTWISE:
        dtypes = {"real": ("float32", "float64"), "number": ("float32", "float64", "int32")}
        for dtype in dtypes.get(row.types, ("int32",)) if row.ufunc and text in row.name else ():
            low, high = (1, 9) if dtype == "int32" or row.name == "acosh" else (0.05, 0.95)
            data = [cases.uniform(2**20, dtype, low, high) for _ in row.operands]
            ours, theirs = getattr(to, row.name), getattr(np, row.ufunc)
            calls = {US: functools.partial(ours, *data), "NumPy": functools.partial(theirs, *data)}
            yield f"{row.name} {dtype}", checked_race(dict(calls))


def the_limit(text: str) -> Results:
    """The add's seconds, and those that a streaming copy takes to move as many bytes."""
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name("stream_copy.c"), f"{folder}/stream_copy.so"
        subprocess.run(["cc", "-O3", "-shared", "-fPIC", source, "-o", library], check=True)
        copy = ctypes.CDLL(library).stream_copy
    copy.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t]
    x, y, out = (cases.uniform(2**25) for _ in range(3))
    count = to.get_num_threads()
    size = x.nbytes // count // 64 * 64
    starts = [range(a.ctypes.data, a.ctypes.data + count * size, size) for a in (out, x)]
    with concurrent.futures.ThreadPoolExecutor(count) as pool:
        copying = timeit.Timer(lambda: list(pool.map(copy, *starts, [size] * count)))
        times = race({US: timeit.Timer(lambda: to.add(x, y, out=out)), "copy": copying})
    yield "add(out=) 2**25", {US: times[US], "copy": times["copy"] * 3 / 2}


def fusions_cost(text: str) -> Results:
    """A function of ten ops on 16 elements."""
    x, y, fused = cases.uniform(16), cases.uniform(16), to.fuse(cases.ten_ops)
    yield "10 ops", checked_race({US: lambda: fused(x, y), "NumPy": lambda: cases.ten_ops(x, y)})
    yield "first call", {US: processes.first_fused_call(), "5 ms": 0.005}


def batch(text: str) -> Results:
    """Many small arrays, and ten times as many."""
    for count in (2000, 20_000):
        items = cases.batch_items(count)
        ours = functools.partial(to.batch.map, cases.bump, items)
        theirs = functools.partial(lambda items: [cases.bump(x) for x in items], items)
        yield f"{count} items", checked_race({US: ours, "NumPy": theirs})


def shared_cores(text: str) -> Results:
    """Default threads against one thread each."""
    for name, count in (("a process a core", to.get_num_threads()), ("a lone process", 1)):
        yield (
            name,
            {US: processes.exp_loop(count, None), "one thread": processes.exp_loop(count, 1)},
        )


def memory(text: str) -> Results:
    """Not seconds but bytes: the peak beyond the results."""
    for case in cases.LAYOUTS + cases.WORKLOADS:
        yield case.name, {US: max(processes.memory_beyond_results(case.name), 1), "16 MiB": 2**24}


EAGER = ("NumPy", "PyTorch", "numexpr")
SUITES: dict[str, Callable[[str], Results]] = {
    "small calls": small_calls,
    "single ops": functools.partial(run_cases, cases.SINGLE_OPS, (*EAGER, "JAX")),
    "layouts": functools.partial(run_cases, cases.LAYOUTS, EAGER),
    "the limit": the_limit,
    "workloads": functools.partial(run_cases, cases.WORKLOADS, tuple(peers.PEERS)),
    "fusion's cost": fusions_cost,
    "batch": batch,
    "shared cores": shared_cores,
    "memory": memory,
    "reductions": functools.partial(run_cases, cases.REDUCTIONS, ("NumPy",)),
    "every op": every_op,
    "other formulas": functools.partial(run_cases, cases.OTHERS, ("NumPy",)),
}


def speed_up(times: Times) -> float:
    """How many times faster tensorops is than the fastest of the others."""
    return min(value for name, value in times.items() if name != US) / times[US]


def main() -> None:
    """Progress goes to stderr."""
    results: dict[str, dict[str, Times]] = {}
    for choice in sys.argv[1:] or SUITES:
        suite, _, text = choice.partition(":")
        for name, times in SUITES[suite](text):
            results.setdefault(suite, {})[name] = times
            listed = "  ".join(f"{who} {value:.3g}" for who, value in times.items())
            print(f"{suite}: {name:26} {speed_up(times):6.2f}x  {listed}", file=sys.stderr)
    json.dump({"info": to.info(), "peers": peers.versions(), "suites": results}, sys.stdout)


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        main()
