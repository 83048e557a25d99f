"""See the operands of a small call, in any layout, as grids in the result's memory order."""

cimport numpy as cnp

from tensorops._core.base.intrinsics cimport magnitude
from tensorops._core.quick.buffers cimport Grid
from tensorops._core.base.dtypes cimport TYPES
from tensorops._core.plan.schedule cimport BEYOND_CACHE
from tensorops._core.plan.tiles cimport merge, sort_by_memory

cnp.import_array()

cdef enum:
    MOST_PLANES = 64  # which cost as much to start as one plan


cdef Py_ssize_t arrange(Direct* call, PyObject** arrays, int ndim, Layout* layout) noexcept:
    """Return the result's size, or 0 if the call is for the planner to run or to refuse.

    The first array is the destination. It is null if there is none, as are those of scalars.
    """
    cdef Axis[MAX_DIMS] axes
    cdef int[MAX_DIMS] order
    cdef Py_ssize_t size = 1, reach = TYPES[call.shortcut.result].size
    cdef int count = 0, previous = -1, axis, i
    cdef bint is_new = arrays[0] == NULL
    for axis in range(ndim):
        axes[axis].strides, axes[axis].shifts = layout.steps[axis], NULL
        if not broadcast(&axes[axis], arrays, call.count, ndim - axis):
            return 0
        layout.shape[axis] = axes[axis].length
        size *= axes[axis].length
        if size > BEYOND_CACHE:
            return 0
    sort_by_memory(axes, order, ndim, is_new, call.count + 1 if is_new else 1)
    for i in reversed(range(ndim)):
        axis = order[i]
        if is_new:
            layout.strides[axis] = axes[axis].strides[0] = reach
        elif axes[axis].length > 1 and magnitude(axes[axis].strides[0]) < reach:
            return 0  # it may repeat elements
        reach += magnitude(axes[axis].strides[0]) * (axes[axis].length - 1)
    layout.in_c_order = True
    for axis in order[:ndim]:
        if axes[axis].length > 1:
            layout.axes[count] = axes[axis]
            layout.in_c_order &= axis > previous
            count, previous = count + 1, axis
    layout.is_flat = make_grids(call, layout.axes, merge(layout.axes, count, call.count + 1))
    return size if size <= MOST_PLANES * call.rows * call.columns else 0


cdef inline bint broadcast(Axis* axis, PyObject** arrays, int inputs, int from_end) noexcept:
    """Find the length and the strides, unless they clash or would stretch the destination."""
    cdef Py_ssize_t length
    cdef int own, k
    axis.length = 1
    for k in range(inputs + 1):
        own = -1 if arrays[k] == NULL else (<cnp.ndarray>arrays[k]).ndim - from_end
        length = 1 if own < 0 else (<cnp.ndarray>arrays[k]).shape[own]
        axis.strides[k] = 0 if length == 1 else (<cnp.ndarray>arrays[k]).strides[own]
        if length != 1 and length != axis.length:
            if axis.length != 1 or k and arrays[0] != NULL:
                return False
            axis.length = length
    return 0 < axis.length <= BEYOND_CACHE


cdef inline bint make_grids(Direct* call, Axis* axes, int count) noexcept:
    """Return whether all but the scalars are one dense run."""
    cdef Grid* grid
    cdef bint is_flat = count == 1
    cdef int k
    call.outer, call.depth = axes, max(count - 2, 0)
    call.rows = axes[count - 2].length if count > 1 else 1
    call.columns = axes[count - 1].length if count else 1
    for k in range(call.count + 1):
        grid = &call.grids[k]
        grid.row_stride = axes[count - 2].strides[k] if count > 1 else 0
        grid.column_stride = axes[count - 1].strides[k] if count else 0
        grid.is_dense = grid.column_stride == TYPES[grid.code if k else call.shortcut.result].size
        grid.is_dense &= count < 2 or grid.row_stride == call.columns * grid.column_stride
        is_flat &= grid.is_dense or k and grid.is_scalar
    return is_flat
