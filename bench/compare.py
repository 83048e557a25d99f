"""Run every suite beside the peers, on all threads and on one, and write a table and a chart."""

import argparse
import functools
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import tensorops as to
from bench import report

PEERS = ("torch==2.13.0", "numexpr", "jax", "numba")
# Which suites say something new with fewer threads or narrower vectors.
RERUN = ("single ops", "layouts", "workloads", "batch", "reductions")
AVX2_ONLY = {
    "TENSOROPS_ISA": "avx2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512F AVX512CD AVX512_SKX AVX512_ICL AVX512_SPR",
    "ATEN_CPU_CAPABILITY": "avx2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
}
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "NUMEXPR_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")


def install_peers() -> None:
    """One that cannot be installed is left out, and the report says so."""
    for peer in PEERS:
        if subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", peer]).returncode:
            print(f"skipping {peer}, which could not be installed", file=sys.stderr)


def measure(suites: tuple[str, ...], env: dict[str, str], one_core: bool = False) -> Any:
    """The results of a new process. Only affinity limits JAX's threads."""
    pin = functools.partial(os.sched_setaffinity, 0, [0]) if one_core else None
    command = [sys.executable, "-m", "bench.measure", *suites]
    return json.loads(subprocess.check_output(command, env=os.environ | env, preexec_fn=pin))


def main() -> None:
    """Write results.md and chart.png."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--install", action="store_true", help="install the peers first")
    parser.add_argument("--output", type=Path, default=Path("docs"), help="the folder to write to")
    args = parser.parse_args()
    if args.install:
        install_peers()
    runs = {"all threads": measure((), {}), "one thread": measure(RERUN, ONE_THREAD, True)}
    if to.info()["isa"] == "avx512":
        runs["AVX2, all threads"] = measure(RERUN, AVX2_ONLY)
    args.output.mkdir(parents=True, exist_ok=True)
    (args.output / "results.md").write_text(report.page(runs))
    report.chart(runs["all threads"], args.output / "chart.png")
    print(report.targets_table(runs))


if __name__ == "__main__":
    main()
