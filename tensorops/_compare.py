"""``--compare``: run a program plain and fused, and say which was faster and whether they agree."""

import itertools
import subprocess
import sys
import time


def _first_difference(plain: bytes, fused: bytes) -> list[str]:
    pairs = itertools.zip_longest(plain.splitlines(True), fused.splitlines(True), fillvalue=b"")
    number, lines = next((n, pair) for n, pair in enumerate(pairs, 1) if pair[0] != pair[1])
    shown = [line.decode(errors="replace").rstrip()[:200] or "(nothing)" for line in lines]
    return [f"The output differs, first at line {number}:", *map("  {}: {}".format, _SIDES, shown)]


_SIDES = "plain", "fused"


def compare(options: list[str], program: list[str]) -> int:
    """The plain run's output is passed on. Return its exit code, or 1 if the runs disagree."""
    typed = None if sys.stdin is None or sys.stdin.isatty() else sys.stdin.buffer.read()
    python = [sys.executable, *subprocess._args_from_interpreter_flags()]  # type: ignore[attr-defined]
    runs, seconds = [], []
    for runner in [], ["-m", "tensorops", *options]:
        start = time.perf_counter()
        runs.append(subprocess.run(python + runner + program, input=typed, stdout=subprocess.PIPE))
        seconds.append(time.perf_counter() - start)
    plain, fused = runs
    sys.stdout.buffer.write(plain.stdout)
    sys.stdout.flush()
    ratio = seconds[0] / seconds[1]
    verdict = f"{ratio:.2f} times as fast" if ratio >= 1 else f"{1 / ratio:.2f} times as slow"
    faults = _first_difference(plain.stdout, fused.stdout) if plain.stdout != fused.stdout else []
    if plain.returncode != fused.returncode:
        faults.append(f"The exit code differs: {plain.returncode} plain, {fused.returncode} fused.")
    print(f"plain {seconds[0]:.2f} s, fused {seconds[1]:.2f} s: {verdict}.", file=sys.stderr)
    print(*faults or ["The output and the exit code are the same."], sep="\n", file=sys.stderr)
    return 1 if faults else plain.returncode
