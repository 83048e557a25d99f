"""Reductions of sliding windows, as formulas of shifted views. They have the bits of the fold.

A fold copies each window and then reduces it, with little to vectorise if it is narrow.
"""

cimport numpy as cnp
from libc.stdint cimport uint64_t

from tensorops._core.kernels.sum_constants cimport HUGE_SCALE, SUM_LANES
from tensorops._core.run.plan cimport NUMPYS_TREE
from tensorops._core.graph.casts cimport cast, copy_kernel, spread
from tensorops._core.base.dtypes cimport FLOAT64, is_float
from tensorops._core.graph.node cimport ARRAY, ELEMENTWISE, array_node, has_windows, rebuilt, walk
from tensorops._core.graph.passes cimport run_passes
from tensorops._core.graph.reductions cimport axis_bits, reduce, reduced_count
from tensorops._core.graph.lowering cimport apply, select
from tensorops._core.graph.views cimport blank_like, resolve_view, view_node

import itertools
import operator

import numpy as np

cnp.import_array()

cdef enum:
    # The fold was as quick on fewer windows, on fewer elements in wide ones, and on wider sums.
    FEWEST_WINDOWS = 1 << 14
    FEWEST_ELEMENTS = 1 << 18
    WIDEST_UNROLLED = 32
    MOST_UNROLLED_NODES = 512
    SHIFTS_IN_A_PASS = 8

cdef tuple SUMS = ("sum", "mean", "count_nonzero")
cdef dict EXTREMES = {
    "min": "minimum", "max": "maximum", "nanmin": "fmin", "nanmax": "fmax", "all": "minimum",
    "any": "maximum",
}


cdef int unroll_windows(Node reduction, Runner runner) except -1:
    """Make it a formula, if it is along last axes that are windows. Its operand has no views."""
    cdef Node x = reduction.x, value
    cdef int ndim = len(x.shape), kept = ndim
    cdef bint is_numpys = reduction.reducer.kernels.order == NUMPYS_TREE
    while kept and reduction.reducer.axes >> (kept - 1) & 1:
        kept -= 1
    if not kept or reduction.reducer.axes & ((1ULL << kept) - 1):
        return 0
    name, width = reduction.reducer.name, reduced_count(x, reduction.reducer.axes)
    terms = None
    if 1 < width <= WIDEST_UNROLLED:
        if reduction.size >= FEWEST_WINDOWS and (name in SUMS or name in EXTREMES):
            terms = shifted_formulas(x, x.shape[kept:], width)
    elif name in EXTREMES and kept == ndim - 1 and x.kind == ARRAY:
        if x.size >= FEWEST_ELEMENTS and reduction.size >= width > 1:
            terms = extremes_of_stretches(x.array, EXTREMES[name], runner)
    if terms is None:
        return 0
    if name in EXTREMES:
        value = combined(EXTREMES[name], terms)
    elif not is_float(x.code):
        value = combined("add", [cast(term, reduction.code) for term in terms])
    elif is_numpys:
        nesting = [axis for axis in reduction.reducer.nesting or range(ndim) if x.shape[axis] > 1]
        window = [axis for axis in nesting if axis >= kept]
        if window != sorted(window):
            return 0
        value = sum_as_numpy(terms, nesting[len(nesting) - 1] >= kept)
        value = divided(value, width if name == "mean" else 1)
    else:
        divisor = width if name == "mean" else 1
        value = divided(sum_in_order([cast(term, FLOAT64) for term in terms]), divisor)
        if x.code == FLOAT64:
            # A sum that overflows is rare, and dear to mend as the fold does. So look first.
            array = stored_if_finite(as_result(value, reduction, kept, runner), runner)
            if array is not None:
                reduction.become_array(array)
                return 0
            value = select(apply("isfinite", value), value, scaled_sum(terms, divisor), FLOAT64)
    value = as_result(value, reduction, kept, runner)
    reduction.kind, reduction.kernel = ELEMENTWISE, copy_kernel(reduction.code)
    reduction.read_from(value, None, None)
    return 0


cdef Node as_result(Node value, Node reduction, int kept, Runner runner):
    """The value, whose windows are axes of length 1, in the reduction's dtype, shape and order."""
    cdef int count = len(reduction.x.shape) - kept
    value = spread(cast(value, reduction.code), reduction.x.shape[:kept] + (1,) * count, None)
    if not reduction.reducer.keepdims:
        squeeze = operator.itemgetter((..., *[0] * count))
        value = view_node(value, (squeeze,), squeeze(blank_like(value)))
        resolve_view(value, runner)
    return spread(value, reduction.shape, reduction.strides)


