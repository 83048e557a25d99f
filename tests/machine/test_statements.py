"""Python's syntax in a loop on the machine: its order, its scopes, its errors and its frames."""

import signal
import sys
import threading

import numpy as np
import pytest
from fusion_oracle import counting, taking
from loop_oracle import forcing, same
from oracle import run_python

import tensorops as to
from tensorops._core import counts

PRELUDE = """
import contextlib, functools, sys
g, log = 1, []
def bump(n=1):
    global g
    g += n
    return g
def callers(): return sys._getframe(1).f_locals
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
def fail(n): return fail(n - 1) if n else [][0]
def named(a, b=2, /, c=3, *, d=4): return a, b, c, d
def adder(n):
    def add(m):
        nonlocal n
        n += m
        return n
    return add
class Point:
    scale = 2
    def __init__(self, x): self.x, self.__hidden = x, 1
    def moved(self, by): self.x += by * self.scale + self.__hidden; return self
    @property
    def twice(self): return 2 * self.x
    @staticmethod
    def unit(): return 1
    def __add__(self, other): return bump()
    def __getitem__(self, key): return key, g
class Noisy:
    def __init__(self, out): self.out = out
    def __del__(self): self.out.append(("end", g))
"""
BODIES = [
    "out.append((g + bump(), bump() + g, [g, bump(), g], Point(1) + g, Point(1)[i - 1, g:]))",
    "global g; g += i; out.append((sys.modules[__name__] if 0 else g, globals()['g'], bump()))",
    "global g; g = 0.5; globals()['g'] = i; out.append(g); del g; g = 2",
    "global len; out.append(len('ab')); len = abs if i == 9 else lambda x: i",
    "out.append((fib(i + 5), named(i), named(1, 5, d=i), named(0, c=i)))",
    "a, k = (1, 2), {}; "
    "out.append((named(*a), named(i, *a, **k), named(*[i]), named(*a, **{'d': 0})))",
    "out.append((functools.partial(named, 1)(i, 5), functools.partial(Point, i)().x)); Point()",
    "a = [1]; b = a; a += [i]; a = a + b; a.insert(0, 'xyz'[i - 1]); a *= 2; out.append((a, b))",
    "for z in 0j, 2j, 2.0000000001j, 3 + 4j: out.append((1 if abs(z) <= 2 else 0, 1 if abs(z) < 5 "
    "else 0))",
    "p = Point(i)\nif i == 2: Point.x = property(lambda self: 9, lambda self, x: 0)\n"
    "out.append(p.x)\nif i == 3: del Point.x",
    "d = {0: 0}\nfor k in d: del d[0]; d[0] = 0",
    "out.append(named(a=1))", "out.append(named(1, 2, 3, c=1))", "out.append(named())",
    "out.append(i); fail(i) if i == 2 else 0", "fail(200)", "out.append(undefined)",
    "out.append(bump()) if i < 2 else later + bump(); later = 1; del later",
    "add = adder(i); out.append((add(1), add(2)))",
    "p = Point(i); out.append((p.moved(2).moved(1).x, p.twice, p.unit(), Point.scale)); p.y = 1",
    "Point(i).missing", "Point(i).twice = 3", "(1).x = 2",
    "n = Noisy(out); bump(); out.append(i); Noisy(out); out.append([Noisy(out)] and 0); n = 0",
    "a, (b, c), d = i, [1, 2], 3; a, b = b, a; a = e = [a]; e += [2]; out.append((a, b, c, d))",
    "a, b = range(i)", "a, *b = range(i + 1); out.append(b)",
    "out.append((i and 'y', i or [], not i, 0 < i < 3, 1 < i + 1 <= bump() < 4, i if i % 2 else "
    "None))",
    "out.append([(j, k) for j in range(i) if j != 1 for k in (j, i)] + [i for i in 'ab'])",
    "out.append(({i: g}, {i}, f'{i:02}{g!r}', {j: i for j in range(2)}, sum(j * i for j in "
    "range(3))))",
    "out.append((lambda j=i: j + i)()); h = lambda: i; out.append(h)",
    "def h(): return i\nclass K:\n def m(self): pass\nout.append((h, h(), K, K.m))",
    "if (n := i * 2) > 2 and n + (n := 1): out.append(n)",
    "try: 1 / (i - 1)\nexcept ZeroDivisionError as e: out.append(str(e)); continue\nout.append(i)",
    "try:\n if i == 2: break\n if i == 7: return 7\nfinally: out.append(i)",
    "with contextlib.suppress(KeyError):\n if i == 3: return out, i\n {}[i]",
    "try: fail(1)\nexcept IndexError: raise ValueError(i)", "assert i < 2, f'{i}'",
    "for j in range(5, -i, -2):\n if j == 1: break\nelse: out.append('else'); continue\n"
    "out.append(j)",
    "j = 0\nwhile j < i:\n j += 1\n if j == 2: continue\n if j == 3: break\nelse: out.append(j)",
    "items = [1, 2]\nfor j in items:\n if len(items) < 5: items.append(j + i)\nout.append(items)",
    "d = {1: 2, (1, 2): 3}\nd[i, 2] = d.get(i, 0) + d[1, 2]\n"
    "for k, v in d.items(): out.append((k, v, k in d))",
    "d = {1: 2}\nfor k in d: d[k + 1] = 0", "for j in 5: pass", "for j in range(1, 2, 0): pass",
    "for j, k in zip(iter(out[:]), (x for x in 'ab')): out.append(k)\nout.append(i)",
    "for j in range(2**63 - 2, 2**63 + 1): out.append(j)",
    "match i:\n case 1: continue\n case int(j): out.append(j)",
    "import os.path as p; from math import pi; out.append((p.sep, pi)); j: int = 2",
    "out.append((callers()['i'], 'out' in dict(callers())))",
    "np.seterr(under='raise' if i == 2 else 'ignore'); out.append(np.float64(1e-200) * 1e-200)",
    "x = 1\nfor j in range(70): x *= 2\nout.append(x)\nx = x // 2**69 / 3\nout.append(x)",
]  # fmt: skip


