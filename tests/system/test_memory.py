import gc
import os
import sys
import tracemalloc

import numpy as np
import pytest
from oracle import run_python

import tensorops as to

sanitized = pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="the sanitizer maps memory")


def test_large_results_are_ordinary_arrays_on_reused_buffers():
    x = np.ones(2**20)
    address = to.neg(x).ctypes.data
    result = to.neg(x)
    assert (result.ctypes.data, result.flags.owndata, result.base) == (address, True, None)
    assert to.neg(x).ctypes.data != address
    result.resize(2**21, refcheck=False)
    assert (result[2**20 - 1], result[2**20]) == (-1, 0)
    with pytest.raises(ValueError, match="negative"):
        to.set_cache_limit(-1)


@sanitized
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_cache_keeps_to_its_limit():
    code = """
        import os, numpy as np, tensorops as to
        def resident():
            return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE") >> 20
        start = resident()
        to.set_cache_limit(100 << 20)
        results = [to.neg(np.broadcast_to(1.0, 2**22)) for _ in range(8)]
        del results
        kept = resident() - start
        to.set_cache_limit(0)
        print(kept, resident() - start)
    """
    kept, freed = map(int, run_python(code).split())
    assert 64 <= kept <= 116
    assert freed <= 16


@sanitized
@pytest.mark.skipif(sys.platform == "win32", reason="needs the resource module")
@pytest.mark.parametrize("call", ["to.neg(x)", "to.fuse(lambda x: x * 2 + 1)(x)"])
@pytest.mark.parametrize("limit", [0, 512 << 20], ids=["no cache", "a miss"])
def test_fresh_memory_takes_no_more_page_faults_than_numpys(limit, call):
    code = f"""
        import resource, numpy as np, tensorops as to
        to.set_num_threads(1)
        to.set_cache_limit({limit})
        x, kept = np.broadcast_to(1.0, 2**23), []
        def faults(call):
            before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
            kept.append(call())
            return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before
        pairs = [(faults(lambda: {call}), faults(lambda: -x)) for _ in range(2)]
        print(min(ours for ours, _ in pairs), max(numpys for _, numpys in pairs))
    """
    ours, numpys = map(int, run_python(code).split())
    assert ours <= 2 * numpys + 600


@sanitized
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_zeros_that_a_fused_function_only_reads_take_no_memory():
    code = """
        import re, numpy as np, tensorops as to
        def peak():
            return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) >> 10
        f = to.fuse(lambda n: (np.zeros(n) * 2 + 1).sum())
        f(2**16)
        before = peak()
        print(f(2**25) == 2**25, peak() - before < 16)
    """
    assert run_python(code) == "True True"


@sanitized
@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_DATA")
def test_a_memmap_four_times_the_memory_limit(tmp_path):
    code = f"""
        import resource, numpy as np, tensorops as to
        limit = 192 << 20
        used = int(open("/proc/self/status").read().split("VmData:")[1].split()[0]) << 10
        resource.setrlimit(resource.RLIMIT_DATA, (used + limit // 2,) * 2)
        x = np.memmap({str(tmp_path / "x")!r}, "float32", "w+", shape=limit)
        out = np.memmap({str(tmp_path / "out")!r}, "float32", "w+", shape=limit)
        x[-1] = 3
        @to.fuse
        def f(out, x):
            out[...] = np.sqrt(x * x + 16)
            return out.sum()
        print(f(out, x) == 4 * limit, out[0], out[-1])
        try:
            to.neg(x)
        except MemoryError:
            print("limited")
    """
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1", "TENSOROPS_NUM_THREADS": "2"}
    try:
        assert run_python(code, env=env).split() == ["True", "4.0", "5.0", "limited"]
    finally:
        for file in tmp_path.iterdir():
            file.unlink()


@pytest.mark.slow
def test_a_million_calls_leak_nothing():
    x, column, big = np.ones(4, np.float32), np.ones((3, 1)), 10**30
    t, builder = to.Tensor(x), to.Float32TensorBuilder().set_tensor(x)
    fused = to.fuse(lambda x: (to.mul(x, 1, out=x) + 1).sum() + np.asarray(x))
    calls = [
        lambda: to.add(x, x), lambda: t * 1.5, lambda: to.mul(t, column), lambda: t.mul_(1),
        lambda: to.lt_value(x, big), lambda: t.sum(), lambda: fused(x), lambda: memoryview(t),
        lambda: builder.mul(1), lambda: t[::2].astype("int8"), lambda: to.clamp(x, 0, 1, out=x),
        lambda: to.neg(x, out=t), lambda: t[0] + t[1], lambda: t.__setitem__(0, 1), lambda: list(t),
    ]  # fmt: skip
    refused = [
        (ValueError, lambda: to.add(x, x[:3])), (TypeError, lambda: to.add(x, None)),
        (ValueError, lambda: to.sum(x, 3)), (TypeError, lambda: ~t),
        (ValueError, lambda: to.add(x, column, out=x)), (ValueError, lambda: to.pow([1], [-1])),
        (TypeError, lambda: fused("text")), (OverflowError, lambda: to.where(x, [1], big)),
        (IndexError, lambda: t[4]),
    ]  # fmt: skip

    def refuses(error, call):
        try:
            call()
        except error:
            return True
        return False

    def measure(rounds):
        for call in calls:
            for _ in range(rounds):
                call()
        for error, call in refused:
            assert all(refuses(error, call) for _ in range(rounds))
        gc.collect()
        watched = (x, column, t, big, x.dtype, to.Tensor, None, True, ())
        return np.array([sys.getallocatedblocks(), *map(sys.getrefcount, watched)])

    before, after = measure(100), measure(1_000_000 // len(calls + refused))
    assert abs(after - before).max() < 500
    # Blocks of over 512 bytes are not counted there, and show in far fewer rounds.
    tracemalloc.start()
    try:
        measure(100)
        traced = tracemalloc.get_traced_memory()[0]
        measure(1000)
        assert tracemalloc.get_traced_memory()[0] - traced < 50_000
    finally:
        tracemalloc.stop()


@sanitized
@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space")
def test_a_range_needs_no_more_address_space_than_its_elements():
    code = """
        import resource, numpy as np, tensorops as to
        to.set_num_threads(1)
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (300 << 20),) * 2)
        print(to.fuse(lambda: np.arange(50_000_000, dtype=np.int32))()[-1])
    """
    assert run_python(code).split() == ["49999999"]
