"""Time suites side by side, and print a line for each case."""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import tensorops as to
from bench import peers
from bench.checking import exact_environment
from bench.processes import ROOT
from bench.suites import ENVIRONMENTS, SUITES
from bench.targets import Cases, speed_up, summary

Run = dict[str, Any]  # "machine", and the cases of each of the "suites"


def machine() -> dict[str, Any]:
    """What the figures were measured on."""
    cpuinfo, name = Path("/proc/cpuinfo"), platform.machine()
    cpu = dict(re.findall(r"(?m)^(.*?)\s*: (.*)", cpuinfo.read_text() if cpuinfo.exists() else ""))
    if "model name" in cpu:
        name = f"{cpu['model name']} (family {cpu.get('cpu family')}, model {cpu.get('model')})"
    return {
        "cpu": name,
        "python": platform.python_version(),
        "peers": peers.versions(),
        **to.info(),
    }


def choice(text: str) -> str:
    """For argparse: ``SUITE`` or ``SUITE:TEXT``, which must select a case."""
    suite, _, part = text.partition(":")
    if suite not in SUITES:
        raise argparse.ArgumentTypeError(f"no suite {suite!r}; there are {list(SUITES)}")
    if not any(part in name for name in SUITES[suite]):
        raise argparse.ArgumentTypeError(f"no case with {part!r} among {list(SUITES[suite])}")
    return text


def in_new_process(
    arguments: list[str],
    env: dict[str, str],
    prepare: Callable[[], None] | None = None,
    module: str = "bench.measure",
) -> tuple[Run, bool]:
    """What a new process measured, even if it then died, and whether all went well."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.json")
        command = [sys.executable, "-m", module, "--json", str(path), *arguments]
        done = subprocess.run(command, env=os.environ | env, preexec_fn=prepare, cwd=ROOT)
        return json.loads(path.read_text()) if path.exists() else {
            "suites": {}
        }, not done.returncode


def _measure(suite: str, text: str) -> Cases:
    """A case that fails is recorded as such, so that it costs no other case its figures."""
    cases: Cases = {}
    start = time.perf_counter()
    for name in (name for name in SUITES[suite] if text in name):
        try:
            cases[name] = times = SUITES[suite][name]()
        except ModuleNotFoundError as error:
            line = f"skipped: {error}"
        except Exception:
            cases[name], line = {}, f"FAILED\n{traceback.format_exc(-2)}"
        else:
            listed = "  ".join(f"{who} {value:.3g}" for who, value in times.items())
            line = f"{speed_up(suite, times):6.2f}x  {listed}"
        print(f"{suite}: {name:30} {line}", file=sys.stderr)
    print(f"{summary(suite, cases)}  [{time.perf_counter() - start:.0f} s]\n", file=sys.stderr)
    return cases


def main() -> int:
    """Return 1 if a case failed."""
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Suites: {'; '.join(SUITES)}.")
    parser.add_argument(
        "suites", nargs="*", type=choice, metavar="SUITE[:TEXT]", help="the cases with TEXT in them"
    )
    parser.add_argument("--exact", action="store_true", help="run with TENSOROPS_FUSE=exact")
    parser.add_argument("--json", type=Path, help="a file to save the times in")
    args = parser.parse_args()
    run: Run = {"machine": machine(), "suites": {}}
    passed = True
    for chosen in args.suites or SUITES:
        suite, _, text = chosen.partition(":")
        env = ENVIRONMENTS.get(suite, {}) | (exact_environment() if args.exact else {})
        if env.items() <= os.environ.items():
            cases = _measure(suite, text)
        else:
            child, child_passed = in_new_process([chosen], env)
            cases, passed = child["suites"].get(suite, {}), passed and child_passed
        run["suites"].setdefault(suite, {}).update(cases)
        passed &= all(cases.values())
        if args.json:
            args.json.write_text(json.dumps(run))
    return 0 if passed else 1


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        sys.exit(main())
