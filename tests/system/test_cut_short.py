"""Calls that run out of memory, or that outlive the interpreter."""

import os
import sys

import pytest
from oracle import run_python

UPDATES = {
    "in bands": "to.add(u[1:], u[:-1], out=u[1:])",
    "in bands that all wait": "to.add(u, u[::-1], out=u)",
    "in bands that wait longer": "to.add(u[600:], u[:-600], out=u[600:])",
    "through a temporary": "to.add(u[1:300], u[:299], out=u[1:300])",
    "with a cast": "to.add(u, np.ones(2000, 'int8'), out=u)",
}


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_DATA and /proc")
@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="the sanitizer maps memory")
@pytest.mark.parametrize("update", UPDATES)
def test_an_update_that_runs_out_of_memory_has_stored_nothing(update):
    code = f"""
        import re, resource, numpy as np, tensorops as to
        to.set_cache_limit(0)
        to.set_num_threads(2)
        def update(to):
            u = np.ones((2000, 2000))
            used = int(re.search(r"VmData:\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10
            resource.setrlimit(resource.RLIMIT_DATA, (used + room, hard))
            try:
                {UPDATES[update]}
                return u, True
            except MemoryError:
                return u, False
            finally:
                resource.setrlimit(resource.RLIMIT_DATA, (hard, hard))
        hard, room = resource.getrlimit(resource.RLIMIT_DATA)[1], 1 << 30
        wanted, _ = update(np)
        for room in [0, 1 << 16, 1 << 20, 3 << 20, 7 << 20, 20 << 20, 80 << 20]:
            u, is_done = update(to)
            assert (u == (wanted if is_done else 1)).all(), room
        print(is_done)
    """
    assert run_python(code) == "True"


@pytest.mark.parametrize(
    "call", ["to.sum(to.sin(x[0]))", "to.logsumexp(x)", "to.batch.map(to.sin, [x[0]] * 200)"]
)
def test_the_interpreter_exits_while_a_daemon_thread_is_in_a_call(call):
    code = f"""
        import threading, time, numpy as np, tensorops as to
        to.set_num_threads(2)
        x = np.broadcast_to(np.linspace(0, 1, 1 << 17), (1 << 20, 1 << 17))
        def work(x=x, to=to):
            while True:
                {call}
        class Slow:  # keeps finalisation going for longer than a call goes between polls
            def __del__(self, sleep=time.sleep):
                sleep(0.5)
        time.slow = Slow()
        threading.Thread(target=work, daemon=True).start()
        time.sleep(0.1)
        print("leaving")
    """
    assert run_python(code) == "leaving"