cdef cnp.ndarray stored_if_finite(Node value, Runner runner):
    cdef uint64_t axes = axis_bits(None, len(value.shape))
    cdef Node is_finite = reduce("all", apply("isfinite", value), axes, False)
    run_passes([value, is_finite], [], runner)
    runner.sync()
    return value.array if is_finite.array.item() else None


cdef bint is_fixed(Node node, object window) noexcept:
    """Whether it is the same all over a window of that shape."""
    for length in node.shape[max(len(node.shape) - len(window), 0):]:
        if length != 1:
            return False
    return True


cdef bint is_leaf(Node node, object window) noexcept:
    return node.kind != ELEMENTWISE or is_fixed(node, window)


cdef list shifted_formulas(Node x, tuple window, Py_ssize_t width):
    """The value at each place in the window; None unless arrays with windows are under it."""
    cdef list order = walk([x], is_leaf, window)
    cdef list moving = [node for node in order if not is_fixed(node, window)]
    cdef list arrays = [(<Node>node).array for node in moving if (<Node>node).kind == ARRAY]
    if len(moving) * width > MOST_UNROLLED_NODES or not any([has_windows(a) for a in arrays]):
        return None
    if any([not (<Node>node).kind & (ARRAY | ELEMENTWISE) for node in moving]):
        return None
    return [
        rebuilt(order, [at_place(node, window, place) for node in order])
        for place in itertools.product(*map(range, window))
    ]


cdef Node at_place(Node node, tuple window, tuple place):
    if is_fixed(node, window):
        return node
    if node.kind == ELEMENTWISE:
        return None
    key = [slice(i, i + 1) if n > 1 else slice(1) for i, n in zip(place[::-1], node.shape[::-1])]
    return array_node(node.array[(..., *key[::-1])])


cdef list extremes_of_stretches(object windows, str name, Runner runner):
    """A few values whose extreme is a wide window's; None unless windows move an element at a time.

    Each pass makes the extremes of longer stretches from those of shorter ones.
    """
    (*shape, width), (*strides, step) = windows.shape, windows.strides
    axes = [axis for axis in range(len(shape)) if strides[axis] == step]
    if not axes:
        return None
    axis, span = axes[0], 1
    shape[axis] += width - 1
    line = np.lib.stride_tricks.as_strided(windows, (*shape, 1), (*strides, 0))
    cdef Node longer
    while span * SHIFTS_IN_A_PASS < width:
        longer = combined(name, shifted(line, axis, range(0, span * SHIFTS_IN_A_PASS, span)))
        run_passes([longer], [], runner)
        line, span = longer.array, span * SHIFTS_IN_A_PASS
    return shifted(line, axis, [*range(0, width - span, span), width - span])


cdef list shifted(object line, int axis, object shifts):
    before, length = (slice(None),) * axis, line.shape[axis] - max(shifts)
    return [array_node(line[(*before, slice(shift, shift + length))]) for shift in shifts]


cdef Node combined(str name, list terms):
    cdef Node result = terms[0]
    for term in terms[1:]:
        result = apply(name, result, term)
    return result


cdef Node scaled_sum(list terms, Py_ssize_t divisor):
    cdef Node total = sum_in_order([apply("mul", term, 1 / HUGE_SCALE) for term in terms])
    return apply("mul", divided(total, divisor), HUGE_SCALE)


cdef Node divided(Node total, Py_ssize_t divisor):
    return total if divisor == 1 else apply("div", total, divisor)


cdef Node sum_in_order(list terms):
    """As sum_run, whose sum is never -0."""
    cdef Py_ssize_t bulk = len(terms) - len(terms) % SUM_LANES
    if bulk:
        lanes = [combined("add", terms[lane:bulk:SUM_LANES]) for lane in range(SUM_LANES)]
        total = pairwise([pairwise(lanes[lane::4]) for lane in range(4)])
        terms = [total, combined("add", terms[bulk:])] if terms[bulk:] else [total]
    return combined("add", [*terms, 0])


cdef Node sum_as_numpy(list terms, bint is_run):
    """As kernels/pairwise.pyx sums a leaf, or rows."""
    cdef Py_ssize_t bulk = len(terms) - len(terms) % 8 if is_run else 0
    if bulk:
        lanes = [combined("add", terms[lane:bulk:8]) for lane in range(8)]
        terms = [apply("add", pairwise(lanes[:4]), pairwise(lanes[4:])), *terms[bulk:]]
    return combined("add", [*terms, 0])


cdef Node pairwise(list four):
    return apply("add", apply("add", four[0], four[1]), apply("add", four[2], four[3]))
