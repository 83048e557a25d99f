"""The targets, and the speed-ups that they are about."""

import re
from statistics import geometric_mean
from typing import NamedTuple

from bench.timing import US, Times

Cases = dict[str, Times]
PROGRAMS = "whole programs"
EXACT_PROGRAMS, PROGRAMS_WITH_IMPORTS = f"{PROGRAMS}, exact", f"{PROGRAMS}, with imports"
_HOT_LOOPS = "^(mcmc|ising|kmeans|hmm|bandit|dwa|canny|cavity|lorenz)$"


class Target(NamedTuple):
    """The least speed-up that a suite's cases should have, on average and at worst."""

    suite: str
    mean: float = 0
    worst: float = 0
    against: str = ""  # the fastest of the others by default
    cases: str = ""  # a regular expression
    label: str = ""


# One with no bounds is only reported.
TARGETS = [
    Target(PROGRAMS, 3, 0.95, "plain"),
    Target(PROGRAMS, 4, 1, "plain", _HOT_LOOPS, "the nine with hot loops"),
    Target(EXACT_PROGRAMS, 2.5, against="plain"),
    Target(PROGRAMS_WITH_IMPORTS, against="plain"),
    Target("start-up", worst=1, against="plain + 0.04 s"),
    Target("libraries", 5, 1.5, "NumPy"),
    Target("libraries, first call", worst=1, against="plain + 0.15 s"),
    Target("libraries, beside torch.compile", against="torch.compile"),
    Target("NPBench", 3.2, 0.85, "NumPy"),
    Target("workloads", 2.5, 0.7),
    Target("workloads", 14, against="NumPy"),
    Target("workloads", against="numexpr"),
    Target("workloads, warm", 1.5, 0.85),
    Target("single ops", 1.8, 0.8, cases="float32", label="float32"),
    Target("single ops", 1.8, 0.8, cases="float64", label="float64"),
    Target("layouts", 2, 0.8),
    Target("rows", 1.6, 0.8, "PyTorch"),
    Target("interfaces", 1.5, 0.5, "NumPy"),
    Target("in place", 1.3, 0.9, "PyTorch"),
    Target("dtypes", 2, 0.8),
    Target("the limit", worst=0.85, against="copy"),
    Target("ten cheap ops", against="copy"),
    Target("small calls", 2, 1, "NumPy"),
    Target("fresh memory", 1.2, 0.8, "NumPy"),
    Target("fusion's cost", worst=1 / 1.2, against="NumPy", cases="10 ops"),
    Target("fusion's cost", worst=1, against="25 ms", cases="first", label="first call"),
    Target("element loops", 25, 6, "NumPy"),
    Target("element loops", against="Numba"),
    Target("element loops, first call", worst=20, against="Numba"),
    Target("small arrays", 8, 2.5, "NumPy"),
    Target("small arrays", against="Numba"),
    Target("small arrays, first call", against="Numba"),
    Target("maps", 150, 50, "NumPy"),
    Target("objects", 6, 3, "NumPy"),
    Target("calls", 3, 1.3, "NumPy"),
    Target("small steps", 3, 0.85, "NumPy"),
    Target("sizes", worst=0.85, against="NumPy"),
    Target("time steps", 7, 3, "NumPy"),
    Target("stencils", 7, 2.5, "NumPy"),
    Target("coverage", 8, 1.5, "NumPy"),
    Target("coverage, warm", against="NumPy"),
    Target("reach", 4, 1.5, "NumPy"),
    Target("beside Bottleneck", against="Bottleneck"),
    Target("batch", worst=3, against="NumPy"),
    Target("batch with views", worst=2, against="NumPy"),
    Target("labelled", worst=4, against="plain"),
    Target("long loops", against="NumPy", cases="coefficient|appends"),
    Target("long loops", against="short loop", cases="against", label="ten times as long"),
    Target("reductions", worst=1, against="NumPy"),
    Target("other formulas", worst=1, against="NumPy"),
    Target("every op", worst=0.5, against="NumPy"),
    Target("threads engage", worst=1.3, against="one thread"),
    Target("shared cores", 0, 1 / 1.5, "one thread", "a core", "a process a core"),
    Target("shared cores", 0, 1, "one thread", "lone", "a lone process"),
    Target("Ctrl-C", worst=1, against="0.1 s"),
]
_RIVALS = {
    "rows": "PyTorch",
    "element loops": "NumPy",
    "element loops, first call": "Numba",
    "small arrays": "NumPy",
    "small arrays, first call": "Numba",
}


def rival(suite: str, times: Times) -> str:
    """The contender that a case is judged against: the fastest, unless the suite names one."""
    if _RIVALS.get(suite) in times:
        return _RIVALS[suite]
    return min((name for name in times if name != US), key=times.__getitem__)


def speed_up(suite: str, times: Times) -> float:
    """How many times faster tensorops is than its rival."""
    return times[rival(suite, times)] / times[US]


def ratios(target: Target, cases: Cases) -> tuple[list[float], int]:
    """The speed-up of each of the target's cases, and the number that failed."""
    chosen = [times for name, times in cases.items() if re.search(target.cases, name)]
    found = [
        times[target.against or rival(target.suite, times)] / times[US]
        for times in chosen
        if (target.against or US) in times
    ]
    return found, chosen.count({})


def summary(suite: str, cases: Cases) -> str:
    """A line with the suite's geometric mean and its worst case."""
    found = {name: speed_up(suite, times) for name, times in cases.items() if times}
    parts = []
    if found:
        worst = min(found, key=found.__getitem__)
        mean = geometric_mean(found.values())
        parts.append(f"mean {mean:.2f}x of {len(found)}, worst {found[worst]:.2f}x ({worst})")
    if failed := [name for name in cases if name not in found]:
        parts.append(f"FAILED: {', '.join(failed)}")
    return f"{suite}: {'; '.join(parts) or 'nothing measured'}"