@pytest.mark.parametrize("body", BODIES)
@pytest.mark.parametrize("header", ["for i in range(4):", "i = -1\n while (i := i + 1) < 4:"])
def test_a_body(header, body):
    lines = [f"  {line}" for line in body.splitlines()]
    source = "\n".join([PRELUDE, "def f(out):", f" {header}", *lines, " else: out.append(g)"])
    with np.errstate():
        same(source + "\n return i\n", [], raises=None)


def test_the_variables_are_right_after_an_error():
    function = """
        def f(x):
            total = 0
            try:
                for i in range(9):
                    last = x * i
                    total += x[i]
            except IndexError as error:
                return i, total, last, error.__traceback__.tb_frame.f_locals["i"]
    """
    same(function, np.arange(4.0), handovers=1)


def test_loops_in_generators_and_variadic_functions():
    def rows(*sizes, **named):
        for size in sizes:
            words = []
            for i in range(size):
                words.append(f"{i}{named}")
            yield words

    with forcing(), taking("machine_run"):
        assert list(to.fuse(rows)(2, 3, sep=1)) == list(rows(2, 3, sep=1))


def test_endless_recursion_is_an_error():
    def deeper(n):
        return deeper(n + 1)

    with forcing(), pytest.raises(RecursionError):
        to.fuse(lambda: [deeper(n) for n in range(2)])()


def test_endless_recursion_of_a_function_that_is_on_the_machine():
    code = """
        import threading, tensorops as to
        @to.fuse
        def depth(n):
            return n and depth(n - 1) + 1
        def run():
            print({depth(3) for _ in range(99)}, depth(500))
            try:
                depth(-1)
            except RecursionError:
                print("too deep")
        threading.stack_size(1 << 20)
        threading.Thread(target=run).start()
    """
    assert run_python(code) == "{3} 500\ntoo deep"


def total_of(n):
    total = 0.0
    for i in range(n):
        total += i * 0.5
    return total


def test_a_long_loop_goes_to_the_machine_and_a_short_one_does_not():
    before = counts()["machine_run"]
    assert to.fuse(total_of)(3) == total_of(3)
    assert counts()["machine_run"] == before
    with taking("machine_run"):
        assert to.fuse(total_of)(5000) == total_of(5000)


def test_a_function_that_is_called_often_goes_to_the_machine():
    def slope(t, y, k=2):
        return np.array([y[1], -k * y[0] + t])

    fused, y = to.fuse(slope), np.array([1.0, 2.0])
    with taking("machine_run", 100):
        for t in range(200):
            assert fused(t, y, k=3).tolist() == slope(t, y, k=3).tolist()
    with pytest.raises(IndexError):
        fused(0, y[:1])


def test_a_loop_that_does_not_gain_goes_back_to_python():
    def words(n):
        text = ""
        for i in range(n):
            text = f"{text[-3:]}{i}".upper()
        return text

    before = counts()["handover"]
    assert to.fuse(words)(20_000) == words(20_000)
    assert 0 < counts()["handover"] - before < 1000


@pytest.mark.parametrize(
    "form", ["enumerate(sizes)", "zip(range(9999), sizes)", "enumerate(iter(sizes))"]
)
def test_later_rounds_with_large_arrays_still_fuse(form, module_of):
    f = module_of(f"""
        def f(x, sizes):
            totals = []
            for i, size in {form}:
                totals.append((i, (x[:size] * 2 + 1).max()))
            return totals
    """).f
    x, sizes = np.arange(150_000.0), [3] * 3000 + [150_000] * 5 + [3] * 500
    with taking("machine_run"), counting() as seen:
        assert to.fuse(f)(x, sizes) == f(x, sizes)
    assert seen.ops >= 3 * 4


