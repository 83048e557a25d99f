"""No statement that has run is undone or lost, whatever ends the next one."""

import signal
import sys

import numpy as np
import pandas as pd
import pytest
from fusion_oracle import check, counting
from oracle import peak_growth, run_python

import tensorops as to

pytestmark = pytest.mark.once
needs_alarms = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs alarms")


def in_a_process_with_alarms(body):
    """pytest-timeout has the alarms of this one."""
    return run_python(
        """
        import signal, numpy as np, tensorops as to

        def alarm(handler, delay, period=0):
            signal.signal(signal.SIGALRM, handler)
            signal.setitimer(signal.ITIMER_REAL, delay, period)

        def interrupt(*args):
            raise KeyboardInterrupt
        """
        + body
    )


@needs_alarms
@pytest.mark.parametrize("size", [3000, 1_000_000])
def test_an_interrupted_simulation_keeps_its_state(size):
    code = f"""
        @to.fuse
        def rebinding(u):
            done = 0
            try:
                while True:
                    u = u + np.sqrt(u * 0 + 1)
                    done += 1
            except KeyboardInterrupt:
                return u, done

        @to.fuse
        def updating(u):
            done = 0
            try:
                while True:
                    u += np.sqrt(u * 0 + 1)
                    done += 1
            except KeyboardInterrupt:
                return u, done

        @to.fuse
        def repeating(u):
            v = u.copy()
            try:
                for _ in range(10**9):
                    u[1:] += 1
                    v[:-1] += 1
            except KeyboardInterrupt:
                return u[1:], v[0]

        @to.fuse
        def filling(u):
            out, done = np.zeros((8, len(u))), 0
            try:
                while True:
                    out[done % 8] = u + (done + 1)
                    done += 1
            except KeyboardInterrupt:
                return out.max(0), done

        for function in (rebinding, updating, repeating, filling):
            for delay in (0.05, 0.061, 0.073):
                alarm(interrupt, delay)
                u, done = function(np.zeros({size}))
                assert done > 0 and u.min() == u.max() in (done, done + 1), (function, done, u)
    """
    in_a_process_with_alarms(code)


@needs_alarms
@pytest.mark.parametrize(
    "update",
    [
        "to.Tensor(u).add_(1)",
        "to.add(u[::-1], 1, out=u)",
        "to.Tensor(u)[u >= 0] = u + 1",
        "to.fuse(step)(u)",
        "to.batch.map(step, [u] * 4)",
    ],
)
def test_a_signal_handler_never_sees_half_an_update(update):
    code = f"""
        def step(u):
            u += np.cos(np.sin(np.tan(u * 0)))

        u, gaps = np.zeros(1 << 24), []
        alarm(lambda *args: gaps.append(np.ptp(u[::1000])), 0.003, 0.003)
        for _ in range(4):
            {update}
        alarm(signal.SIG_IGN, 0)
        assert gaps and not any(gaps) and u[0] >= 4
    """
    in_a_process_with_alarms(code)


@needs_alarms
def test_a_handlers_error_is_never_taken_for_a_refusal():
    code = """
        def fail(*args):
            raise ValueError("from the handler")

        @to.fuse
        def statistics(x):
            while True:
                np.average(np.clip(x, 0, 1), weights=np.roll(x, 1))

        for _ in range(60):
            alarm(fail, 0.03)
            try:
                statistics(np.ones(9000))
            except ValueError as error:
                assert "from the handler" in str(error)
    """
    in_a_process_with_alarms(code)


def test_little_work_is_ever_pending():
    def long(x):
        for _ in range(40):
            x = np.tanh(x) ** 1.5
        return x

    with counting() as counts:
        to.fuse(long)(np.ones(1 << 23))
    assert counts.runs >= 5


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    """A compiled ufunc that raises for a negative number, as one of Numba's may."""
    from numpy._core import _umath_tests

    return getattr(_umath_tests, "always_error_unary", None) or (
        lambda x: _umath_tests.always_error(x, x)
    )


def test_a_foreign_ufuncs_error_comes_at_its_own_statement(checked):
    def attempt(total, x):
        valid = False
        try:
            total += 1
            checked(x * 2)
            valid = True
            total += 10
        except RuntimeError:
            total += 100
        return valid

    def rounds(total, x):
        for _ in range(30):
            attempt(total, x)

    def left_early(total, x):
        for _ in (i for i in range(3)):
            total += 1
            total += checked(x)
            break

    total, x = np.zeros(50_000), np.ones(50_000)
    assert check(attempt, total, x) is False
    check(left_early, total, x, raises=True)
    to.fuse(rounds)(total, x)
    assert (total == 30 * 101).all()


