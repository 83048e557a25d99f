"""The comparison's tables and chart."""

import platform
import re
from collections.abc import Iterable
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

from bench.measure import US, Times, speed_up

Runs = dict[str, Any]  # what bench.measure printed, by configuration


class Target(NamedTuple):
    """The least speed-up that a suite's cases should have, on average and at worst."""

    suite: str
    mean: float = 0
    worst: float = 0
    against: str = ""  # the fastest of the others by default
    cases: str = ""  # a regular expression
    label: str = ""


TARGETS = [
    Target("small calls", 1.3, 0.8, "NumPy"),
    Target("single ops", 1.5, cases="float32", label="float32"),
    Target("single ops", 1.5, cases="float64", label="float64"),
    Target("single ops", worst=0.7, cases="^(?!pow|tan)", label="but `pow` and `tan`"),
    Target("single ops", worst=0.5, cases="^(pow|tan)", label="`pow` and `tan`"),
    Target("single ops", worst=5, against="NumPy", cases=r"mul_no_nan float32 2\*\*20", label="`mul_no_nan` float32 2^20"),
    Target("every op", worst=0.5, against="NumPy"),
    Target("layouts", 2, 0.8),
    Target("the limit", worst=0.85, against="copy"),
    Target("workloads", 8, against="NumPy"),
    Target("workloads", 5, against="numexpr"),
    Target("workloads", 1.5, 0.5),
    Target("reductions", worst=1, against="NumPy"),
    Target("other formulas", worst=1, against="NumPy"),
    Target("fusion's cost", worst=0.2, against="NumPy"),
    Target("fusion's cost", worst=1, against="5 ms", label="first call"),
    Target("batch", worst=3, against="NumPy"),
    Target("shared cores", worst=0.67, against="one thread", cases="a core", label="a process a core"),
    Target("shared cores", worst=1, against="one thread", cases="lone", label="a lone process"),
]  # fmt: skip


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    """In Markdown."""
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def ratios(target: Target, run: Any) -> list[float]:
    """The speed-up of each of the target's cases."""
    return [
        times[target.against] / times[US] if target.against else speed_up(times)
        for name, times in run["suites"].get(target.suite, {}).items()
        if re.search(target.cases, name) and (target.against or US) in times
    ]


def targets_table(runs: Runs) -> str:
    """The targets apply with all threads."""
    rows = []
    for target in TARGETS:
        found = [ratios(target, run) for run in runs.values()]
        met = found[0] and geometric_mean(found[0]) >= target.mean and min(found[0]) >= target.worst
        name = ", ".join(filter(None, (target.suite, target.label)))
        wanted = " / ".join(f"{bound:g}" if bound else "-" for bound in (target.mean, target.worst))
        cells = [f"{geometric_mean(r):.2f} / {min(r):.2f}" if r else "" for r in found]
        verdict = "yes" if met else "**no**" if found[0] else "skipped"
        rows.append([name, target.against or "fastest peer", wanted, verdict, *cells])
    extra = max(times[US] for times in runs["all threads"]["suites"]["memory"].values()) / 2**20
    memory = ["memory beyond the results", "", "at most 16 MiB", "yes" if extra <= 16 else "**no**"]
    rows.append([*memory, f"at most {extra:.1f} MiB", *[""] * (len(runs) - 1)])
    return table(["suite", "against", "target", "met", *runs], rows)


def duration(seconds: float) -> str:
    """With three digits and a unit."""
    unit, scale = ("ms", 1e3) if seconds >= 9.995e-4 else ("µs", 1e6)
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def suite_table(suite: str, runs: Runs) -> str:
    """Times with all threads, and the speed-up in each run; a loss is in bold."""
    cases: dict[str, Times] = runs["all threads"]["suites"][suite]
    contenders = list({who: None for times in cases.values() for who in times})
    others = {name: run["suites"][suite] for name, run in runs.items() if suite in run["suites"]}

    def cell(ratio: float) -> str:
        return f"{ratio:.2f}" if ratio >= 1 else f"**{ratio:.2f}**"

    rows = [
        [name.replace("**", "^").replace("*", r"\*")]
        + [duration(times[who]) if who in times else "" for who in contenders]
        + [cell(speed_up(results[name])) for results in others.values()]
        for name, times in cases.items()
    ]
    return table(["case", *contenders, *(f"speed-up, {name}" for name in others)], rows)


def hardware() -> str:
    """The CPU, as Linux describes it."""
    cpu = dict(re.findall(r"^(.*?)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    if "model name" not in cpu:
        return platform.machine()
    return f"{cpu['model name']} (family {cpu.get('cpu family')}, model {cpu.get('model')})"


def page(runs: Runs) -> str:
    """The whole of results.md."""
    run = runs["all threads"]
    info, peers = run["info"], ", ".join(f"{name} {v}" for name, v in run["peers"].items())
    parts = [
        "# Benchmark results",
        "`make compare` writes this page. [Benchmarks](benchmarks.md) has the method.",
        f"{hardware()}; {info['threads']} threads, {info['isa']}. "
        f"Python {platform.python_version()}, tensorops {info['version']}, {peers}.",
        "![Speed-ups over NumPy](chart.png)",
        "## Targets",
        "Each figure is a speed-up: the geometric mean of the cases, then the worst case.",
        targets_table(runs),
        "Below, times are for all threads. A speed-up is over the fastest of the others, "
        "and a loss is in bold.",
    ]
    for suite in run["suites"]:
        if suite != "memory":
            parts += [f"## {suite.capitalize()}", suite_table(suite, runs)]
    return "\n\n".join(parts) + "\n"


def chart(run: Any, path: Path) -> None:
    """Speed-ups over NumPy, of tensorops and of the fastest other library."""
    from matplotlib.figure import Figure

    suites = run["suites"]
    panels = {
        "Fused workloads": suites["workloads"],
        "Layouts": suites["layouts"],
        "Single ops, 2^20 float32": {
            name.split()[0]: times
            for name, times in suites["single ops"].items()
            if name.endswith("float32 2**20")
        },
    }
    figure = Figure(figsize=(8, 10), layout="constrained")
    sizes = [len(cases) for cases in panels.values()]
    axes = figure.subplots(len(panels), sharex=True, height_ratios=sizes)
    for plot, (title, cases) in zip(axes, panels.items(), strict=True):
        for row, times in enumerate(cases.values()):
            peer = min(set(times) - {US}, key=times.__getitem__)
            for who, offset, colour in ((US, -0.2, "#1f6feb"), (peer, 0.2, "#a8b1ba")):
                ratio = times["NumPy"] / times[who]
                bar = plot.barh(row + offset, ratio, 0.4, color=colour)
                plot.bar_label(bar, [f"{ratio:.1f}x {who}"], padding=3, fontsize=8)
        plot.set_yticks(range(len(cases)), [name.replace("**", "^") for name in cases])
        plot.set_ylim(len(cases) - 0.5, -0.5)
        plot.set_title(title, loc="left", fontweight="bold")
        plot.margins(x=0.2)
        plot.spines[["top", "right"]].set_visible(False)
    axes[-1].set_xlabel(
        f"times faster than NumPy ({run['info']['threads']} threads, {run['info']['isa']})"
    )
    figure.suptitle("tensorops (blue) and the fastest other library (grey)")
    figure.savefig(path, dpi=90)
