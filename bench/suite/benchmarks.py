"""The asv benchmarks: every row of the op table, and the cases of the comparison."""

import functools
import timeit
from typing import Any

import tensorops as to
from tensorops._table import ASTYPE, PUBLIC

from . import calls, formulas, libraries, loops, maps, ops, programs, steps, workloads
from .case import Case
from .crowd import exp_loop
from .data import several, uniform

ROWS = {row.name: row for row in PUBLIC}


class Ops:
    """Each op, from a small call to one that every thread shares."""

    param_names = ("op", "size")
    params = (list(ROWS), [16, 2**20])

    def setup(self, name: str, size: int) -> None:
        row = ROWS[name]
        dtype = "int32" if row.types == "integer" else "float32"
        operands: list[Any] = [5 if x == "v" else uniform(size, dtype, 1) for x in row.operands]
        self.call = functools.partial(getattr(to, name), *operands, *["uint8"] * (row is ASTYPE))

    def time_call(self, name: str, size: int) -> None:
        self.call()


class Sizes:
    """A cheap op and a dear one, by dtype, size and thread count."""

    param_names = ("op", "dtype", "size", "threads")
    params = (["add", "pow"], ["float32", "float64"], [2**12, 2**16, 2**20, 2**24], [1, 2, 4])

    def setup(self, name: str, dtype: str, size: int, threads: int) -> None:
        to.set_num_threads(threads)
        x, y = several(2, size, dtype)
        self.call = functools.partial(getattr(to, name), x, y)

    def time_call(self, *params: Any) -> None:
        self.call()


def _by_name(*cases: Case) -> dict[str, Case]:
    return {case.name: case for case in cases}


class _Cases:
    """Times the tensorops side of some of the comparison's cases."""

    cases: dict[str, Case]
    param_names = ("case",)

    def setup(self, name: str) -> None:
        self.call = functools.partial(self.cases[name].ours, *self.cases[name].data())

    def time_call(self, name: str) -> None:
        self.call()


class Formulas(_Cases):
    """Layouts, fused workloads and reductions."""

    cases = _by_name(*ops.LAYOUTS, *workloads.WORKLOADS, *ops.REDUCTIONS, *formulas.OTHERS)
    params = (list(cases),)

    def peakmem_call(self, name: str) -> None:
        self.call()


class Rows(_Cases):
    """Formulas with reductions along rows."""

    cases = _by_name(*formulas.ROWS)
    params = (list(cases),)


class Stencils(_Cases):
    """Formulas over shifted slices."""

    cases = _by_name(*formulas.STENCILS)
    params = (list(cases),)


class Coverage(_Cases):
    """NumPy's statistics, shifts, masks and tables in a formula."""

    cases = _by_name(*formulas.COVERAGE)
    params = (list(cases),)


class Reach(_Cases):
    """Scans, medians, padding, masks and short products."""

    cases = _by_name(*programs.REACH)
    params = (list(cases),)


class TimeSteps(_Cases):
    """Many steps on grids that fit in cache."""

    cases = _by_name(*programs.TIME_STEPS)
    params = (list(cases),)


class Libraries(_Cases):
    """Other projects' functions. Those that are not installed are skipped."""

    cases = _by_name(*sorted(libraries.LIBRARIES, key=lambda case: "scipy" not in case.name))
    params = (list(cases),)

    def setup(self, name: str) -> None:
        try:
            libraries.plain(name)
        except ModuleNotFoundError as error:
            raise NotImplementedError(error) from None  # which is how asv skips
        super().setup(name)


class FusionsCost(_Cases):
    """Ten ops on 16 elements."""

    cases = _by_name(steps.FUSIONS_COST)
    params = (list(cases),)


class SmallSteps(_Cases):
    """Python loops in a fused body."""

    cases = _by_name(*steps.SMALL_STEPS)
    params = (list(cases),)


class ElementLoops(_Cases):
    """Python loops over numbers and elements."""

    cases = _by_name(*loops.ELEMENT_LOOPS)
    params = (list(cases),)


class SmallArrays(_Cases):
    """Python loops over arrays of a few elements."""

    cases = _by_name(*loops.SMALL_ARRAYS)
    params = (list(cases),)


class Calls(_Cases):
    """Large work behind the user's classes, and in compiled functions."""

    cases = _by_name(*calls.OBJECTS, *calls.CALLS)
    params = (list(cases),)


class Maps(_Cases):
    """Loops whose rounds are independent."""

    cases = _by_name(*maps.MAPS)
    params = (list(cases),)


class Batch(_Cases):
    """Many small arrays, whole and through views."""

    cases = _by_name(steps.BATCH, steps.BATCH_WITH_VIEWS)
    params = (list(cases),)


class SmallCalls:
    """A thousand calls on 16 elements."""

    param_names = ("call",)
    params = (list(ops.SMALL_CALLS),)

    def setup(self, name: str) -> None:
        self.loop = timeit.Timer(ops.SMALL_CALLS[name][0], ops.SMALL_SETUP)

    def time_1000_calls(self, name: str) -> None:
        self.loop.timeit(1000)


class SharedCores:
    """With a process on each core, the time with default threads over that with one each."""

    unit = "ratio"

    def track_slowdown(self) -> float:
        count = to.get_num_threads()
        return exp_loop(count, None) / exp_loop(count, 1)
