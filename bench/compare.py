"""Run every suite beside the peers, and write the results page and its chart."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

import tensorops as to
from bench import chart, report
from bench.measure import Run, choice, in_new_process
from bench.report import MAIN
from bench.suites import SUITES

PACKAGES = (
    "torch==2.13.0", "numexpr", "jax", "numba", "bottleneck", "ml_dtypes", "xarray", "gevent",
    "scikit-image", "scikit-learn", "colour-science", "pandas", "pillow",
)  # fmt: skip
AVX2_ONLY = {
    "TENSOROPS_ISA": "avx2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512F AVX512CD AVX512_SKX AVX512_ICL AVX512_SPR",
    "ATEN_CPU_CAPABILITY": "avx2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
}
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "NUMEXPR_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")
# Each run's environment, and the suites that say something new in it.
RUNS = {
    MAIN: ({}, tuple(SUITES)),
    "one thread": (ONE_THREAD, ("workloads", "reductions")),
    "AVX2": (AVX2_ONLY, ("workloads", "workloads, warm", "rows", "stencils")),
}


def install() -> None:
    """A package that cannot be installed is left out, and so are the figures that need it."""
    for package in PACKAGES:
        if subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", package]).returncode:
            print(f"skipping {package}, which could not be installed", file=sys.stderr)


def _keep_to_one_core() -> None:
    """Only affinity limits JAX's threads."""
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


def _merge(runs: dict[str, Run], name: str, new: Run, path: Path) -> None:
    old = runs.get(name, {"suites": {}})["suites"]
    suites = {suite: old.get(suite, {}) | cases for suite, cases in new["suites"].items()}
    runs[name] = runs.get(name, {}) | new | {"suites": old | suites}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(runs, indent=1))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "suites",
        nargs="*",
        type=choice,
        metavar="SUITE[:TEXT]",
        help="measure only these, and merge them into the saved times",
    )
    add("--reuse", action="store_true", help="use the saved times of the suites")
    add("--npbench", type=Path, metavar="PATH", help="also run this checkout of NPBench")
    add("--programs", type=Path, metavar="PATH", help="also run the whole programs cloned there")
    add("--install", action="store_true", help="install the peers first")
    add("--times", type=Path, default=Path("build/compare.json"), help="where times are saved")
    add("--output", type=Path, default=Path("docs"), help="the folder to write to")
    return parser


def main() -> int:
    """Write results.md and chart.png; return 1 if a case failed."""
    parser = _parser()
    args = parser.parse_args()
    if args.npbench and not (args.npbench / "bench_info").is_dir():
        parser.error(f"{args.npbench} is not a checkout of NPBench")
    if args.programs and not args.programs.is_dir():
        parser.error(f"{args.programs} is not a folder")
    if args.reuse and not args.times.exists():
        parser.error(f"there are no saved times at {args.times}")
    if args.install:
        install()
    merging = (args.reuse or args.suites) and args.times.exists()
    runs: dict[str, Run] = json.loads(args.times.read_text()) if merging else {}
    choices = args.suites or ([] if args.reuse else list(SUITES))
    passed = []
    for name, (env, suites) in RUNS.items():
        if env is AVX2_ONLY and to.info()["isa"] != "avx512":
            continue
        # A process each, since what one suite leaves in malloc's heap changes the next one's times.
        for text in (text for text in choices if text.partition(":")[0] in suites):
            run, ok = in_new_process([text], env, _keep_to_one_core if env is ONE_THREAD else None)
            _merge(runs, name, run, args.times)
            passed.append(ok)
    for module, path, options in (
        ("bench.npbench", args.npbench, []),
        ("bench.programs", args.programs, []),
        ("bench.programs", args.programs, ["--exact"]),
    ):
        if path:
            run, ok = in_new_process([str(path.resolve()), *options], {}, module=module)
            _merge(runs, MAIN, run, args.times)
            passed.append(ok)
    args.output.mkdir(parents=True, exist_ok=True)
    (args.output / "results.md").write_text(report.page(runs), encoding="utf-8")
    chart.draw(runs[MAIN], args.output / "chart.png")
    print(report.targets_table(runs))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
