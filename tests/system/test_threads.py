"""Thread counts, and safety under threads, forks and signals."""

import asyncio
import concurrent.futures
import multiprocessing
import os
import platform
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from oracle import assert_same, run_python
from tensorops._core.base.cgroup import cpu_quota

import tensorops as to

needs_openmp = pytest.mark.skipif(not to.info()["openmp"], reason="a serial build")
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
needs_alarms = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs SIGALRM")
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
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


def test_defaults_follow_openmps_thread_limit():
    code = "import tensorops as to; print(to.get_num_threads(), to.info()['threads'])"
    for settings in ({}, {"OMP_NUM_THREADS": "4"}):
        assert run_python(code, env=environment(OMP_THREAD_LIMIT="1", **settings)) == "1 1"


@needs_openmp
def test_a_limit_belongs_to_its_asyncio_task():
    async def limited(count, turns):
        with to.threads(count):
            for _ in range(turns):
                await asyncio.sleep(0)
            return to.get_num_threads()

    async def bystander():
        return to.get_num_threads()

    async def main():
        return await asyncio.gather(limited(7, 1), limited(5, 2), bystander())

    with to.threads(3):
        assert (asyncio.run(main()), to.get_num_threads()) == ([7, 5, 3], 3)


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
        *(
            (
                {
                    "cgroup": f"4:cpu,cpuacct:{root}/job",
                    "mountinfo": f"31 25 0:27 {root or '/'} /sys/fs/cgroup/{mount} rw "
                    "- cgroup cgroup rw,cpu,cpuacct",
                    f"{mount}/cpu.cfs_quota_us": outer,
                    f"{mount}/cpu.cfs_period_us": "100000",
                    f"{mount}/job/cpu.cfs_quota_us": inner,
                    f"{mount}/job/cpu.cfs_period_us": "100000",
                },
                2,
            )
            for root, mount, outer, inner in [
                ("/docker/1", "cpu", "800000", "200000"),
                ("", "cpu,cpuacct", "-1", "200000"),
                ("/docker/1", "cpu,cpuacct", "-1", "150000"),
                ("/kubepods/pod/1", "cpu,cpuacct", "200000", "-1"),
            ]
        ),
    ],
)
def test_cgroup_quotas(files, quota, tmp_path):
    for name, text in files.items():
        folder = "proc/self" if name in ("cgroup", "mountinfo") else "sys/fs/cgroup"
        path = tmp_path / folder / name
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
from tensorops._core.threads.pacer import PACER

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


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_process_pools_after_a_parallel_op(method, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(POOL.format(method=method))
    printed = subprocess.check_output([sys.executable, script], text=True, timeout=100)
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
        import signal, threading, numpy as np, tensorops as to
        endless = np.broadcast_to(1.0, (8, 2**44))
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
        try:
            {call}
        except KeyboardInterrupt:
            print(to.sum(np.ones(2**22)))
    """
    assert run_python(code, timeout=30) == "4194304.0"


@needs_alarms
def test_ctrl_c_at_any_moment_of_a_batch():
    code = """
        import signal, numpy as np, tensorops as to
        from tensorops._core.threads.pacer import PACER
        PACER.always = True
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        items = [np.ones((3, 100))] * 10**7

        def consume():  # Python 3.14 lets an interrupt at a loop's end escape that frame's `try`
            for result in to.batch.imap(lambda x: x[1:] * 2, items):
                assert result[0, 0] == 2

        for moment in np.linspace(0.002, 0.01, 50):
            try:
                signal.setitimer(signal.ITIMER_REAL, moment)
                consume()
                print("not interrupted")
            except KeyboardInterrupt:
                pass
        print(to.sum(np.ones(2**22)))
    """
    assert run_python(code, timeout=60) == "4194304.0"


LONG_PASS = """
def body(x):
    interrupt_in(2)
    for _ in range(20_000):
        x = np.tan(x * 1e300) ** 3
    return x.sum()
x = np.full(2**24, 0.7)
"""
LONG_PLAN = """
def body(x):
    a = x
    for k in x[:4000]:
        a = a * x + k
    interrupt_in(0.02)
    return a.sum()
x = np.full(60_000, 0.5)
"""
ENDLESS = """
def body(x):
    interrupt_in(0.3)
    return to.sum(x)
x = np.broadcast_to(1.0, (8, 2**44))
"""
EMPTY_ITEMS = """
import itertools
def body(x):
    interrupt_in(0.3)
    any(to.batch.imap(to.any, itertools.repeat(np.zeros(0))))
x = None
"""


@needs_alarms
@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "work"),
    [
        ("", LONG_PASS),
        ("", LONG_PLAN),
        ("", EMPTY_ITEMS),
        ("import gevent.monkey as m; m.patch_all()", ENDLESS),
    ],
    ids=["a pass of 60,000 ops", "planning", "a batch with no passes", "gevent"],
)
def test_ctrl_c_in_long_programs_and_under_gevent(first, work):
    """An alarm stands for the key: unlike a timer's thread, it needs no turn from the call."""
    if "gevent" in first:
        pytest.importorskip("gevent")  # which has no wheel for free-threaded Python
    code = f"""
        {first}
        import signal, numpy as np, tensorops as to
        exec({work!r})
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        def interrupt_in(seconds):
            signal.setitimer(signal.ITIMER_REAL, seconds)
        try:
            to.fuse(body)(x)
            signal.pause()
        except KeyboardInterrupt:
            print(to.sum(np.ones(2**22)))
    """
    assert run_python(code, timeout=30) == "4194304.0"


PARALLEL = """
        import ctypes, os, signal, threading, numpy as np, tensorops as to
        from tensorops._core.threads.pacer import PACER
        PACER.always = True
        to.set_num_threads(3)
"""


@needs_fork
@pytest.mark.parametrize(
    "call", ["to.sum(to.cos(x))", "to.fuse(total)(x)", "sum(to.batch.map(total, x.reshape(8, -1)))"]
)
def test_a_fork_from_c_after_a_parallel_op(call):
    """Servers such as uWSGI fork without running Python's handlers."""
    code = f"""{PARALLEL}
        x, total = np.zeros(2**20), lambda x: np.cos(x).sum()
        {call}
        if ctypes.PyDLL(None).fork() == 0:
            signal.alarm(20)
            print({call}, flush=True)
            os._exit(0)
        print(os.wait()[1], {call})
    """
    assert run_python(code).split() == ["1048576.0", "0", "1048576.0"]


@needs_openmp
@needs_linux
@pytest.mark.parametrize("fork", ["os.fork", "ctypes.PyDLL(None).fork"])
def test_another_librarys_team_in_a_child_after_our_parallel_op(fork):
    code = f"""{PARALLEL}
        import threadpoolctl
        runtime = threadpoolctl.ThreadpoolController().select(user_api="openmp").info()[0]
        to.cos(np.zeros(2**20))
        if {fork}() == 0:
            signal.alarm(20)
            ran = []
            body = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(ran.append)
            ctypes.CDLL(runtime["filepath"]).GOMP_parallel(body, None, 2, 0)
            print(len(ran), flush=True)
            os._exit(0)
        print(os.wait()[1])
    """
    assert run_python(code).split() == ["2", "0"]


@needs_linux
@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="the sanitizer maps memory")
@pytest.mark.parametrize("spare", [6, 30], ids=["at once", "after a few"])
@pytest.mark.parametrize(
    "caller", ["work()", "t = threading.Thread(target=work); t.start(); t.join()"]
)
def test_when_the_system_refuses_a_thread(caller, spare):
    """There is too little address space left for the threads' stacks."""
    if "/libomp." in Path("/proc/self/maps").read_text():
        pytest.skip("LLVM's OpenMP ends the process")
    code = f"""{PARALLEL}
        import resource
        x, out = np.zeros(2**22), np.zeros(2**22)
        to.set_num_threads(32)
        def work():
            used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
            before = resource.getrlimit(resource.RLIMIT_AS)
            resource.setrlimit(resource.RLIMIT_AS, (used + ({spare} << 20), before[1]))
            totals = [to.cos(x, out=out).sum() for _ in range(2)]
            resource.setrlimit(resource.RLIMIT_AS, before)
            print(*totals, to.sum(to.cos(x)))
        {caller}
    """
    assert run_python(code).split() == ["4194304.0"] * 3


