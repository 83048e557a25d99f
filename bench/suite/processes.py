"""Measurements that need processes of their own."""

import os
import subprocess
import sys

_LOOP = """
import sys, time, numpy as np, tensorops as to
x = np.linspace(-5, 5, 2**16, dtype="float32")
print(flush=True)
sys.stdin.readline()
calls, start = 0, time.perf_counter()
while (elapsed := time.perf_counter() - start) < 1.5:
    to.exp(x)
    calls += 1
print(elapsed / calls)
"""
_PEAK = """
import sys, numpy as np, tensorops as to
from bench.suite import cases
def status(field):
    return int(open("/proc/self/status").read().split(field + ":")[1].split()[0]) << 10
case = next(case for case in cases.LAYOUTS + cases.WORKLOADS if case.name == sys.argv[1])
data = case.data()
import scipy.special
open("/proc/self/clear_refs", "w").write("5")
before = status("VmRSS")
results = case.ours(*data)
results = results if type(results) is tuple else [results]
print(status("VmHWM") - before - sum(result.nbytes for result in results))
"""
_FIRST_CALL = """
import time, numpy as np, tensorops as to
from bench.suite.cases import ten_ops
x, start = np.ones(16, "float32"), time.perf_counter()
to.fuse(ten_ops)(x, x)
print(time.perf_counter() - start)
"""


def exp_loop(processes: int, threads: int | None) -> float:
    """The seconds that a call of ``exp`` takes, with that many processes looping at once."""
    env = os.environ | {"TENSOROPS_NUM_THREADS": str(threads or "")}
    pipe = subprocess.PIPE
    running = [
        subprocess.Popen([sys.executable, "-P", "-c", _LOOP], stdin=pipe, stdout=pipe, env=env)
        for _ in range(processes)
    ]
    for process in running:
        assert process.stdout is not None
        process.stdout.readline()
    for process in running:
        assert process.stdin is not None
        process.stdin.close()
        process.stdin = None
    return max(float(process.communicate()[0]) for process in running)


def _number(code: str, *args: str) -> float:
    return float(subprocess.check_output([sys.executable, "-c", code, *args]))


def memory_beyond_results(case: str) -> float:
    """The bytes by which a case's peak exceeds its results. Linux only."""
    return _number(_PEAK, case)


def first_fused_call() -> float:
    """The seconds that the first fused call of a process takes."""
    return _number(_FIRST_CALL)
