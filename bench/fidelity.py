"""Run another project's installed tests with and without `fuse` on a module's public functions.

``python -m bench.fidelity scipy.special scipy.special.tests.test_logsumexp``. This file is also
the pytest plugin that adds the decorator.
"""

import argparse
import importlib
import inspect
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

_MODULE, _REPORT = "FIDELITY_MODULE", "FIDELITY_REPORT"
_START = "import sys, pytest; sys.path.append({!r}); pytest.main()"
_outcomes: dict[str, str] = {}


def fuse_public_functions(name: str) -> int:
    """Replace each wherever its package has imported it, and return how many there are."""
    import tensorops as to

    module = importlib.import_module(name)
    package = name.partition(".")[0]
    public = getattr(module, "__all__", None) or [key for key in dir(module) if key[0] != "_"]
    fused = {
        id(function): to.fuse(function)
        for function in (getattr(module, key, None) for key in public)
        if inspect.isfunction(function) and function.__module__.startswith(package)
    }
    for other_name, other in list(sys.modules.items()):
        for key, value in list(vars(other).items()) if other_name.startswith(package) else ():
            if id(value) in fused:
                setattr(other, key, fused[id(value)])
            elif type(value) is dict:  # SciPy keeps tables by function
                value.update({fused[id(each)]: value[each] for each in value if id(each) in fused})
    return len(fused)


def pytest_configure() -> None:
    """A pytest hook."""
    for name in filter(None, os.environ[_MODULE].split(",")):
        if not fuse_public_functions(name):
            raise SystemExit(f"{name} has no public Python functions")


def pytest_collection_modifyitems(items: list[Any]) -> None:
    """A pytest hook. Before the run, the report holds the tests to choose, or none for all."""
    if chosen := set(json.loads(Path(os.environ[_REPORT]).read_text())):
        items[:] = [item for item in items if item.nodeid in chosen]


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


def outcomes(module: str, tests: list[str], chosen: list[str]) -> dict[str, str]:
    """By test, the failure's message or nothing. With no module, nothing is fused."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "outcomes.json")
        report.write_text(json.dumps(chosen))
        settings = {_MODULE: module, _REPORT: str(report), "TENSOROPS_FUSE": "all"}
        # The checkout goes last on the path, so that its sources do not shadow the package.
        start = _START.format(str(Path(__file__).parents[1]))
        options = ["-p", "bench.fidelity", "-p", "no:cacheprovider", "-q", "--tb=line"]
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
    parser.add_argument("module", help="whose public functions are fused, or several with commas")
    parser.add_argument(
        "tests", nargs="+", help="installed test modules or packages, or absolute paths"
    )
    options = parser.parse_args()
    fused = outcomes(options.module, options.tests, [])
    failed = [test for test, message in fused.items() if message]
    plain = outcomes("", options.tests, failed) if failed else {}
    broken = {test: fused[test] for test in failed if not plain.get(test)}
    for test, message in broken.items():
        print(f"{test}\n    {message}")
    total = len(fused) - len(failed) + len(broken)
    print(f"{options.module}: {len(broken)} of {total} tests fail only with fuse")
    return bool(broken)


if __name__ == "__main__":
    sys.exit(main())