@needs_openmp
@needs_linux
@pytest.mark.parametrize("pause", [0, 0.01])
def test_a_loop_of_calls_in_a_new_process_gets_threads(pause):
    code = f"""
        import os, time, numpy as np, tensorops as to
        to.set_num_threads(2)
        x, before = np.ones(2**20), len(os.listdir("/proc/self/task"))
        for _ in range(100):
            to.exp(x)
            started = len(os.listdir("/proc/self/task")) - before
            if started:
                break
            time.sleep({pause})
        print(started)
    """
    assert int(run_python(code, env=environment())) >= 1


def floating_point_switch(mode):
    """Code that defines switch(on) for the calling thread, if this platform's way is known."""
    machine = platform.machine().lower()
    if sys.platform == "win32":
        value, mask = {"flush": (0x1000000, 0x3000000), "upward": (0x200, 0x300)}[mode]
        return f"def switch(on): ctypes.CDLL('ucrtbase')._controlfp(on * {value}, {mask})"
    if sys.platform != "linux" or machine not in ("x86_64", "aarch64"):
        pytest.skip("the layout of fenv_t is not known")
    word, bits = {
        ("x86_64", "flush"): (7, 0x8040), ("x86_64", "upward"): (7, 0x4000),
        ("aarch64", "flush"): (0, 1 << 24), ("aarch64", "upward"): (0, 1 << 22),
    }[machine, mode]  # fmt: skip
    return f"""def switch(on):
            libm, state = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
            libm.fegetenv(state)
            state[{word}] = state[{word}] & ~{bits} | on * {bits}
            libm.fesetenv(state)"""


@pytest.mark.parametrize(
    ("mode", "formula", "usual", "switched"),
    [
        ("flush", "to.mul(x, 1e-10)", 71362, 0),
        ("upward", "to.add(x, 1.0)", 0x3F800000, 0x3F800001),
    ],
    ids=["flush to zero", "round upward"],
)
@pytest.mark.parametrize("first", [0, 1], ids=["set later", "set first"])
def test_every_thread_uses_the_callers_floating_point_mode(first, mode, formula, usual, switched):
    code = f"""{PARALLEL}
        {floating_point_switch(mode)}
        x, f = np.full(2**23, 1e-30, "float32"), lambda x: {formula}
        for on in ({first}, {1 - first}, {first}):
            switch(on)
            results = [f(x), to.fuse(f)(x), *to.batch.map(f, x.reshape(16, -1))]
            switch(0)
            bits = [result.view("uint32") for result in results]
            print(min(map(np.min, bits)), max(map(np.max, bits)))
    """
    wanted = [f"{bits} {bits}" for bits in [usual, switched, usual, switched][first:][:3]]
    assert run_python(code).splitlines() == wanted
