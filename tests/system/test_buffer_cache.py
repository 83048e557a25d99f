"""The cache of result buffers keeps the sizes that come again, and only those."""

import os
import sys
import textwrap

import pytest
from oracle import run_python

pytestmark = [
    pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="the sanitizer maps memory"),
    pytest.mark.skipif(sys.platform != "linux", reason="reads /proc"),
]

PRELUDE = """
import re, resource, numpy as np, tensorops as to
from numpy._core.multiarray import get_handler_name
to.set_num_threads(1)
def status(field):
    return int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1]) >> 10
def result(mib):
    made = to.neg(np.broadcast_to(1.0, int(mib * 2**17)))
    assert get_handler_name(made) == "tensorops"
    return made
def is_reused(mib):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    result(mib)
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before < 32
"""


def run(code):
    return run_python(PRELUDE + textwrap.dedent(code))


@pytest.mark.parametrize(
    "step",
    ["np.vstack([out, row])", "np.vstack([np.sort(np.sort(out * 1)[::-1] * 1), row])"],
    ids=["one result", "temporaries too"],
)
def test_an_array_that_grows_leaves_no_trail(step):
    code = f"""
        def grow(row):
            out = np.zeros((1, row.size))
            for _ in range(150):
                out = {step}
            return out
        grow = to.fuse(grow)
        row = np.ones(2**13)
        start = status("VmRSS")
        resource.setrlimit(resource.RLIMIT_AS, ((status("VmSize") + 250) << 20,) * 2)
        for _ in range(2):
            out = grow(row)
        print(out.sum() == 150 * 2**13, get_handler_name(out), status("VmHWM") - start)
        np.empty(150 << 20, np.uint8)
    """
    is_right, allocator, growth = run(code).split()
    assert (is_right, allocator) == ("True", "tensorops")
    assert int(growth) < 90  # the array ends at under 10 MiB, and all its sizes add up to 700


def test_an_array_that_shrinks_leaves_no_trail():
    code = """
        start = status("VmRSS")
        for mib in range(40, 1, -1):
            result(mib)
        print(status("VmHWM") - start)
    """
    assert int(run(code)) < 130  # all its sizes add up to 819


def test_a_size_that_came_once_makes_room_for_the_next():
    code = """
        start = status("VmRSS")
        result(100)
        result(60)
        print(status("VmHWM") - start)
    """
    assert int(run(code)) < 120


# Sizes stay below those of huge pages, so that a fresh buffer has a fault for each 4 KiB.
@pytest.mark.parametrize("sizes", [[1], [1, 3], [0.25, 3.5, 1, 2, 0.5, 1, 1.5, 2.75]])
def test_a_loop_over_several_sizes_reuses_them_all(sizes):
    code = f"""
        rounds = [[is_reused(mib) for mib in {sizes}] for _ in range(6)]
        print(rounds[0][0], all(map(all, rounds[2:])))
    """
    assert run(code) == "False True"


def test_steady_sizes_are_reused_beside_one_that_grows():
    code = """
        rounds = [
            [is_reused(2), is_reused(3), is_reused(0.5 + step / 64)] for step in range(40)
        ]
        print(*map(sum, zip(*rounds[2:])))
    """
    assert run(code) == "38 38 38"  # the one that grows has its last buffer resized
