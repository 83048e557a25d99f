"""A script's neighbouring statements share a pass, and no other code can tell."""

import subprocess
import sys
import textwrap

import pytest

START = """
import numpy as np
x = np.linspace(0, 1, 200_000)
"""
HELPER = """
from tensorops._core import Watcher, hooks
class Passes(Watcher):
    runs = 0
    def compute(self):
        self.runs += 1
PASSES = Passes()
hooks.new_watcher = lambda: PASSES
"""
AT_EXIT = """
import atexit, __main__ as main
atexit.register(lambda: print(type(main.a), main.a[7], type(main.b), main.b[7]))
"""
SCRIPTS = {
    "aliases and updates": """
        a = x * 2
        b = a
        b += 1
        c = a[::2]
        x *= 3
        d = (a + x).sum()
        a = a - d
        print(type(a), type(d), c.base is b, a[5], b[5], c[5], d, x[5])
    """,
    "loops": """
        u = x.copy()
        for k in range(700):
            v = u * 0.5 + k
            u = v - x
        while u[3] > 1:
            w = u / 2
            u = w * 1
        print(type(u), type(v), type(w), u[3], v[3], [type(w) for _ in range(2)])
    """,
    "functions and classes": """
        a = x + 1
        shown = a * 2
        class Holder:
            kind = type(a)
        b = a * 3
        print(Holder.kind, type(b), next(type(shown) for _ in "a"))
    """,
    "an error": """
        import at_exit
        a = x + 1
        b = a * 2
        c = b + x[:3]
    """,
    "a thread that reads a global": """
        import threading
        latest, kinds, is_done = x, set(), False
        def watch():
            while not is_done:
                kinds.add(type(latest))
        thread = threading.Thread(target=watch)
        thread.start()
        while not kinds:
            pass
        for k in range(30):
            half = x * k
            latest = half + 1
        is_done = True
        thread.join()
        print(kinds, latest[9])
    """,
    "a finaliser": """
        class Clearing:
            def __del__(self):
                self.array.fill(0)
        y, holder = x + 1, Clearing()
        holder.array = y
        a = y * 2
        holder = a + 1
        print(a[9], holder[9], y[9])
    """,
    "a table that is not rewritten": "a = x * 2\nb = [type(a)," + "\n0," * 200 + "]\nprint(b[0])",
}  # fmt: skip


def run(folder, text, *options, first=""):
    (folder / "helper.py").write_text(HELPER)
    (folder / "at_exit.py").write_text(AT_EXIT)
    (folder / "script.py").write_text(first + START + textwrap.dedent(text))
    command = [sys.executable, *options, "script.py"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return done.returncode, done.stdout, done.stderr


@pytest.mark.parametrize("name", SCRIPTS)
def test_as_under_python(name, tmp_path):
    plain = run(tmp_path, SCRIPTS[name])
    assert run(tmp_path, SCRIPTS[name], "-m", "tensorops") == plain and plain[1]


@pytest.mark.parametrize(
    ("elsewhere", "passes"),
    [("", 1), ("def f(): return a", 2), ("def f(): return globals()", 3)],
)
def test_statements_share_a_pass(elsewhere, passes, tmp_path):
    text = f"""
        {elsewhere}
        print(end="")
        before = PASSES.runs
        a = x * 2 + 1
        b = a * a - x
        c = np.sqrt(b) + a
        print(end="")
        print(PASSES.runs - before)
    """
    outcome = run(tmp_path, text, "-m", "tensorops", first="from helper import PASSES")
    assert outcome == (0, f"{passes}\n", "")
