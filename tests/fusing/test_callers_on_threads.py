"""Stand-ins that other threads get hold of."""

import threading

import numpy as np
import pytest
from oracle import run_python

import tensorops as to


@pytest.mark.usefixtures("frequent_switches")
@pytest.mark.parametrize(
    "write",
    [lambda t: to.add(t, 1, out=t), lambda t: t.__setitem__(..., t + 1)],
    ids=["op", "item"],
)
@pytest.mark.parametrize("size", [3, 5000])
def test_a_write_from_another_thread_as_the_call_ends(size, write):
    def work(x, ending):
        ending.wait()
        for _ in range(20):
            write(x)

    @to.fuse
    def f(x, large, started):
        ending = threading.Event()
        started(threading.Thread(target=work, args=(x, ending)))
        x += 1
        result = np.sin(large)
        ending.set()
        return result

    workers, large, totals = [], np.ones(200_000), []
    for _ in range(50):
        x = np.zeros(size)
        f(x, large, lambda worker: (workers.append(worker), worker.start()))
        workers.pop().join()
        totals += [x.min(), x.max()]
    assert totals == [21] * 100


@pytest.mark.parametrize(
    "read", ["(mine + other).sum()", "float(other[0]) * mine.size + mine.sum()"], ids=["op", "item"]
)
def test_two_calls_read_each_others_stand_ins(read):
    code = f"""
        import sys, threading, numpy as np, tensorops as to
        sys.setswitchinterval(1e-5)
        shared, results, together = {{}}, [], threading.Barrier(2)

        @to.fuse
        def f(x, me):
            shared[me] = mine = np.cos(x) * (me + 1)
            together.wait()
            other = shared[1 - me]
            result = float({read}) / x.size
            together.wait()
            return result

        def work(me):
            results.extend([f(np.zeros(200_000), me) for _ in range(30)])

        threads = [threading.Thread(target=work, args=[me]) for me in (0, 1)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        print(len(results), *set(results))
    """
    assert run_python(code, timeout=30) == "60 3.0"
