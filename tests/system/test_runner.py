"""``python -m tensorops`` runs a program as Python does, and a notebook's cells likewise."""

import os
import py_compile
import subprocess
import sys
import textwrap
import zipapp
from unittest import mock

import pytest

FUSES = """
import numpy as np
def work(x):
    return float(np.sqrt(x * x + 1).sum().round(3))
x = np.arange(200_000.0) % 7
"""
PROGRAMS = {
    "surroundings": """
        '''Its docstring.'''
        from __future__ import annotations
        import sys, __main__
        count: int = 3
        print(sys.argv, sys.path[0], __name__, __file__, __doc__, __spec__, __package__)
        print(sorted(globals()), __annotations__, vars(__main__) is globals(), sys.stdin.read())
    """,
    "thread limits": """
        import os, sys
        print("numpy" in sys.modules)
        os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
        "not a docstring"
        import numpy, threadpoolctl, tensorops
        print({pool["num_threads"] for pool in threadpoolctl.threadpool_info()}, __doc__)
        print(tensorops.get_num_threads())
    """,
    "a call before the imports": "import sys\nprint('numpy' in sys.modules)\nimport numpy",
    "nothing for NumPy": "import sys\nprint(sum(range(9)), {'numpy', 'argparse'} & {*sys.modules})",
    "a warning of syntax": "import numpy\nx = 1 is 1\nprint(x is 1)",
    "a file left open": """
        import numpy as np
        def square(x):
            return x * x
        out = open(1, "w", closefd=False)
        out.write(str(square(np.arange(3))))
    """,
    "a cycle from before NumPy's work": """
        import gc
        class Ring:
            def __del__(self):
                print("freed")
        ring = Ring()
        ring.next = ring
        import numpy as np
        ring = np.arange(3)
        gc.collect()
        print("end")
    """,
    "an exit code": "import sys; print(1); sys.exit(3)",
    "an exit message": "raise SystemExit('no')",
    "a traceback": """
        import numpy as np
        def inner(x):
            return (x * 2) + x[:3]
        def outer():
            try:
                inner(np.ones(100_000))
            except ValueError as error:
                raise KeyError(1) from error
        outer()
    """,
    "a syntax error": "x = (1,\ny = 2 +\n",
    "an interrupt": "raise KeyboardInterrupt",
    "functions as they were": """
        import dis, inspect
        def f(x):
            return x * 2
        f(1), dis.dis(f), print(inspect.getsource(f))
    """,
    "pickles and processes": FUSES
    + textwrap.dedent("""
        import atexit, multiprocessing, pickle
        class Point:
            pass
        if __name__ == "__main__":
            atexit.register(lambda: print(work(x)))
            print(type(pickle.loads(pickle.dumps(Point()))) is Point)
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.map(work, [x]))
    """),
    "top-level loops": """
        import numpy as np
        from math import *
        u = np.ones(100_000)
        for i in range(5000):
            if i % 1000 == 0:
                u[1:] += u[:-1] * 2
                v = u + 1
        else:
            print(u[-1], v[-1], i, [floor(k / 2) for k in range(3000)][-1])
    """,
}


