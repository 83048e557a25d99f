"""All that is known of each of NumPy's functions, in one row.

A function with no row may do anything, so pending work is flushed before it runs.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from tensorops._core import USING_BLAS, Trait, View
from tensorops._numpy import (
    composed,
    constructors,
    joins,
    products,
    quantiles,
    ranges,
    reductions,
    scans,
    simple,
    slabs,
)
from tensorops._numpy.arguments import Rule, on_plain_arguments

ANY = 99


class Row(NamedTuple):
    """Functions that are alike."""

    # In `np`. A bare name is ndarray's method too, and "np.x" or "ndarray.x" only one of the two.
    names: str
    # It only reads if it has no more positional arguments than this, and no keyword such as `out`.
    reads: int = 1
    # Its call on Tensors or LazyArrays; or what makes that rule from the function.
    rule: Rule | None = None
    rule_for: Callable[[Any], Rule] | None = None
    # In fused code, this comes before the rule. It is given the helpers, and then the arguments.
    constructor: Rule | None = None
    # What fused code tries first, on large arrays that are stored: see slabs.py.
    on_slabs: Callable[..., Any] | None = None
    # Fused code uses those only if an argument has this trait, or if it is 0. MEDIUM is for calls
    # that NumPy is slow to make, and for those whose size is to decide their last bits.
    wants: int = Trait.LARGE
    checks_types: bool = False  # the rule itself refuses subclasses and other libraries' arrays
    fold: str = ""  # the reduction that a small call may go to directly
    takes_maps: bool = False  # with no arguments, a memmap's method gives a plain result
    uses_blas: bool = False  # whose threads ours make way for


def _folding(names: str, reads: int, fold: str = "", wants: int = Trait.MEDIUM) -> Row:
    return Row(names, reads, None, reductions.reduction, wants=wants, fold=fold, takes_maps=True)


def _question(name: str, rule: Rule) -> Row:
    return Row(f"np.{name}", rule=rule, checks_types=True)


MEDIUM, SIZED = Trait.MEDIUM, Trait.SIZED
# fmt: off
ROWS = (
    # Reductions.
    _folding("sum", 3, "sum"),
    _folding("mean", 3, "mean"),
    _folding("prod", 3, "prod"),
    _folding("min amin", 2, "min"),
    _folding("max amax", 2, "max"),
    _folding("any", 2, "any", Trait.LARGE),
    _folding("all", 2, "all", Trait.LARGE),
    _folding("var std nansum nanmean nanvar nanstd", 3),
    _folding("nanmin nanmax", 2),
    _folding("argmin argmax", 2, wants=Trait.LARGE),
    _folding("count_nonzero", ANY, wants=Trait.LARGE),
    Row("average", ANY, reductions.average, wants=MEDIUM),
    Row("np.ptp", 2, reductions.ptp, wants=MEDIUM),
    Row("np.linalg.norm", ANY, reductions.norm, wants=MEDIUM, uses_blas=True),
    Row("median", 1, partial(quantiles.median, "median"), wants=MEDIUM),
    Row("nanmedian", 1, partial(quantiles.median, "nanmedian"), wants=MEDIUM),
    Row("quantile", 1, partial(quantiles.quantile, "quantile", 1), wants=MEDIUM),
    Row("nanquantile", 1, partial(quantiles.quantile, "nanquantile", 1), wants=MEDIUM),
    Row("percentile", 1, partial(quantiles.quantile, "quantile", 100), wants=MEDIUM),
    Row("nanpercentile", 1, partial(quantiles.quantile, "nanquantile", 100), wants=MEDIUM),
    Row("cumsum", 3, partial(scans.cumulative, np.add)),
    Row("cumprod", 3, partial(scans.cumulative, np.multiply)),
    Row("cumulative_sum", 1, partial(scans.standard, np.add)),
    Row("cumulative_prod", 1, partial(scans.standard, np.multiply)),

    # Elementwise.
    Row("where", ANY, simple.where, wants=SIZED),
    Row("np.clip", 3, simple.clip, wants=MEDIUM),
    Row("ndarray.clip", 3, simple.clip_method, wants=MEDIUM),
    Row("round around", 2, simple.round_),
    Row("nan_to_num", 1, simple.nan_to_num),
    Row("isclose", ANY, simple.isclose, wants=MEDIUM),
    Row("allclose", ANY, composed.allclose, wants=MEDIUM),
    Row("array_equal", ANY, composed.array_equal),
    Row("astype", ANY, simple.astype),
    Row("take", 3, simple.take_),
    Row("angle", 1, simple.angle, wants=MEDIUM),
    Row("ndarray.conj ndarray.conjugate", 1, simple.conjugate, checks_types=True),
    Row("np.real", 1, lambda val: val.real, checks_types=True),
    Row("np.imag", 1, lambda val: val.imag, checks_types=True),
    Row("diff", ANY, composed.diff),
    Row("select", ANY, composed.select),
    Row("np.choose", 2, composed.choose),
    Row("copyto", -1, composed.copyto),
    Row("putmask", -1, composed.putmask),
    Row("place", -1, composed.place),
    Row("extract", 2, composed.extract),
    Row("histogram", ANY, composed.histogram),
    Row("outer", 2, composed.outer, wants=SIZED),
    Row("triu", ANY, partial(composed.triangle, True)),
    Row("tril", ANY, partial(composed.triangle, False)),
    Row("polyval", ANY, composed.polyval),

    # Products.
    Row("matmul", 2, products.matmul, checks_types=True, uses_blas=True),
    Row("dot", 2, products.dot, checks_types=True, uses_blas=True),
    Row("einsum", 1, products.einsum, checks_types=True, uses_blas=True),

    # Views and copies.
    Row("broadcast_to diagonal expand_dims flip moveaxis ravel reshape swapaxes transpose", ANY,
    rule_for=View, checks_types=True),
    Row("fliplr flipud matrix_transpose np.lib.stride_tricks.sliding_window_view", 1, rule_for=View,
    checks_types=True),
    Row("atleast_1d atleast_2d atleast_3d", ANY, rule_for=simple.at_least, checks_types=True),
    Row("squeeze", ANY, simple.squeeze),
    Row("np.copy", ANY, lambda a, order="K", subok=False: a.copy(order), checks_types=True),
    Row("ndarray.copy", ANY, lambda a, order="C": a.copy(order), checks_types=True),
    Row("flatten", ANY, lambda a, order="C": a.ravel(order).copy(), checks_types=True),
    Row("fill", -1, simple.fill),
    Row("roll", ANY, joins.roll, wants=MEDIUM),
    Row("pad", ANY, joins.pad),
    Row("repeat", ANY, composed.repeat),
    Row("tile", ANY, composed.tile),
    Row("concatenate", 2, joins.concatenate),
    Row("stack", 2, joins.stack),
    Row("hstack", 1, joins.hstack),
    Row("vstack", 1, joins.vstack),
    Row("dstack", 1, joins.dstack),
    Row("column_stack", 1, joins.column_stack),

    # New arrays. NumPy's own zeros take no memory.
    Row("full_like", ANY, simple.like(np.full_like)),
    Row("zeros_like", ANY, simple.like(np.zeros_like, 0)),
    Row("ones_like", ANY, simple.like(np.ones_like, 1)),
    Row("empty_like", ANY, simple.like(np.empty_like, 0), constructor=constructors.empty_like),
    Row("asarray asanyarray", ANY, constructor=constructors.converted(None)),
    Row("ascontiguousarray", ANY, constructor=constructors.converted(None, in_c_order=True)),
    Row("array", ANY, constructor=constructors.converted(True)),
    Row("ones", ANY, constructor=constructors.ones, wants=0),
    Row("full", ANY, constructor=constructors.full, wants=0),
    Row("empty", ANY, constructor=constructors.empty, wants=0),
    Row("arange", ANY, constructor=ranges.arange, wants=0),
    Row("linspace", ANY, constructor=ranges.linspace, wants=0),
    Row("meshgrid", ANY, constructor=constructors.meshgrid, wants=SIZED),

    # Questions that need no elements.
    _question("result_type", simple.result_type),
    _question("iscomplexobj", lambda x: x.dtype.kind == "c"),
    _question("isrealobj", lambda x: x.dtype.kind != "c"),
    _question("ndim", lambda a: a.ndim),
    _question("shape", lambda a: a.shape),
    _question("size", simple.size),

    # NumPy runs these, on every core.
    Row("np.sort argsort", ANY, on_slabs=partial(slabs.along_an_axis, 0)),
    Row("np.partition argpartition", ANY, on_slabs=partial(slabs.along_an_axis, 1)),
    Row("np.fft.fft np.fft.ifft np.fft.rfft np.fft.irfft", 4,
        on_slabs=partial(slabs.along_an_axis, 1)),
    Row("""np.fft.fft2 np.fft.ifft2 np.fft.rfft2 np.fft.irfft2 np.fft.fftn np.fft.ifftn np.fft.rfftn
        np.fft.irfftn""", 4, on_slabs=slabs.along_axes),
    Row("nonzero", ANY, on_slabs=slabs.nonzero),
    Row("interp digitize", ANY, on_slabs=partial(slabs.for_each_element, 0)),
    Row("searchsorted", ANY, on_slabs=partial(slabs.for_each_element, 1)),

    # NumPy runs these, and they only read.
    Row("""argwhere bincount broadcast_shapes convolve correlate diag np.dtype errstate eye finfo
        flatnonzero identity iinfo isin issubdtype kron promote_types unique view zeros""", ANY),
    Row("inner tensordot vdot", ANY, uses_blas=True),
    Row(" ".join(f"np.linalg.{name}" for name in ["cholesky", "det", "eig", "eigh", "eigvalsh",
    "inv", "lstsq", "pinv", "qr", "slogdet", "solve", "svd"]), ANY, uses_blas=True),
    Row("cov", -1, uses_blas=True),
)
# fmt: on


def _functions(name: str) -> list[Any]:
    """Those that this version of NumPy has."""
    owner, _, last = name.rpartition(".")
    found: list[Any] = []
    for path in [owner] if owner else ["np", "ndarray"]:
        place: Any = np
        for part in path.split(".")[path != "ndarray" :]:
            place = getattr(place, part)
        found += filter(callable, [getattr(place, last, None)])
    return found


ROW_OF = {f: row for row in ROWS for name in row.names.split() for f in _functions(name)}
USING_BLAS.update(function for function, row in ROW_OF.items() if row.uses_blas)
# By function, for arguments that are known to be plain.
RULES = {
    function: rule
    for function, row in ROW_OF.items()
    if (rule := row.rule_for(function) if row.rule_for else row.rule)
}
# For any arguments. Under None is the rule for other uses of ufuncs than a plain call.
TENSOR_RULES: dict[Any, Rule] = {None: simple.call_ufunc} | {
    function: rule if ROW_OF[function].checks_types else on_plain_arguments(rule)
    for function, rule in RULES.items()
}
