"""The asv benchmarks: every row of the op table, and the cases of the comparison."""

import functools
import timeit
from typing import Any

import numpy as np

import tensorops as to
from tensorops._table import ASTYPE, PUBLIC

from . import cases
from .processes import exp_loop  # asv would read a global named `processes` as a setting

ROWS = {row.name: row for row in PUBLIC}
FORMULAS = cases.LAYOUTS + cases.WORKLOADS + cases.REDUCTIONS + cases.OTHERS
CASES = {case.name: case for case in FORMULAS}


class Ops:
    """Each op, from a small call to one that every thread shares."""

    param_names = ("op", "size")
    params = (list(ROWS), [16, 2**20])

    def setup(self, name: str, size: int) -> None:
        row = ROWS[name]
        dtype = "int32" if row.types == "integer" else "float32"
        operands: list[Any] = [
            5 if x == "v" else cases.uniform(size, dtype, 1) for x in row.operands
        ]
        self.call = functools.partial(getattr(to, name), *operands, *["uint8"] * (row is ASTYPE))

    def time_call(self, name: str, size: int) -> None:
        self.call()


class Sizes:
    """A cheap op and a dear one, by dtype, size and thread count."""

    param_names = ("op", "dtype", "size", "threads")
    params = (["add", "pow"], ["float32", "float64"], [2**12, 2**16, 2**20, 2**24], [1, 2, 4])

    def setup(self, name: str, dtype: str, size: int, threads: int) -> None:
        to.set_num_threads(threads)
        x, y = cases.uniform(size, dtype), cases.uniform(size, dtype)
        self.call = functools.partial(getattr(to, name), x, y)

    def time_call(self, *params: Any) -> None:
        self.call()


class Formulas:
    """Layouts, fused workloads and reductions."""

    param_names = ("case",)
    params = (list(CASES),)

    def setup(self, name: str) -> None:
        self.call = functools.partial(CASES[name].ours, *CASES[name].data())

    def time_call(self, name: str) -> None:
        self.call()

    def peakmem_call(self, name: str) -> None:
        self.call()


class SmallCalls:
    """A thousand calls on 16 elements."""

    param_names = ("call",)
    params = (list(cases.SMALL_CALLS),)

    def setup(self, name: str) -> None:
        self.loop = timeit.Timer(cases.SMALL_CALLS[name][0], cases.SMALL_SETUP)

    def time_1000_calls(self, name: str) -> None:
        self.loop.timeit(1000)


class FusionsCost:
    """Ten ops on 16 elements."""

    def setup(self) -> None:
        self.fused, self.x = to.fuse(cases.ten_ops), np.ones(16, np.float32)

    def time_call(self) -> None:
        self.fused(self.x, self.x)


class Batch:
    """Many small arrays."""

    param_names = ("items",)
    params = ([2000, 20_000],)

    def setup(self, count: int) -> None:
        self.items = cases.batch_items(count)

    def time_map(self, count: int) -> None:
        to.batch.map(cases.bump, self.items)


class SharedCores:
    """With a process on each core, the time with default threads over that with one each."""

    unit = "ratio"

    def track_slowdown(self) -> float:
        count = to.get_num_threads()
        return exp_loop(count, None) / exp_loop(count, 1)