@pytest.mark.parametrize("leaving", ["break", "return total", "raise KeyError"])
def test_a_generator_that_is_left_sees_the_writes_before(leaving, module_of):
    module = module_of(f"""
        def items(total, seen):
            try:
                yield 1
            finally:
                seen.append(float(total[0]))

        def f(total, seen):
            try:
                for _ in items(total, seen):
                    total += 1
                    {leaving}
                total += 10
            finally:
                total += 100
    """)
    total, seen = np.zeros(50_000), []
    check(module.f, total, seen, raises=None)


def test_an_interrupt_as_a_loop_is_left_is_raised_and_loses_nothing():
    class Interrupting(to._core.Watcher):
        def compute(self):
            if not attempts:
                attempts.append(1)
                raise KeyboardInterrupt

    def left_early(total):
        for _ in (i for i in range(3)):
            total += 1
            break
        return "went on"

    total, attempts = np.zeros(50_000), []
    with pytest.raises(KeyboardInterrupt):
        to._core.call_watched(Interrupting(), left_early, (total,), {})
    assert (total == 1).all()


def test_pending_labelled_objects_are_unpacked(rng):
    def corners(frame):
        (x0, y0), (x1, y1) = frame.min(), frame.max()
        return x0, y0, x1, y1, [(a, b) for a, b in (frame.min(), frame.max())]

    frame = pd.DataFrame(rng.random((65_536, 2)))
    assert to.fuse(corners)(frame) == corners(frame)


def test_pending_arrays_are_unpacked_into_arrays(rng):
    def rows(x):
        (a, b), c = x * 2, x + 1
        return [a, b, c, *[(d, e) for d, e in (x * 3, x * 4)]]

    check(rows, rng.random((2, 50_000)))


RECURSIONS = {
    "handed a Series": ("", "return s if not n else f(s, n - 1)"),
    "decorated": ("@to.fuse", "return s if not n else f(s, n - 1)"),
    "from a loop": ("@to.fuse", "for i in range(300):\n            if i == 299 and n: f(s, n - 1)"),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", RECURSIONS)
def test_deep_recursion_takes_no_c_stack(kind):
    decorator, body = RECURSIONS[kind]
    code = f"""
    import sys, pandas as pd, tensorops as to
    {decorator}
    def f(s, n):
        {body}
    sys.setrecursionlimit(200_000)
    to.fuse(f)(pd.Series([1.0]), 50_000)
    print("returned")
    """
    assert run_python(code) == "returned"


def test_arrays_inside_a_result_count_as_retained(rng):
    def indices(image):
        s = 0
        for _ in range(100):
            s = s + np.nonzero(image)[0]
        return s

    image = np.ones((700, 700))
    assert peak_growth(to.fuse(indices), image) < 70 << 20
    check(indices, image)


@pytest.mark.skipif(sys.platform == "win32", reason="IPython is slow to start there")
@pytest.mark.parametrize("mode", ["2", "2 --full"])
def test_autoreload_is_followed(mode, tmp_path):
    code = f"""
        import os, pathlib, sys
        from IPython.core.interactiveshell import InteractiveShell

        def save(factor):
            text = f"import tensorops as to\\n@to.fuse\\ndef f(x):\\n    return x * {{factor}}\\n"
            text += f"class A:\\n  @to.fuse\\n  def g(self, x):\\n    return x + {{factor}}\\n"
            pathlib.Path("edited.py").write_text(text)
            os.utime("edited.py", (2e9 + factor, 2e9 + factor))

        sys.path.insert(0, os.getcwd())
        shell = InteractiveShell.instance()
        save(2)
        for cell in ("%load_ext autoreload", "%autoreload {mode}", "import edited, numpy as np",
                     "f, a, x = edited.f, edited.A(), np.ones(50_000)"):
            shell.run_cell(cell).raise_error()
        for factor in (3, 40):
            shell.run_cell("print(f(x)[0], edited.f(x)[0], a.g(x)[0])")
            save(factor)
        shell.run_cell("print(f(x)[0], edited.f(x)[0], a.g(x)[0])")
    """
    printed = run_python(code, cwd=tmp_path).splitlines()
    assert printed == ["2.0 2.0 3.0", "3.0 3.0 4.0", "40.0 40.0 41.0"]
