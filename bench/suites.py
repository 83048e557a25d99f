"""Every suite: its cases by name, and how each is measured."""

from collections.abc import Callable, Iterable
from functools import partial

import tensorops as to
from bench import probes, processes, races
from bench.suite import (
    calls,
    formulas,
    interfaces,
    libraries,
    loops,
    maps,
    ops,
    programs,
    steps,
    workloads,
)
from bench.suite.case import Case
from bench.timing import Times

Suite = dict[str, Callable[[], Times]]


def _races(cases: Iterable[Case], *others: str) -> Suite:
    """Against NumPy and those other peers."""
    return {case.name: partial(races.run_case, case, others) for case in cases}


def _first_calls(cases: Iterable[Case]) -> Suite:
    return {case.name: partial(processes.first_loop_call, case.name) for case in cases}


_WORKLOADS = _races(workloads.WORKLOADS, "PyTorch", "numexpr", "JAX", "Numba")
SUITES: dict[str, Suite] = {
    "start-up": {
        "imports NumPy": partial(processes.start_up, "import numpy"),
        "imports nothing": partial(processes.start_up, "pass"),
    },
    "libraries": _races(libraries.LIBRARIES),
    "libraries, first call": {
        case.name: partial(processes.first_library_call, case.name) for case in libraries.LIBRARIES
    },
    "libraries, beside torch.compile": {
        case.name: partial(races.beside_torch_compile, case) for case in libraries.LIBRARIES
    },
    "workloads": _WORKLOADS,
    "workloads, warm": _WORKLOADS,
    "single ops": _races(ops.SINGLE_OPS, "PyTorch", "numexpr", "JAX"),
    "layouts": _races(ops.LAYOUTS, "PyTorch", "numexpr"),
    "rows": _races(formulas.ROWS, "PyTorch"),
    "dtypes": _races(ops.DTYPES, "PyTorch"),
    "the limit": {"add(out=) 2**25": races.the_limit},
    "ten cheap ops": {"float32 2**24": races.ten_cheap_ops},
    "small calls": {name: partial(races.small_call, s) for name, s in ops.SMALL_CALLS.items()},
    "interfaces": {
        f"{name} {size:,}": partial(
            races.statements, interfaces.SETUP.format(size=size), *pair, "NumPy"
        )
        for name, pair in interfaces.STEPS.items()
        for size in interfaces.SIZES
    },
    "in place": {
        f"{name} 2**{power}": partial(
            races.statements, interfaces.IN_PLACE_SETUP.format(power=power), *pair, "PyTorch"
        )
        for name, pair in interfaces.IN_PLACE.items()
        for power in interfaces.POWERS
    },
    "fresh memory": {case.name: partial(races.in_fresh_memory, case) for case in ops.FRESH_MEMORY},
    "fusion's cost": _races([steps.FUSIONS_COST]) | {"first call": processes.first_call},
    "element loops": _races(loops.ELEMENT_LOOPS, "Numba"),
    "element loops, first call": _first_calls(loops.ELEMENT_LOOPS),
    "small arrays": _races(loops.SMALL_ARRAYS, "Numba"),
    "small arrays, first call": _first_calls(loops.SMALL_ARRAYS),
    "maps": _races(maps.MAPS),
    "objects": _races(calls.OBJECTS),
    "calls": _races(calls.CALLS),
    "small steps": _races(steps.SMALL_STEPS),
    "sizes": _races(steps.SIZES),
    "stencils": _races(formulas.STENCILS),
    "time steps": _races(programs.TIME_STEPS),
    "coverage": _races(formulas.COVERAGE),
    "coverage, warm": _races(formulas.COVERAGE),
    "reach": _races(programs.REACH),
    "beside Bottleneck": {
        name: partial(races.beside_bottleneck, name) for name in programs.BOTTLENECK
    },
    "batch": _races([steps.BATCH]),
    "batch with views": _races([steps.BATCH_WITH_VIEWS]),
    "labelled": {"pandas 2**21": races.on_columns, "xarray (2000,2000)": races.by_name},
    "long loops": {
        "a coefficient of 15,000": partial(races.per_coefficient, 15_000),
        "a coefficient of 150,000": partial(races.per_coefficient, 150_000),
        "150,000 against 15,000": partial(races.growth, 15_000, 150_000),
        **_races([steps.HISTORY]),
    },
    "reductions": _races(ops.REDUCTIONS),
    "other formulas": _races(formulas.OTHERS),
    "every op": _races(ops.EVERY_OP),
    "threads engage": {
        f"{call}, {pattern}": partial(processes.threads_engage, call, pattern)
        for call in probes.COMPUTE_BOUND
        for pattern in probes.PATTERNS
    },
    "shared cores": {
        "a process a core": lambda: processes.shared_cores(to.get_num_threads()),
        "a lone process": partial(processes.shared_cores, 1),
    },
    "Ctrl-C": {
        "plain": partial(processes.interrupt, gevent=False),
        "after gevent's patch_all": partial(processes.interrupt, gevent=True),
    },
    "memory": {name: partial(processes.memory, name) for name in probes.MEMORY_CASES},
}

# What a suite's process must start with: these make malloc keep and reuse all its memory.
_WARM = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": "8000000000", "MALLOC_ARENA_MAX": "1"}
ENVIRONMENTS = {"workloads, warm": _WARM, "coverage, warm": _WARM}
