"""Calls that run out of memory, that a signal ends, or that outlive the interpreter."""

import os
import signal
import sys

import pytest
from oracle import run_python

UPDATES = {
    "in bands that all wait": "to.add(u, u[::-1], out=u)",
    "in bands that wait after the first stores": "to.add(u[300:1500], 1, out=u[::2])",
    "through a temporary": "to.add(u[1:900], u[:899], out=u[1:900])",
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
            u = np.ones((2400, 2000))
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
        for room in [0, 1 << 20, 3 << 20, 5 << 20, 7 << 20, 20 << 20, 80 << 20]:
            u, is_done = update(to)
            assert (u == (wanted if is_done else 1)).all(), room
            print(is_done)
    """
    env = os.environ | {"MALLOC_MMAP_THRESHOLD_": "65536"}  # so that freed memory goes back
    assert set(run_python(code, env=env).split()) == {"False", "True"}


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs alarms")
@pytest.mark.parametrize("error", ["TimeoutError", "MemoryError"])
def test_an_update_is_applied_once_and_in_full_before_a_signal_handler_raises(error):
    code = f"""
        import signal, numpy as np, tensorops as to
        def handler(*args):
            if x[0]:
                signal.setitimer(signal.ITIMER_REAL, 0)
                raise {error}
        @to.fuse
        def f(x, y):
            x += 1 + 0 * np.tanh(np.tanh(np.tanh(y) ** 1.5) ** 1.5) ** 1.5
            signal.pause()
        x = np.zeros(2**25)
        signal.signal(signal.SIGALRM, handler)
        signal.setitimer(signal.ITIMER_REAL, 0.1, 0.1)
        try:
            f(x, x.view())
        except {error}:
            print(x.min(), x.max())
    """
    assert run_python(code) == "1.0 1.0"


# Ways to outlast the time between a call's polls for signals.
LINGERING = {
    "during finalisation": "time.slow = type('Slow', (), {'__del__': partial(time.sleep, 0.3)})()",
    "after finalisation": "libc = CDLL(None); libc['__cxa_atexit'](libc.usleep, 300_000, None)",
}


@pytest.mark.skipif(sys.platform != "linux", reason="needs the C library's handlers of exit")
@pytest.mark.parametrize("lingering", LINGERING)
@pytest.mark.parametrize("threads", [1, 2])
def test_the_interpreter_exits_while_a_daemon_thread_is_in_a_call(threads, lingering):
    code = f"""
        import threading, time, numpy as np, tensorops as to
        from ctypes import CDLL
        from functools import partial
        to.set_num_threads({threads})
        x = np.broadcast_to(np.linspace(0, 1, 1 << 17), (1 << 20, 1 << 17))
        {LINGERING[lingering]}
        threading.Thread(target=to.sum, args=[x], daemon=True).start()
        time.sleep(0.1)
        print("leaving")
    """
    assert run_python(code) == "leaving"


def test_an_interrupt_between_a_loops_stretches_leaves_nothing_that_crashes_the_collector():
    code = """
        import gc, numpy, tensorops
        from tensorops._core import Cause, Watcher, hooks

        class Interrupting(Watcher):
            def stop(self, cause, culprit, values):
                if cause == Cause.ON_THE_MACHINE:
                    raise KeyboardInterrupt

        def by_counter(x):
            for i in range(10_000):
                x[0] += i

        def alike(x):
            for _ in range(10_000):
                x[0] += 1

        hooks.new_watcher = Interrupting
        for function in (by_counter, alike):
            try:
                tensorops.fuse(function)(numpy.ones(3))
            except KeyboardInterrupt:
                print("interrupted")
            gc.collect()
    """
    assert run_python(code).split() == ["interrupted"] * 2
