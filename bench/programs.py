"""Time other people's whole programs under ``python`` and under ``python -m tensorops``.

CHECKOUTS holds a clone named owner+name for each entry of programs.json.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bench import stand_in
from bench.checking import have_same_bits
from bench.measure import machine
from bench.targets import EXACT_PROGRAMS, PROGRAMS, PROGRAMS_WITH_IMPORTS, Cases, summary
from bench.timing import US, Times

Results = dict[str, Any]  # arrays, by where they came from

LAST_BITS = 1e-5  # of the largest value
_NUMBER = re.compile(r"-?(?:\d+\.?\d*(?:e[-+]?\d+)?|\binf\b)|\bnan\b")
_IMPORT = re.compile(r"(?m)^import time: +(\d+) \|")
# Printed lines that differ from run to run.
_CLOCK = re.compile(r"(?m)^.*(Took|Execution time|CPU time|Date:|Time: +\d+:|\.py ).*$")
_UNUSED = shutil.ignore_patterns(".git", "*.gif", "*.mp4", "*.pdf", "*.ipynb", "*.h5")


class Program(NamedTuple):
    """An entry of programs.json."""

    name: str
    repo: str
    commit: str
    path: str
    kind: str = ""
    argv: Sequence[str] = ()
    subs: Sequence[Sequence[str]] = ()  # a pattern, its replacement, and perhaps another file
    cells: Sequence[int] = ()  # which of a notebook's code cells
    driver: Sequence[str] = ()  # lines to append
    note: str = ""  # why it magnifies differences in the last bits


class Turn(NamedTuple):
    """One run."""

    whole: float  # seconds
    work: float  # those outside imports
    results: Results


class Outcome(NamedTuple):
    """The best times of each side, which are empty after a failure."""

    work: Times
    whole: Times
    is_identical: bool
    line: str


class CannotRun(Exception):
    """The program could not be set up, or it ended with an error."""


def _source(program: Program, checkout: Path) -> str:
    text = (checkout / program.path).read_text(encoding="utf-8")
    if program.cells:
        code = [cell["source"] for cell in json.loads(text)["cells"] if cell["cell_type"] == "code"]
        text = re.sub(r"(?m)^%.*", "", "\n".join("".join(code[index]) for index in program.cells))
    return "\n".join([text, *program.driver, ""])


def prepare(program: Program, checkouts: Path, folder: Path) -> Path:
    """Copy its repository into the folder, make the substitutions, and return the script."""
    checkout, copy = checkouts / program.repo.replace("/", "+"), folder / "repo"
    head = subprocess.run(["git", "-C", checkout, "rev-parse", "HEAD"], capture_output=True)
    if head.stdout.decode().strip() != program.commit:
        raise CannotRun(f"{checkout} is not a clone at {program.commit}")
    shutil.copytree(checkout, copy, ignore=_UNUSED)
    script = (copy / program.path).with_suffix(".py")
    script.write_text(_source(program, checkout), encoding="utf-8")
    for pattern, replacement, *other in program.subs:
        file = copy / other[0] if other else script
        text, count = re.subn(pattern, replacement, file.read_text(encoding="utf-8"), flags=re.M)
        if not count:
            raise CannotRun(f"nothing in {file.name} matches {pattern}")
        file.write_text(text, encoding="utf-8")
    (folder / "site-packages").mkdir()  # so that tensorops takes the stand-in for a library
    shutil.copy(stand_in.__file__, folder / "site-packages" / "sitecustomize.py")
    return script


def run(program: Program, script: Path, folder: Path, runner: Sequence[str] = ()) -> Turn:
    """In a new process, with those options before the script."""
    paths = [folder / "site-packages", folder / "repo", os.environ.get("PYTHONPATH")]
    env = {"PYTHONPATH": os.pathsep.join(map(str, filter(None, paths))), "PYTHONHASHSEED": "0"}
    command = [sys.executable, "-Ximporttime", *runner, script.name, *program.argv]
    start = time.time()  # one clock for all processes
    done = subprocess.run(
        command, cwd=script.parent, env=os.environ | env, capture_output=True, text=True
    )
    saved = script.with_name(stand_in.RESULTS)
    if done.returncode or not saved.exists():
        message = re.sub(r"(?m)^import time:.*\n", "", done.stderr)
        raise CannotRun(f"{' '.join(command)} failed:\n{message[-800:]}")
    with np.load(saved) as file:
        results = dict(file)
    saved.unlink()  # or a run that saves nothing would pass with the last one's
    results["stdout"] = np.array(_NUMBER.findall(_CLOCK.sub("", done.stdout)), float)
    whole = float(results.pop("end")) - start
    imports = sum(map(int, _IMPORT.findall(done.stderr.partition(stand_in.THE_END)[0]))) / 1e6
    return Turn(whole, whole - imports, results)


def _difference(plain: Any, fused: Any) -> float:
    """The largest one, relative to the largest value."""
    if (plain.shape, plain.dtype) != (fused.shape, fused.dtype):
        return np.inf
    finite = np.isfinite(plain)
    if not np.array_equal(plain[~finite], fused[~finite], equal_nan=True):
        return np.inf
    a, b = plain[finite] * 1.0, fused[finite] * 1.0
    ratio = float(abs(a - b).max(initial=0) / (abs(a).max(initial=0) or 1))
    return np.inf if np.isnan(ratio) else ratio


def compare(plain: Results, fused: Results) -> tuple[float | None, str]:
    """The worst difference, or None if every bit agrees, and some words about it."""
    if plain.keys() != fused.keys():
        return np.inf, f"DIFFERENT results: {sorted(plain.keys() ^ fused.keys())}"
    apart = [name for name in plain if not have_same_bits(plain[name], fused[name])]
    if not apart:
        return None, f"identical ({sum(each.size for each in plain.values())} values)"
    worst, name = max((_difference(plain[name], fused[name]), name) for name in apart)
    return worst, f"{'last bits' if worst < LAST_BITS else 'DIFFERENT'} ({worst:.0e} in {name})"


def measure(program: Program, checkouts: Path, repeat: int, is_exact: bool) -> Outcome:
    """The two sides take turns. CannotRun is raised only if the plain program cannot."""
    runner = ["-m", "tensorops", *["--exact"] * is_exact]
    plain, fused = [], []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        script = prepare(program, checkouts, folder)
        for _ in range(repeat):
            plain.append(run(program, script, folder))
            try:
                fused.append(run(program, script, folder, runner))
            except CannotRun as error:
                return Outcome({}, {}, False, f"FAILED: {error}")
    verdicts = [compare(plain[0].results, turn.results) for turn in fused]
    worst, words = max(verdicts, key=lambda pair: -1 if pair[0] is None else pair[0])
    sides = {US: fused, "plain": plain}
    work = {who: min(turn.work for turn in turns) for who, turns in sides.items()}
    whole = {who: min(turn.whole for turn in turns) for who, turns in sides.items()}
    line = (
        f"{whole['plain']:5.2f} s  whole {whole['plain'] / whole[US]:5.2f}x  "
        f"work {work['plain'] / work[US]:6.2f}x  {words}  {program.note}"
    ).rstrip()
    if worst is not None and (is_exact or (worst >= LAST_BITS and not program.note)):
        return Outcome({}, {}, False, f"{line}  FAILED")
    return Outcome(work, whole, worst is None, line)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m bench.programs", description=__doc__)
    add, entries = parser.add_argument, Path(__file__).with_suffix(".json")
    add("checkouts", type=Path, metavar="CHECKOUTS", help="the folder of clones")
    add("names", nargs="*", metavar="NAME", help="the programs; all by default")
    add("--exact", action="store_true", help="run with --exact, and fail unless every bit agrees")
    add("--repeat", type=int, default=3, metavar="N", help="the runs of each side; 3 by default")
    add("--list", type=Path, default=entries, metavar="FILE", help="another list of programs")
    add("--json", type=Path, help="a file to save the times in")
    return parser


def main() -> int:
    """Return 1 if a program fails under tensorops, or differs from the plain one, or none ran."""
    parser = _parser()
    args = parser.parse_intermixed_args()
    known = {entry["name"]: Program(**entry) for entry in json.loads(args.list.read_text())}
    if unknown := set(args.names) - set(known):
        parser.error(f"no program {', '.join(sorted(unknown))}; there are {' '.join(known)}")
    if args.repeat < 1:
        parser.error("--repeat must be at least 1")
    suite = EXACT_PROGRAMS if args.exact else PROGRAMS
    work: Cases = {}
    whole: Cases = {}
    skipped: list[str] = []
    inexact: list[str] = []
    suites = {suite: work} if args.exact else {suite: work, PROGRAMS_WITH_IMPORTS: whole}
    remarks = {"Skipped, because they could not run plain": skipped, "Not identical": inexact}
    saved = {"machine": machine(), "suites": suites, f"remarks on {suite}": remarks}
    for name in args.names or known:
        try:
            outcome = measure(known[name], args.checkouts, args.repeat, args.exact)
        except CannotRun as error:
            skipped.append(name)
            print(f"{name:14} skipped: {error}", flush=True)
        else:
            work[name], whole[name] = outcome.work, outcome.whole
            inexact += [] if outcome.is_identical else [name]
            print(f"{name:14} {outcome.line}", flush=True)
        if args.json:
            args.json.write_text(json.dumps(saved))
    print(summary(suite, work), summary("with imports", whole), sep="\n")
    print(f"{len(inexact)} of {len(work)} not identical, and {len(skipped)} skipped")
    return 0 if work and all(work.values()) else 1


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        sys.exit(main())
