"""What runs in a new process for `bench.processes`. Each function prints its answer."""

import concurrent.futures
import functools
import signal
import time
import timeit
from pathlib import Path
from typing import Any

import numpy as np

import tensorops as to
from bench.checking import check_ours
from bench.peers import PEERS
from bench.suite import libraries, loops, ops, steps, workloads
from bench.suite.case import Function
from bench.suite.data import several, uniform
from bench.timing import US

MEMORY_CASES = {case.name: case for case in ops.LAYOUTS + workloads.WORKLOADS}


def _wave(x: Any, y: Any) -> Any:
    return np.sin(x) * np.exp(-y)


# For tensorops and for NumPy, with the number of operands and their dtype.
COMPUTE_BOUND: dict[str, tuple[Function, Function, int, str]] = {
    "exp float64": (to.exp, np.exp, 1, "float64"),
    "pow float32": (to.pow, np.power, 2, "float32"),
    "fused float32": (to.fuse(_wave), _wave, 2, "float32"),
}
PATTERNS = ("in a loop", "4 ms pauses", "another thread")


def memory_beyond_results(name: str) -> None:
    """The bytes by which a case's peak exceeds its results."""
    import scipy.special  # noqa: F401 (a workload would import it during the call)

    def status(field: str) -> int:
        return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) << 10

    data = MEMORY_CASES[name].data()
    Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS")
    results = MEMORY_CASES[name].ours(*data)
    results = results if type(results) is tuple else [results]
    print(status("VmHWM") - before - sum(result.nbytes for result in results))


def first_library_call(name: str, side: str) -> None:
    """Print its seconds, with the library already imported."""
    case = next(case for case in libraries.LIBRARIES if case.name == name)
    libraries.plain(name)
    data, start = case.data(), time.perf_counter()
    getattr(case, side)(*data)
    print(time.perf_counter() - start)


def first_loop_call(name: str, who: str) -> None:
    """Print its seconds, which include compiling, with the library already imported."""
    case = next(case for case in loops.ELEMENT_LOOPS + loops.SMALL_ARRAYS if case.name == name)
    data = case.data()
    call = functools.partial(case.ours, *data) if who == US else PEERS[who](case, data)
    assert call is not None
    start = time.perf_counter()
    call()
    print(time.perf_counter() - start)


def first_fused_call() -> None:
    """Its seconds, with the decorator's."""
    x, y = several(2, 16)
    start = time.perf_counter()
    result = to.fuse(steps.ten_ops)(x, y)
    print(time.perf_counter() - start)
    check_ours(result, steps.ten_ops(x, y))


def size_for_a_millisecond(name: str) -> None:
    """About the fewest elements on which the call takes 1 ms."""
    ours, _, count, dtype = COMPUTE_BOUND[name]
    size = 2**15
    while True:
        call = functools.partial(ours, *several(count, size, dtype))
        if min(timeit.repeat(call, number=1, repeat=5)) >= 1e-3:
            break
        size += size // 4
    print(size)


def compute_bound(name: str, size: int, pattern: str) -> None:
    """The mean seconds of 100 calls, so that a slow start counts."""
    ours, theirs, count, dtype = COMPUTE_BOUND[name]
    data = several(count, size, dtype)

    def loop() -> float:
        check_ours(ours(*data), theirs(*data))
        total = 0.0
        for _ in range(100):
            if pattern == "4 ms pauses":
                time.sleep(0.004)
            start = time.perf_counter()
            ours(*data)
            total += time.perf_counter() - start
        return total / 100

    if pattern == "another thread":
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            print(pool.submit(loop).result())
    else:
        print(loop())


def await_interrupts(count: int) -> None:
    """Print a line before each long call, and the clock when it is interrupted."""

    @to.fuse
    def long_call(x: Any) -> Any:
        for _ in range(30_000):
            x = x * 0.999 + 0.001
        return x

    signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    x = uniform(2**24)
    for _ in range(count):
        signal.alarm(20)  # ends the process if the call takes no notice
        try:
            print(flush=True)
            long_call(x)
        except KeyboardInterrupt:
            print(time.monotonic(), flush=True)
        else:
            raise AssertionError("the call ended before the interrupt")