def run(folder, *arguments):
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, input="typed", capture_output=True, text=True
    )
    return done.returncode, done.stdout, done.stderr


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_script_runs_as_under_python(name, tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/script.py").write_text(textwrap.dedent(PROGRAMS[name]))
    arguments = "folder/script.py", "--profile", "-m", "a b"
    assert run(tmp_path, "-m", "tensorops", *arguments) == run(tmp_path, *arguments)
    assert [path.name for path in tmp_path.rglob("*.py*")] == ["script.py"]


@pytest.mark.parametrize("arguments", [("-m", "package", "-x"), ("package", "-x")], ids=" ".join)
def test_a_module_or_a_folder_runs_as_under_python(arguments, tmp_path):
    (tmp_path / "package").mkdir()
    (tmp_path / "package/__init__.py").touch()
    text = (
        "import os, sys; print(sys.argv, __package__, __spec__.name, os.path.abspath(sys.path[0]))"
    )
    (tmp_path / "package/__main__.py").write_text(text)
    assert run(tmp_path, "-m", "tensorops", *arguments) == run(tmp_path, *arguments)


def test_a_programs_own_modules_may_have_standard_names(tmp_path):
    for name in "html", "locale", "argparse", "dataclasses":
        (tmp_path / f"{name}.py").write_text(f"print('my {name}')")
    text = (
        "import dataclasses" + FUSES + "print(sum([work(x[:9]) for _ in range(999)]))\nimport html"
    )
    (tmp_path / "script.py").write_text(text)
    assert run(tmp_path, "-m", "tensorops", "script.py") == run(tmp_path, "script.py")


@pytest.mark.parametrize(
    "command",
    ["job.pyc", "app", "-mjob", "-m compiled", "-P folder", "-I folder", "-m spawning.job"],
)
def test_whatever_python_takes_as_a_program(command, tmp_path):
    text = "import sys; print(sys.argv, __name__)"
    for path in "job.py", "folder/__main__.py", "spawning/__init__.py":
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text("import multiprocessing" if "init" in path else text)
    (tmp_path / "spawning/job.py").write_text(
        "import multiprocessing as mp\nclass Point: pass\ndef make(): return Point()\n"
        "if __name__ == '__main__':\n"
        " with mp.get_context('spawn').Pool(1) as pool: print(type(pool.apply(make)) is Point)"
    )
    for name in "job.pyc", "compiled.pyc":
        py_compile.compile(tmp_path / "job.py", tmp_path / name)
    zipapp.create_archive(tmp_path / "folder", tmp_path / "app")
    words = command.split()
    flags = [words.pop(0)] if words[0] in ("-P", "-I") else []
    wanted = run(tmp_path, *flags, *words)
    assert run(tmp_path, *flags, "-m", "tensorops", *words) == wanted and wanted[0] == 0


def test_an_error_in_a_packages_init_has_its_traceback(tmp_path):
    (tmp_path / "package").mkdir()
    (tmp_path / "package/__init__.py").write_text("raise ImportError('mine')")
    code, _, complaint = run(tmp_path, "-m", "tensorops", "-m", "package.job")
    assert code == 1 and '__init__.py", line 1' in complaint and "ImportError: mine" in complaint


def test_later_errors_at_the_prompt_have_their_own_tracebacks(tmp_path):
    (tmp_path / "script.py").write_text("1 / 0")
    complaint = run(tmp_path, "-i", "-m", "tensorops", "script.py")[2]
    assert "NameError" in complaint and complaint.count("script.py") == 1
    (tmp_path / "script.py").write_text("raise SystemExit(3)")
    complaint = run(tmp_path, "-i", "-m", "tensorops", "script.py")[2]
    assert "SystemExit: 3" in complaint and "_launcher" not in complaint


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        (
            "print(input(), sys.argv[1:]); sys.exit(3)",
            3,
            "The output and the exit code are the same",
        ),
        (
            "print(1); print('tensorops.__main__' in sys.modules)",
            1,
            "line 2:\n  plain: False\n  fused: True",
        ),
        ("sys.exit('tensorops.__main__' in sys.modules)", 1, "0 plain, 1 fused"),
    ],
)
def test_compare(text, code, words, tmp_path):
    (tmp_path / "script.py").write_text(f"import sys; {text}")
    status, printed, report = run(tmp_path, "-m", "tensorops", "--compare", "script.py", "-x")
    assert (status, printed) == (code, run(tmp_path, "script.py", "-x")[1])
    assert words in report and " s, fused " in report


IS_FUSED = """
def is_fused():
    code = __import__("sys")._getframe(1).f_code
    return "@fuse" in code.co_names + code.co_freevars
"""
MAINS = {
    "a call": "print(work(x))",
    "argparse": "import argparse\nparser = argparse.ArgumentParser()\n"
    "parser.set_defaults(run=lambda: print(work(x)))\nparser.parse_args().run()",
    "click": "import click\n@click.command()\ndef main():\n print(work(x))\nmain()",
    "typer": "import typer\ndef main():\n print(work(x))\ntyper.run(main)",
}


@pytest.mark.parametrize("name", MAINS)
def test_the_functions_that_it_calls_are_fused(name, tmp_path):
    pytest.importorskip(name if name != "a call" else "numpy")
    text = "# coding: latin-1\n# é" + FUSES + MAINS[name]
    (tmp_path / "script.py").write_bytes(text.replace("\n", "\r\n").encode("latin-1"))
    code, printed, report = run(tmp_path, "-m", "tensorops", "--profile", "script.py")
    assert (code, printed) == run(tmp_path, "script.py")[:2]
    assert "of it in tensorops" in report
    checking = text.replace("def work(x):", f"{IS_FUSED}\ndef work(x):\n    assert is_fused()")
    (tmp_path / "script.py").write_bytes(checking.encode("latin-1"))
    assert run(tmp_path, "-m", "tensorops", "script.py")[:2] == (0, printed)


@pytest.mark.parametrize(
    ("arguments", "code", "text"),
    [
        (["missing.py"], 2, "No such file"), (["-m", "missing"], 1, "No module named missing"),
        (["--fast", "script.py"], 2, "unrecognized arguments: --fast"),
        (["--profile"], 2, "required"),
        (["--help"], 0, "print the costliest lines"),
    ],
)  # fmt: skip
def test_a_bad_command_gets_a_short_message(arguments, code, text, tmp_path):
    status, printed, complaint = run(tmp_path, "-m", "tensorops", *arguments)
    assert status == code and text in printed + complaint and len(complaint.splitlines()) <= 2


