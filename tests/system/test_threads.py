"""Thread counts, and safety under threads, forks and signals."""

import concurrent.futures
import os
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from oracle import assert_same, run_python

import tensorops as to
from tensorops._core.cgroup import cpu_quota

needs_openmp = pytest.mark.skipif(not to.info()["openmp"], reason="a serial build")
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
pytestmark = pytest.mark.timeout(120)


def environment(**settings):
    kept = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    return kept | settings


@needs_openmp
def test_the_order_of_settings():
    code = """
        import threading, tensorops as to
        counts = [to.get_num_threads()]
        to.set_num_threads(5)
        with to.threads(7):
            other = threading.Thread(target=lambda: counts.append(to.get_num_threads()))
            other.start(), other.join()
            counts.append(to.info()["threads"])
        print(*counts, to.get_num_threads())
    """
    assert (
        run_python(code, env=environment(TENSOROPS_NUM_THREADS="3", OMP_NUM_THREADS="1"))
        == "3 5 7 5"
    )
    assert run_python(code, env=environment(OMP_NUM_THREADS="1")) == "1 5 7 5"


@needs_openmp
@needs_linux
def test_defaults_follow_threadpoolctl():
    code = """
        import threadpoolctl, tensorops as to
        default = to.get_num_threads()
        with threadpoolctl.threadpool_limits(1):
            limited = to.get_num_threads()
        print(limited, to.get_num_threads() == default)
    """
    assert run_python(code, env=environment()) == "1 True"


@needs_openmp
@needs_linux
@pytest.mark.parametrize("first", ["pass", "import tensorops as to; to.get_num_threads()"])
def test_defaults_follow_affinity(first):
    if first != "pass" and "libgomp" not in Path("/proc/self/maps").read_text():
        pytest.skip("LLVM's OpenMP reads the affinity once")
    code = f"""
        import os
        {first}
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        import tensorops as to
        print(to.get_num_threads())
    """
    assert run_python(code, env=environment()) == "1"


def test_bad_counts():
    for count, error in [(0, ValueError), (10**9, ValueError), (1.5, TypeError)]:
        with pytest.raises(error):
            to.set_num_threads(count)
        with pytest.raises(error), to.threads(count):
            pass
    with pytest.raises(AssertionError, match="TENSOROPS_NUM_THREADS is 'many'"):
        run_python("import tensorops", env=environment(TENSOROPS_NUM_THREADS="many"))


@pytest.mark.parametrize(
    ("files", "quota"),
    [
        ({"cgroup": "0::/a/b", "a/b/cpu.max": "max 100000", "a/cpu.max": "150000 100000"}, 2),
        ({"cgroup": "0::/", "cpu.max": "max 100000"}, None),
        (
            {
                "cgroup": "5:memory:/\n4:cpu,cpuacct:/docker/1",
                "cpu/cpu.cfs_quota_us": "300000",
                "cpu/cpu.cfs_period_us": "100000",
            },
            3,
        ),
        (
            {"cgroup": "4:cpu:/", "cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "1000"},
            None,
        ),
        ({}, None),
    ],
)
def test_cgroup_quotas(files, quota, tmp_path):
    for name, text in files.items():
        path = tmp_path / ("proc/self" if name == "cgroup" else "sys/fs/cgroup") / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n")
    assert cpu_quota(str(tmp_path)) == quota


def test_eight_threads_share_ops_a_fused_function_and_the_cache(rng):
    fused = to.fuse(lambda x, k: (np.exp(x) * k - x, x.sum()))
    items = [rng.random(size, np.float32) for size in (10, 5000, 100_000, 1_500_000)]
    wanted = [(*fused(x, 2), to.sin(x)) for x in items]

    def work(seed):
        for i in np.random.default_rng(seed).integers(0, len(items), 25):
            with to.threads(int(i) + 1):
                to.set_cache_limit(int(i) << 23)
                results = (*fused(items[i], 2), to.sin(items[i]))
            for result, serial in zip(results, wanted[i], strict=True):
                assert_same(result, serial)

    try:
        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            list(pool.map(work, range(8)))
    finally:
        to.set_cache_limit(512 << 20)


@needs_linux
def test_many_callers_do_not_multiply_the_threads():
    code = """
        import os, threading, time, numpy as np, tensorops as to
        to.set_num_threads(4)
        x, counts = np.ones(2**21), []
        def work():
            for _ in range(10):
                to.sin(x)
                counts.append(len(os.listdir("/proc/self/task")))
                to.set_num_threads(4 - len(counts) % 2)
        before = len(os.listdir("/proc/self/task"))
        callers = [threading.Thread(target=work) for _ in range(8)]
        [caller.start() for caller in callers], [caller.join() for caller in callers]
        print(max(counts) - before)
    """
    assert int(run_python(code)) <= 8 + 2 * 3  # one team, and one that is still exiting


def test_kernels_release_the_gil():
    out, seen, running = np.zeros(2**24), set(), True

    def watch():
        while running:
            seen.add(out[[0, -1]].sum())

    watcher = threading.Thread(target=watch)
    watcher.start()
    with to.threads(1):
        for _ in range(20):
            to.cos(np.broadcast_to(0.0, out.shape), out=out)
            if 1 in seen:
                break
            out[:] = 0
            seen.clear()
    running = False
    watcher.join()
    assert 1 in seen


POOL = """
import multiprocessing, sys, numpy as np, tensorops as to
from tensorops._core.pacing import PACER

@to.fuse
def total(x):
    return np.cos(x).sum()

def work(n):
    to.set_num_threads(2)
    PACER.always = True
    return total(np.zeros(n))

if __name__ == "__main__":
    work(2**20)
    with multiprocessing.get_context("{method}").Pool(2) as pool:
        print(pool.map(work, [2**20] * 4), pool.map(total, [np.zeros(3)]), work(2**20))
"""


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_process_pools_after_a_parallel_op(method, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(POOL.format(method=method))
    printed = run_python(
        f"import os, sys; os.execv(sys.executable, [sys.executable, {str(script)!r}])"
    )
    assert (printed.count("1048576.0"), printed.count("3.0")) == (5, 1)


@needs_openmp
@needs_linux
def test_a_fork_after_another_librarys_team():
    code = """
        import tensorops, threadpoolctl
        print(threadpoolctl.ThreadpoolController().select(user_api="openmp").info()[0]["filepath"])
    """
    runtime = run_python(code)
    code = f"""
        import ctypes, os, numpy as np
        body = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None)
        ctypes.CDLL({runtime!r}).GOMP_parallel(body, None, 2, 0)
        if os.fork() == 0:
            import tensorops as to
            to.set_num_threads(2)
            print(to.sum(to.cos(np.zeros(2**22))), flush=True)
            os._exit(0)
        os.wait()
    """
    assert run_python(code, timeout=60) == "4194304.0"


@pytest.mark.parametrize(
    "call",
    [
        "to.sum(endless)",
        "to.fuse(lambda x: np.sin(x).max(axis=1))(endless)",
        "to.batch.map(to.sum, [endless[0, :20_000]] * 10**7)",
    ],
)
def test_ctrl_c(call):
    """Each call would take hours, so finishing within the time-out shows that it stopped."""
    code = f"""
        import os, signal, threading, numpy as np, tensorops as to
        endless = np.broadcast_to(1.0, (8, 2**44))
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            {call}
        except KeyboardInterrupt:
            print(to.sum(np.ones(2**22)))
    """
    assert run_python(code, timeout=30) == "4194304.0"