def test_a_loop_over_the_rows_of_a_pending_array_goes_to_the_machine(rng):
    def total_of_rows(x):
        x, total = x * 2, 0
        for k in range(len(x)):
            total += np.dot(x[k], x[k] + 1)
        return total

    x = rng.random((3000, 4))
    with taking("machine_run"):
        assert to.fuse(total_of_rows)(x) == total_of_rows(x)


def test_a_loop_inside_a_with_block_stays_on_the_machine():
    def sweeps(x):
        for _ in range(200):
            with np.errstate(all="ignore"):
                for i in range(1, len(x)):
                    x[i] += x[i - 1] / 9
        return x

    with taking("machine_run", 190):
        assert (to.fuse(sweeps)(np.ones(99)) == sweeps(np.ones(99))).all()


def test_a_large_callee_of_a_cold_loop_fuses():
    def repeat(function):
        return [function(n) for n in range(400)]

    x = np.arange(150_000.0)
    with taking("machine_run"), counting() as seen:
        results = to.fuse(repeat)(lambda n: n if n < 390 else (x * n + 1).max())
    assert results[-1] == 149_999 * 399 + 1
    assert seen.ops >= 3 * 7


def test_a_debugger_sees_each_round():
    lines, previous = [], sys.gettrace()

    def tracer(frame, event, _):
        lines.append(frame.f_lineno * (frame.f_code.co_name == "total_of" and event == "line"))
        return tracer

    sys.settrace(tracer)
    try:
        to.fuse(total_of)(3000)
    finally:
        sys.settrace(previous)
    assert lines.count(total_of.__code__.co_firstlineno + 3) >= 3000


is_stopped = False


def spin():
    count = 0
    while not is_stopped:
        count += 1
    return count


def test_another_thread_has_its_turn_and_is_seen():
    timer = threading.Timer(0.02, lambda: globals().update(is_stopped=True))
    timer.start()
    with taking("machine_run"):
        assert to.fuse(spin)() > 0
    globals().update(is_stopped=False)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs an alarm")
def test_a_signal_ends_the_loop_between_two_statements():
    code = """
        import signal, numpy as np, tensorops as to
        @to.fuse
        def f(x):
            count = 0
            try:
                while True:
                    x = x + 1
                    count += 1
            except KeyboardInterrupt:
                return x[0] - count in (0, 1) and count > 0
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.5)
        print(f(np.zeros(2)), to._core.counts()["machine_run"])
    """
    assert run_python(code) == "True 1"


def test_threads_run_one_function_at_once(frequent_switches):
    def walk(rng, n):
        x = np.zeros(2)
        for _ in range(n):
            x = x + np.array([rng.integers(3), fib(3)]) + len(str(n))
        return x

    def fib(n):
        return n if n < 2 else fib(n - 1) + fib(n - 2)

    results, fused = {}, to.fuse(walk)

    def run(seed):
        results[seed] = fused(np.random.default_rng(seed), 2000).tolist()

    threads = [threading.Thread(target=run, args=(seed,)) for seed in range(6)]
    with forcing():
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert results == {seed: walk(np.random.default_rng(seed), 2000).tolist() for seed in range(6)}


def test_a_scripts_top_level(tmp_path):
    (tmp_path / "script.py").write_text(
        "import numpy as np, tensorops as to\n"
        "def peek(): return total, i\n"
        "x, total, seen = np.arange(3000.0), 0, []\n"
        "for i, item in enumerate(x):\n"
        "    total += item\n"
        "    if i % 1000 == 999: seen.append((peek(), globals()['i'], f'{total}'))\n"
        "squares = [k * total for k in range(3000)]\n"
        "print(seen, total, i, item, squares[-1], 'k' in globals())\n"
        "print(to._core.counts()['machine_run'] > 0)\n"
    )
    run = "import runpy, sys; sys.argv = ['', 'script.py']; runpy.run_{}, run_name='__main__')"
    plain = run_python(run.format("path('script.py'"), cwd=tmp_path).splitlines()
    fused = run_python(run.format("module('tensorops'"), cwd=tmp_path).splitlines()
    assert fused == [plain[0], "True"]


def test_explain_and_the_profile_name_what_held_a_loop_back():
    def body(n):
        total = 0.0
        for i in range(n):
            for j in range(50):
                total += i * j
            total += np.percentile([i, total], 50) % 7
        return total

    listing = to.fuse(body).explain(300)
    assert "a loop ran on the loop machine" in listing
    assert "Python had to run np.percentile([i, total], 50) at test_statements.py" in listing
    with to.profile() as report:
        to.fuse(body)(300)
    assert "the loop machine left np.percentile" in str(report)
