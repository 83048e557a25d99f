"""Views of values that are not stored yet.

A view is any of NumPy's functions from an array to a view of it. Since an elementwise op treats
all positions alike, the view of its result is the op on the same view of each of its arrays.
"""

from tensorops._core.graph.casts cimport copy_kernel
from tensorops._core.plan.positions cimport Positions
from tensorops._core.base.dtypes cimport MAX_DIMS
from tensorops._core.graph.node cimport (
    ARRAY, ELEMENTWISE, POSITION, REDUCTION, ROLLED, VIEW, array_node, formula_of, new_node,
    position_node, rebuilt, spacing_of, strides_of,
)
from tensorops._core.graph.memory_order cimport lay_out
from tensorops._core.plan.overlap cimport narrowed, span_of, spans_meet
from tensorops._core.graph.passes cimport run_passes
from tensorops._core.graph.reductions cimport keeping_dims
from tensorops._core.graph.rolls cimport rolled
from tensorops._core.graph.cost_model cimport is_worth_storing, weigh, weigh_shared

import mmap

import numpy as np

cnp.import_array()

cdef enum:
    MOST_COPIED_NODES = 256

cdef object blank_pages = b""  # mapped but never touched, so they take no memory


cdef object blank_of(Py_ssize_t size):
    global blank_pages
    pages = blank_pages
    if len(pages) < size:
        pages = blank_pages = mmap.mmap(-1, 2 * size, access=mmap.ACCESS_READ)
    return pages


cdef cnp.ndarray blank_like(Node node):
    """A read-only array of bytes with the node's shape and order, on which to try a view."""
    cdef Py_ssize_t[MAX_DIMS] shape, strides
    lay_out(node, 1, shape, strides)
    steps = [strides[i] for i in range(len(node.shape))]
    return np.ndarray(node.shape, bool, blank_of(node.size), 0, steps)


cdef Node viewed_positions(Positions positions, Node view):
    """They are the offsets of a blank's bytes, so its view tells; None if that had to copy."""
    steps = [positions.steps[axis] for axis in range(positions.ndim)]
    highest = positions.first + sum([max(s * (n - 1), 0) for s, n in zip(steps, positions.shape)])
    cdef cnp.ndarray source = np.broadcast_to(
        np.ndarray(positions.shape, bool, blank_of(highest + 1), positions.first, steps),
        view.x.shape,
    )
    cdef cnp.ndarray part = narrowed(viewed(source, view.viewers))
    if not spans_meet(span_of(part), span_of(source)):
        return None
    first = positions.first + (part.data - source.data)
    return position_node(first, (<object>part).shape, (<object>part).strides)


cdef cnp.ndarray viewed(cnp.ndarray array, tuple viewers):
    for viewer in viewers:
        array = viewer(array)
    return array


cdef Node view_node(Node x, tuple viewers, cnp.ndarray blank):
    """`blank` is what the viewers make of blank_like(x)."""
    cdef Node node = new_node(VIEW, x.code, (<object>blank).shape)
    node.viewers, node.strides, node.spacing = viewers, strides_of(blank), spacing_of(blank)
    node.read_from(x, None, None)
    if x.kinds & REDUCTION and node.shape == (*x.shape, 1):
        whole = <object>blank_like(x)
        node.appends_axis = (<object>blank).strides[:len(x.shape)] == whole.strides
    return node


cdef Node pushed_down(Node view, list order):
    """The view's value, from views of the arrays under it; None if there are no such views."""
    cdef list replacements = []
    cdef cnp.ndarray source, part
    cdef Node node
    for node in order:
        if not node.shape:
            replacements.append(node)
        elif node.kind == ELEMENTWISE:
            replacements.append(None)
        elif view.shifts is not None and node.kind & (ARRAY | ROLLED):
            replacements.append(rolled(node, view.shifts))
        elif node.kind == ARRAY:
            source = node.array
            if node.shape != view.x.shape:
                source = np.broadcast_to(source, view.x.shape)
            part = viewed(source, view.viewers)
            if not spans_meet(span_of(part), span_of(source)):
                return None  # a reshape that had to copy
            replacements.append(array_node(narrowed(part)))
        elif node.kind == POSITION and view.shifts is None:
            node = viewed_positions(node.positions, view)
            if node is None:
                return None
            replacements.append(node)
        elif (
            view.appends_axis and node.kind == REDUCTION and node.shape == view.x.shape
            and not node.reducer.keepdims and node.reducer.axes == 1ULL << len(node.shape)
            and len(node.x.shape) == len(view.shape)
        ):
            replacements.append(keeping_dims(node))
        else:
            return None
    return rebuilt(order, replacements)


cdef int resolve_view(Node view, Runner runner) except -1:
    """Make it a formula or an array. Its source has no views."""
    cdef Node x = view.x, value = None
    cdef list order
    cdef double saving
    if x.kind != ARRAY and not x.wanted and x.shape:
        order = formula_of(x)
        saving = max(x.computations - 1, 0) * weigh(order)
        saving += min(x.computations, 1) * weigh_shared(order)
        if len(order) <= MOST_COPIED_NODES and not is_worth_storing(x, saving):
            value = pushed_down(view, order)
    if value is None:
        run_passes([x], [], runner)
        value = None if view.shifts is None else rolled(x, view.shifts)
    if value is None:
        view.become_array(viewed(x.array, view.viewers))
    else:
        view.kind, view.kernel = ELEMENTWISE, copy_kernel(view.code)
        view.read_from(value, None, None)
    return 0