@pytest.mark.slow
def test_in_a_kernel(tmp_path):
    manager = pytest.importorskip("jupyter_client.manager")
    kernel, client = manager.start_new_kernel(cwd=tmp_path)

    def cell(text):
        shown = {}

        def keep(message):
            content = message["content"]
            shown.update(content.get("data", {}))
            shown.update({"error": content["ename"]} if "ename" in content else {})

        client.execute_interactive(text, output_hook=keep, timeout=60)
        return shown

    try:
        assert cell(FUSES + IS_FUSED) == {} and cell("is_fused()") == {"text/plain": "False"}
        wanted = cell("work(x)")
        assert cell("%load_ext tensorops") == {} and cell("work(x)") == wanted
        assert cell("is_fused()") == {"text/plain": "True"}
        assert cell("y = x * 2; y += 1; 1 / 0") == {"error": "ZeroDivisionError"}
        assert cell("import asyncio; await asyncio.sleep(0); type(y), y[1]") == {
            "text/plain": "(numpy.ndarray, np.float64(3.0))"
        }
        assert cell("get_ipython().run_cell(''); is_fused()") == {"text/plain": "True"}
        loops = "".join(f"{' ' * n}for i in [1]:\n" for n in range(19))
        assert cell(f"{loops}{' ' * 19}i = 7") == {} and cell("i") == {"text/plain": "7"}
        table = cell("%%tensorops_profile\nfor _ in range(99): np.sort(x * 2 * ('<b>' < 'c'))")
        assert "np.sort ran in NumPy" in table["text/html"] and "&lt;b&gt;" in table["text/html"]
        assert cell("%unload_ext tensorops") == {}
        assert cell("is_fused()") == {"text/plain": "False"}
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)


COUNTING = """
import atexit, numpy as np
from tensorops._rewriter import expressions
calls, pending = [], expressions.Expressions.pending
expressions.Expressions.pending = lambda *args: calls.append(1) or pending(*args)
atexit.register(lambda: print(len(calls)))
x = np.ones(100)
"""
LARGE_PROGRAMS = {
    "lambdas": lambda n: "fs = [\n" + "lambda x: x * 2,\n" * n + "]\nfor f in fs: y = f(x)\n",
    "statements": lambda n: "y = x * 2 + 1\n" * n,
    "a table": lambda n: "y = np.array([\n" + "[1, -2.5],\n" * n + "])\n",
    "calls of a long formula": lambda n: (
        f"def f(x): return {' + '.join(['x * 2'] * 500)}\nfor _ in range({n // 50}): y = f(x)\n"
    ),
}


@pytest.mark.parametrize("name", LARGE_PROGRAMS)
def test_rewriting_does_not_grow_with_a_large_program(name, tmp_path):
    def rewritten_expressions(size):
        (tmp_path / "counting.py").write_text(COUNTING)
        text = f"from counting import np, x\n{LARGE_PROGRAMS[name](size)}print(y.sum())"
        (tmp_path / "script.py").write_text(text)
        total, count = run(tmp_path, "-m", "tensorops", "script.py")[1].split()
        assert total == run(tmp_path, "script.py")[1].split()[0]
        return int(count)

    assert 0 < rewritten_expressions(1000) == rewritten_expressions(3000)


def test_coverage_sees_every_branch(tmp_path):
    pytest.importorskip("coverage")
    endings = [
        "if k: \n  y += 1", "if k:\n  y += 1\n elif y[0]:\n  y -= 1", "while k:\n  k -= 1",
        "for _ in range(k):\n  y += 1", "match k:\n  case 1:\n   y += 1",
        "try:\n  if k:\n   y += 1\n except ValueError: pass",
        "try:\n  int('x')\n except ValueError:\n  if k:\n   y += 1",
        "with np.errstate():\n  if k:\n   y += 1",
        "try:\n  while k:\n   k -= 1\n except ValueError: pass",
        "try: y += 1\n except ValueError: pass\n else:\n  if k:\n   y += 1",
    ]  # fmt: skip
    text = "import numpy as np, tensorops as to\n" + "".join(
        f"@to.fuse\ndef f(x, k):\n y = x * 2\n {ending}\n"
        "for x, k in (1, 0), (0, 0), (1, 1): f(np.full(100_000, x), k)\n"
        for ending in endings
    )
    (tmp_path / "script.py").write_text(text)
    reports = []
    for mode in "off", "auto":
        with mock.patch.dict(os.environ, TENSOROPS_FUSE=mode):
            assert run(tmp_path, "-m", "coverage", "run", "--branch", "script.py")[0] == 0
        reports.append(run(tmp_path, "-m", "coverage", "report", "-m", "--include", "script.py")[1])
    assert reports[0] == reports[1] and "script.py" in reports[0]


def test_a_librarys_function_is_fused_once_that_repays_rewriting_it(tmp_path):
    (tmp_path / "site-packages").mkdir()
    (tmp_path / "site-packages" / "maths.py").write_text("def f(x):\n    return x * 2 + 1\n")
    (tmp_path / "main.py").write_text(
        textwrap.dedent("""
            import sys
            sys.path.append(sys.path[0] + "/site-packages")
            import maths, numpy as np
            from tensorops._fusing.overhead import COMPILING
            x = np.ones(10_000)
            for calls in (1, 30):
                before = COMPILING.seconds
                totals = {float(total) for total in [maths.f(x).sum() for _ in range(calls)]}
                print(totals, COMPILING.seconds > before)
        """)
    )
    command = [sys.executable, "-m", "tensorops", "main.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == ["{30000.0} False", "{30000.0} True"]
