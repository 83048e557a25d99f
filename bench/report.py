"""The results page."""

from collections.abc import Iterable
from statistics import geometric_mean

from bench.measure import Run
from bench.suites import SUITES
from bench.targets import (
    EXACT_PROGRAMS,
    PROGRAMS,
    PROGRAMS_WITH_IMPORTS,
    TARGETS,
    Cases,
    Target,
    ratios,
    rival,
    speed_up,
)
from bench.timing import US, Times

Runs = dict[str, Run]  # by configuration
MAIN = "all threads"  # the run in which the targets apply
FAILED = "**failed**"
# The suites that run from the user's checkouts, and the variable that names those for make.
OPTIONAL = {
    **dict.fromkeys((PROGRAMS, EXACT_PROGRAMS, PROGRAMS_WITH_IMPORTS), "PROGRAMS"),
    "NPBench": "NPBENCH",
}
NOTES = {
    PROGRAMS: "Public programs under `python -m tensorops`, without the time of their imports.",
    EXACT_PROGRAMS: "The same with `--exact`. A program fails unless every bit is the plain run's.",
    PROGRAMS_WITH_IMPORTS: "The same runs as without `--exact`, from the start of the process.",
    "coverage, warm": "NumPy reuses its memory, as it may in a process that has run for long.",
    "workloads, warm": "Every library reuses its memory, so none pays for page faults.",
    "single ops": "Each speed-up is followed by the fastest peer.",
    "rows": "The speed-up is over PyTorch's own `softmax`, `layer_norm` and `normalize`.",
    "dtypes": "The formula is `abs(a*a + b)**2 * 0.5`. The faster peer follows each figure.",
    "the limit": "The speed-up is the add's share of the bytes a second of a streaming copy.",
    "ten cheap ops": "The speed-up is the chain's share of the speed of tensorops's own copy.",
    **dict.fromkeys(
        ("element loops", "small arrays"),
        "The speed-up is over the plain function. Numba has the same code under `njit`.",
    ),
    **dict.fromkeys(
        ("element loops, first call", "small arrays, first call"),
        "The speed-up is over Numba, if it is installed. The times include compiling.",
    ),
    "sizes": "Speed-ups over NumPy, by the number of elements.",
    "libraries": "Functions of scikit-image, scikit-learn, SciPy and colour-science, with `fuse` "
    "on each and no other change.",
    "libraries, beside torch.compile": "An empty cell is a function that `torch.compile` fails on, "
    "or gives another result for.",
    "every op": "Speed-ups over NumPy's ufuncs on 2^20 elements, the lowest first.",
    "Ctrl-C": "The longest wait for `KeyboardInterrupt` in a fused call of 60,000 ops.",
    "NPBench": "The NumPy programs of [NPBench](https://github.com/spcl/npbench), with `fuse` on "
    "the entry function and no other change.",
}


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def _escape(name: str) -> str:
    return name.replace("**", "^").replace("*", r"\*")


def _duration(seconds: float) -> str:
    """With three digits and a unit."""
    unit, scale = ("ms", 1e3) if seconds >= 9.995e-4 else ("µs", 1e6)
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def _speed_up(suite: str, times: Times | None) -> str:
    """A loss is in bold."""
    if not times:
        return "" if times is None else FAILED
    ratio = speed_up(suite, times)
    return f"{ratio:.2f}" if ratio >= 1 else f"**{ratio:.2f}**"


def _target_row(target: Target, runs: Runs) -> list[str]:
    results = {
        name: ratios(target, run["suites"].get(target.suite, {})) for name, run in runs.items()
    }
    found, failed = results[MAIN]
    if not found or failed:
        verdict = FAILED if failed else "skipped"
    elif geometric_mean(found) < target.mean or min(found) < target.worst:
        verdict = "**no**"
    else:
        verdict = "yes" if target.mean or target.worst else ""
    return [
        ", ".join(filter(None, (target.suite, target.label))),
        target.against or "fastest peer",
        " / ".join(f"{bound:.3g}" if bound else "-" for bound in (target.mean, target.worst)),
        verdict,
        *(f"{geometric_mean(r):.2f} / {min(r):.2f}" if r else "" for r, _ in results.values()),
    ]


