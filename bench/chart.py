"""The chart of speed-ups over NumPy."""

from pathlib import Path
from statistics import geometric_mean
from typing import Any

from bench.measure import Run
from bench.targets import PROGRAMS, Cases, speed_up
from bench.timing import US

BLUE, GREY, RED = "#1f6feb", "#a8b1ba", "#cf222e"


def _frame(plot: Any, title: str, names: list[str]) -> None:
    plot.set_yticks(range(len(names)), [name.replace("**", "^") for name in names], fontsize=9)
    plot.set_ylim(len(names) - 0.5, -0.5)
    plot.set_title(title, loc="left", fontweight="bold", fontsize=11)
    plot.margins(x=0.25)
    plot.spines[["top", "right"]].set_visible(False)


def _beside_peers(plot: Any, title: str, cases: Cases) -> None:
    for row, times in enumerate(cases.values()):
        peer = min(set(times) - {US}, key=times.__getitem__)
        for who, offset, colour in ((US, -0.21, BLUE), (peer, 0.21, GREY)):
            ratio = times["NumPy"] / times[who]
            bar = plot.barh(row + offset, ratio, 0.42, color=colour)
            plot.bar_label(bar, [f"{ratio:.1f}x {who}"], padding=3, fontsize=8)
    _frame(plot, title, list(cases))


def _programs(plot: Any, suite: str, cases: Cases) -> None:
    """Bars start from 1 on a log scale, so that a loss is as plain as a win."""
    ratios = {name: speed_up(suite, times) for name, times in cases.items()}
    names = sorted(ratios, key=ratios.__getitem__, reverse=True)
    for row, name in enumerate(names):
        ratio = ratios[name]
        plot.barh(row, ratio - 1, 0.7, left=1, color=BLUE if ratio >= 1 else RED)
        plot.text(max(ratio, 1) * 1.04, row, f"{ratio:.2f}x", va="center", fontsize=8)
    plot.set_xscale("log", base=2)
    plot.xaxis.set_major_formatter("{x:.2g}")
    plot.axvline(1, color="black", linewidth=0.8)
    plot.set_xlabel("times faster than plain")
    title = f"{suite[0].upper() + suite[1:]}: mean {geometric_mean(ratios.values()):.2f}x"
    _frame(plot, title, names)
    plot.set_xlim(min(0.5, *ratios.values()) / 1.1, max(2, *ratios.values()) * 2)


def _column(figure: Any, panels: dict[str, Cases], sharex: bool) -> list[Any]:
    sizes = [len(cases) for cases in panels.values()]
    axes = figure.subplots(len(panels), sharex=sharex, height_ratios=sizes, squeeze=False)
    return list(axes.flat)


def draw(run: Run, path: Path) -> None:
    """Ours and the fastest other library's; and beside them, any programs that were run."""
    from matplotlib.figure import Figure

    def measured(suite: str, suffix: str = "") -> Cases:
        cases = run["suites"].get(suite, {}).items()
        return {n.removesuffix(suffix): times for n, times in cases if times and n.endswith(suffix)}

    panels = {
        "Fused workloads": measured("workloads"),
        "Stencils": measured("stencils"),
        "Layouts": measured("layouts"),
        "Single ops, 2^20 float32": measured("single ops", " float32 2**20"),
    }
    panels = {title: cases for title, cases in panels.items() if cases}
    programs = {suite: cases for suite in (PROGRAMS, "NPBench") if (cases := measured(suite))}
    figure = Figure(figsize=(11 if programs else 8, 14), layout="constrained")
    columns: Any = figure.subfigures(1, 2, width_ratios=(4, 3)) if programs else [figure]
    if panels:
        for plot, title in zip(_column(columns[0], panels, True), panels, strict=True):
            _beside_peers(plot, title, panels[title])
        plot.set_xlabel("times faster than NumPy")
    if programs:
        for plot, suite in zip(_column(columns[1], programs, False), programs, strict=True):
            _programs(plot, suite, programs[suite])
    setting = f"{run['machine']['threads']} threads, {run['machine']['isa']}"
    figure.suptitle(f"tensorops (blue) and the fastest other library (grey); {setting}")
    figure.savefig(path, dpi=90)
