"""Processes that compete for the cores."""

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
