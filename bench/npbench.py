"""Run the NumPy programs of a checkout of NPBench, with and without fuse on the entry function."""

import argparse
import json
import runpy
import statistics
import sys
import time
import traceback
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import tensorops as to
from bench.checking import have_same_bits, is_exact
from bench.measure import machine
from bench.suite.case import Function
from bench.targets import Cases, summary
from bench.timing import US, Times, settle

# The array programs run at preset M, and the rest at S.
MEDIUM = """
    arc_distance azimint_naive cavity_flow channel_flow compute fdtd_2d floyd_warshall go_fast hdiff
    heat_3d jacobi_1d jacobi_2d mandelbrot1 mandelbrot2 softmax vadv
"""
# Seconds and rounds for one program. A long one is timed only on the calls that are checked.
BUDGET, MOST_ROUNDS = 1.5, 25


class Program(NamedTuple):
    """An entry function and its inputs."""

    function: Function
    inputs: dict[str, Any]
    tolerance: float  # what NPBench allows a program that magnifies rounding errors; else 0

    def fresh_inputs(self) -> list[Any]:
        """Most programs change their arrays."""
        return [x.copy("K") if isinstance(x, np.ndarray) else x for x in self.inputs.values()]


def load(checkout: Path, name: str) -> Program:
    """As the checkout's description of the program has it."""
    info = json.loads((checkout / "bench_info" / f"{name}.json").read_text())["benchmark"]
    stem = checkout / "npbench" / "benchmarks" / info["relative_path"] / info["module_name"]
    values = dict(info["parameters"]["M" if name in MEDIUM.split() else "S"])
    if init := info.get("init"):
        initialise = runpy.run_path(f"{stem}.py")[init["func_name"]]
        made, names = initialise(*(values[key] for key in init["input_args"])), init["output_args"]
        values.update(zip(names, made if len(names) > 1 else [made], strict=True))
    return Program(
        runpy.run_path(f"{stem}_numpy.py")[info["func_name"]],
        {key: values[key] for key in info["input_args"]},
        max(info.get("norm_error", 0), info.get("rtol", 0)),
    )


def check(what: str, found: Any, wanted: Any, tolerance: float) -> None:
    """The types must be the same, and the error small beside the norm of NumPy's values."""
    if type(found) is not type(wanted):
        raise AssertionError(f"{what} is {type(found).__name__}, not {type(wanted).__name__}")
    if isinstance(wanted, tuple | list):
        for index, pair in enumerate(zip(found, wanted, strict=True)):
            check(f"{what}[{index}]", pair[0], pair[1], tolerance)
        return
    a, b = np.asarray(found), np.asarray(wanted)
    if (a.dtype, a.shape) != (b.dtype, b.shape):
        raise AssertionError(f"{what} is {a.dtype}{a.shape}, not {b.dtype}{b.shape}")
    if is_exact() and b.dtype.kind in "biufc" and not have_same_bits(a, b):
        raise AssertionError(f"{what} has other bits")
    if np.array_equal(a, b):
        return
    if b.dtype.kind in "fc":
        tolerance = max(tolerance, 1e-9 if np.finfo(b.dtype).bits == 64 else 1e-4)
    finite = np.isfinite(b)
    if not np.array_equal(a[~finite], b[~finite], equal_nan=True):
        raise AssertionError(f"{what} has other infinities or NaNs")
    a, b = (x[finite].astype(np.result_type(x, np.float64)) for x in (a, b))
    error, norm = np.linalg.norm(a - b), np.linalg.norm(b)
    if not error <= tolerance * norm:
        raise AssertionError(f"{what} has a relative error of {error / norm:.2g}")


class Turn(NamedTuple):
    """One call."""

    seconds: float
    result: Any
    arguments: list[Any]  # as the call left them


def _turn(function: Function, program: Program) -> Turn:
    arguments = program.fresh_inputs()
    settle()
    start = time.perf_counter()
    result = function(*arguments)
    return Turn(time.perf_counter() - start, result, arguments)


def race(program: Program, plain: Turn) -> Times:
    """Check the fused program against a call of the plain one, then time both."""
    functions: dict[str, Function] = {US: to.fuse(program.function), "NumPy": program.function}
    fused = _turn(functions[US], program)
    check("the result", fused.result, plain.result, program.tolerance)
    for name, found, wanted in zip(program.inputs, fused.arguments, plain.arguments, strict=True):
        check(f"argument {name}", found, wanted, program.tolerance)
    rounds = [{US: fused.seconds, "NumPy": plain.seconds}]
    deadline = time.perf_counter() + BUDGET - (fused.seconds + plain.seconds) / 2
    while len(rounds) < MOST_ROUNDS and time.perf_counter() < deadline:
        rounds.append({name: _turn(call, program).seconds for name, call in functions.items()})
    # The first round is cold, and of two this takes the lower.
    return {name: statistics.median_low(times[name] for times in rounds) for name in functions}


def measure(checkout: Path, name: str) -> tuple[Times | None, str]:
    """The times (None if skipped, empty if wrong), and a line about them."""
    try:
        program = load(checkout, name)
        first = _turn(program.function, program)
    except Exception as error:
        return None, f"skipped: it fails on plain NumPy with {error!r}"
    try:
        times = race(program, first)
    except AssertionError as error:
        return {}, f"MISMATCH: {error}"
    except Exception:
        return {}, f"FAILED\n{traceback.format_exc()}"
    plain, fused = times["NumPy"] * 1000, times[US] * 1000
    return times, f"NumPy {plain:9.2f} ms   fused {fused:9.2f} ms {plain / fused:7.2f}x"


def explain(checkout: Path, name: str) -> bool:
    """Print the program's passes and stops; return whether that worked."""
    try:
        program = load(checkout, name)
        print(f"== {name}\n{to.fuse(program.function).explain(*program.fresh_inputs())}\n")
    except Exception:
        print(f"== {name}\nFAILED\n{traceback.format_exc()}")
        return False
    return True


def main() -> int:
    """Return 1 if a fused program fails, or differs from the plain one."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="a checkout of github.com/spcl/npbench")
    parser.add_argument("names", nargs="*", metavar="NAME", help="the programs; all by default")
    parser.add_argument("--explain", action="store_true", help="print explain's output instead")
    parser.add_argument("--json", type=Path, help="a file to save the times in")
    args = parser.parse_intermixed_args()
    known = sorted(file.stem for file in args.path.glob("bench_info/*.json"))
    if not known:
        parser.error(f"{args.path} has no bench_info/*.json")
    if unknown := set(args.names) - set(known):
        parser.error(f"no program {', '.join(sorted(unknown))}; there are {' '.join(known)}")
    if args.explain:
        worked = [explain(args.path, name) for name in args.names or known]
        return 0 if all(worked) else 1
    cases: Cases = {}
    skipped: list[str] = []
    run = {"machine": machine(), "suites": {"NPBench": cases}, "skipped programs": skipped}
    for name in args.names or known:
        times, line = measure(args.path, name)
        print(f"{name:26}{line}", flush=True)
        if times is None:
            skipped.append(name)
        else:
            cases[name] = times
        if args.json:
            args.json.write_text(json.dumps(run))
    print(summary("NPBench", cases))
    return 0 if all(cases.values()) else 1


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        sys.exit(main())
