"""Run another project's installed tests with and without `fuse` on a module's public functions.

``python -m bench.fidelity scipy.special scipy.special.tests.test_logsumexp``. This file is also
the pytest plugin that adds the decorator.
"""

import argparse
import gc
import importlib
import inspect
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from bench.checking import is_exact

_MODULE, _REPORT = "FIDELITY_MODULE", "FIDELITY_REPORT"
_THE_TESTS = "."  # in place of a module's name
_START = "import sys, pytest; sys.path.append({!r}); pytest.main()"
_outcomes: dict[str, str] = {}


def _replace(pairs: list[list[Any]]) -> None:
    """In every module and table, since libraries tell their functions apart by identity."""
    new = {id(old): other for old, other in pairs}
    tuples = []
    for holder in gc.get_referrers(*[old for old, _ in pairs]):
        if type(holder) is dict:
            holder.update({key: new[id(each)] for key, each in holder.items() if id(each) in new})
            holder.update({new[id(key)]: each for key, each in holder.items() if id(key) in new})
        elif type(holder) is list and not any(holder is pair for pair in pairs):
            holder[:] = [new.get(id(each), each) for each in holder]
        elif type(holder) is tuple:
            tuples.append([holder, tuple(new.get(id(each), each) for each in holder)])
    if tuples and type(pairs[0][0]) is not tuple:
        _replace(tuples)


def fuse_public_functions(name: str) -> int:
    """Return how many there are."""
    import tensorops as to

    module = importlib.import_module(name)
    package = name.partition(".")[0]
    public = getattr(module, "__all__", None) or [key for key in dir(module) if key[0] != "_"]
    functions = [
        function
        for function in (getattr(module, key, None) for key in public)
        if inspect.isfunction(function) and function.__module__.startswith(package)
    ]
    _replace([[function, to.fuse(function)] for function in functions])
    return len(functions)


def pytest_configure() -> None:
    """A pytest hook."""
    for name in filter(None, os.environ[_MODULE].split(",")):
        if name != _THE_TESTS and not fuse_public_functions(name):
            raise SystemExit(f"{name} has no public Python functions")


def pytest_collection_modifyitems(items: list[Any]) -> None:
    """A pytest hook. Before the run, the report holds the tests to choose, or none for all."""
    if chosen := set(json.loads(Path(os.environ[_REPORT]).read_text())):
        items[:] = [item for item in items if item.nodeid in chosen]


def pytest_pyfunc_call(pyfuncitem: Any) -> None:
    """A pytest hook."""
    import tensorops as to

    if _THE_TESTS in os.environ[_MODULE].split(","):
        pyfuncitem.obj = to.fuse(pyfuncitem.obj)


def pytest_runtest_logreport(report: Any) -> None:
    """A pytest hook."""
    if report.failed:
        crash = getattr(report.longrepr, "reprcrash", None)
        _outcomes[report.nodeid] = " ".join(str(getattr(crash, "message", "failed")).split())[:300]
    elif report.when == "call" and report.passed:
        _outcomes[report.nodeid] = ""


def pytest_sessionfinish() -> None:
    """A pytest hook."""
    Path(os.environ[_REPORT]).write_text(json.dumps(_outcomes))


def outcomes(module: str, tests: list[str], chosen: list[str], mode: str = "all") -> dict[str, str]:
    """By test, the failure's message or nothing. With no module, nothing is fused."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "outcomes.json")
        report.write_text(json.dumps(chosen))
        settings = {_MODULE: module, _REPORT: str(report), "TENSOROPS_FUSE": mode}
        # The checkout goes last on the path, so that its sources do not shadow the package.
        start = _START.format(str(Path(__file__).parents[1]))
        options = ["-p", "bench.fidelity", "-p", "no:cacheprovider", "-q", "--tb=line"]
        options += ["--rootdir", Path(folder).anchor]  # or the tests' names would lack their files
        command = [sys.executable, "-c", start, *options, "--pyargs", *tests]
        done = subprocess.run(
            command, cwd=folder, env=os.environ | settings, capture_output=True, text=True
        )
        found = json.loads(report.read_text())
    if not found or not isinstance(found, dict):
        raise SystemExit(f"no tests ran:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return found


def main() -> int:
    """Print the tests that only `fuse` fails; return 1 if there are any."""
    parser = argparse.ArgumentParser("python -m bench.fidelity", description=__doc__)
    parser.add_argument(
        "module",
        help="whose public functions are fused; several with commas; . for the tests themselves",
    )
    parser.add_argument(
        "tests", nargs="+", help="installed test modules or packages, or absolute paths"
    )
    parser.add_argument("--exact", action="store_true", help="run with TENSOROPS_FUSE=all,exact")
    parser.add_argument("--loops", action="store_true", help="give every loop to the loop machine")
    options = parser.parse_args()
    mode = "loops" if options.loops else "all"
    mode += ",exact" if options.exact or is_exact() else ""
    fused = outcomes(options.module, options.tests, [], mode)
    failed = [test for test, message in fused.items() if message]
    plain = outcomes("", options.tests, failed) if failed else {}
    broken = {test: fused[test] for test in failed if not plain.get(test)}
    for test, message in broken.items():
        print(f"{test.rpartition('-packages/')[2]}\n    {message}")
    total = len(fused) - len(failed) + len(broken)
    print(f"{options.module}: {len(broken)} of {total} tests fail only with fuse")
    return bool(broken)


if __name__ == "__main__":
    sys.exit(main())