def _memory_row(cases: Cases) -> list[str]:
    start = ["memory beyond the results", "", "at most 16 MiB"]
    if not cases or not all(cases.values()):
        return [*start, FAILED if cases else "skipped", ""]
    extra = max(times[US] for times in cases.values()) / 2**20
    return [*start, "yes" if extra <= 16 else "**no**", f"at most {extra:.1f} MiB"]


def targets_table(runs: Runs) -> str:
    """Each target, whether it is met, and its figures in each run."""
    rows = [_target_row(target, runs) for target in TARGETS]
    rows.append(_memory_row(runs[MAIN]["suites"].get("memory", {})) + [""] * (len(runs) - 1))
    return _table(["suite", "against", "target", "met", *runs], rows)


def _times_table(suite: str, runs: Runs) -> str:
    """Times with all threads, and the speed-up in each run."""
    results = {name: run["suites"][suite] for name, run in runs.items() if suite in run["suites"]}
    contenders = list({who: None for times in results[MAIN].values() for who in times})
    rows = [
        [_escape(name)]
        + [_duration(times[who]) if who in times else "" for who in contenders]
        + [_speed_up(suite, cases.get(name)) for cases in results.values()]
        for name, times in results[MAIN].items()
    ]
    titles = ["speed-up" if name == MAIN else f"speed-up, {name}" for name in results]
    return _table(["case", *contenders, *titles], rows)


def _grid(suite: str, cases: Cases) -> str:
    """Speed-ups alone, with a row for the first word of the name and a column for the rest."""
    rows: dict[str, dict[str, str]] = {}
    for name, times in cases.items():
        row, _, column = name.partition(" ")
        peer = f" {rival(suite, times)}" if len(times) > 2 else ""
        rows.setdefault(row, {})[_escape(column)] = _speed_up(suite, times) + peer
    columns = list({column: None for cells in rows.values() for column in cells})
    body = ([row, *(cells.get(column, "") for column in columns)] for row, cells in rows.items())
    return _table(["case", *columns], body)


def _lists(suite: str, cases: Cases) -> str:
    """Speed-ups alone, in a list for each dtype."""
    lists: dict[str, list[str]] = {}
    for name in sorted(cases, key=lambda name: speed_up(suite, cases[name]) if cases[name] else 0):
        op, dtype = name.split()
        lists.setdefault(dtype, []).append(f"`{op}` {_speed_up(suite, cases[name])}")
    return "\n".join(f"- {dtype}: {', '.join(lists[dtype])}" for dtype in sorted(lists))


def _section(suite: str, runs: Runs) -> list[str]:
    title = f"## {suite[0].upper() + suite[1:]}"
    cases = runs[MAIN]["suites"].get(suite)
    if not cases:
        hint = f" `make compare {OPTIONAL[suite]}=path` runs it." if suite in OPTIONAL else ""
        return [title, f"Skipped.{hint}"]
    compact = {"single ops": _grid, "dtypes": _grid, "sizes": _grid, "every op": _lists}.get(suite)
    parts = [
        title,
        NOTES.get(suite, ""),
        compact(suite, cases) if compact else _times_table(suite, runs),
    ]
    if suite == "NPBench" and (skipped := runs[MAIN].get("skipped programs")):
        parts.append(f"Skipped, because they fail on plain NumPy: {', '.join(skipped)}.")
    for words, names in runs[MAIN].get(f"remarks on {suite}", {}).items():
        parts.append(f"{words}: {', '.join(names)}." if names else "")
    return [part for part in parts if part]


def page(runs: Runs) -> str:
    """The whole of results.md."""
    machine = runs[MAIN]["machine"]
    peers = ", ".join(f"{name} {version}" for name, version in machine["peers"].items())
    parts = [
        "# Benchmark results",
        "`make compare` writes this page. [Benchmarks](benchmarks.md) has the method.",
        f"{machine['cpu']}; {machine['threads']} threads, {machine['isa']}. "
        f"Python {machine['python']}, tensorops {machine['version']}, {peers}.",
        "![Speed-ups over NumPy](chart.png)",
        "## Targets",
        "Each figure is a speed-up: the geometric mean of the cases, then the worst case.",
        targets_table(runs),
        "Below, times are for all threads. A speed-up is over the fastest of the others, "
        "and a loss is in bold.",
    ]
    for suite in dict.fromkeys((*OPTIONAL, *SUITES)):
        if suite != "memory":
            parts += _section(suite, runs)
    return "\n\n".join(parts) + "\n"
