"""Boxes of an iteration, and copying an operand's part of one to or from a buffer."""

from libc.stdint cimport uint64_t

from tensorops._core.base.intrinsics cimport magnitude
from tensorops._core.kernels.signatures cimport Address
from tensorops._core.run.plan cimport Axis, Operand, Plan
from tensorops._core.base.dtypes cimport MAX_DIMS

cdef struct Box:
    Py_ssize_t[MAX_DIMS] start, extent
    uint64_t ragged  # a bit for each axis along which it is cut short

cdef struct Side:  # one axis of a copy
    Py_ssize_t extent, stride, buffer_stride
    Py_ssize_t wrap, period  # if `wrap` is not 0, there the operand goes back by `period` elements


cdef inline Py_ssize_t index_in(Axis* axis, Py_ssize_t index, int k) noexcept nogil:
    """Where operand k has the element that the pass sees at that index."""
    if axis.shifts == NULL:
        return index
    return index - axis.shifts[k] + axis.length * (index < axis.shifts[k])


cdef inline Py_ssize_t wrap_in(Plan* plan, Box* box, int i, int k) noexcept nogil:
    """How far into the box along axis i operand k wraps around, or 0 if it does not."""
    cdef Py_ssize_t wrap = 0 if plan.axes[i].shifts == NULL else (
        plan.axes[i].shifts[k] - box.start[i]
    )
    return wrap if 0 < wrap < box.extent[i] else 0


cdef inline bint wraps(Plan* plan, Box* box, int k) noexcept nogil:
    cdef int i
    for i in range(plan.ndim):
        if wrap_in(plan, box, i, k):
            return True
    return False


cdef inline char* corner(Plan* plan, Box* box, int k) noexcept nogil:
    """Where the box starts in operand k."""
    cdef char* data = plan.operands[k].data
    cdef int i
    for i in range(plan.ndim):
        data += index_in(&plan.axes[i], box.start[i], k) * plan.axes[i].strides[k]
    return data


cdef inline bint continues(Side* outer, Side* inner) noexcept nogil:
    return (
        not outer.wrap and not inner.wrap and outer.stride == inner.stride * inner.extent
        and outer.buffer_stride == inner.buffer_stride * inner.extent
    )


cdef inline void move_box(
    Operand* operand, char* buffer, char* data, Side* sides, int ndim
) noexcept nogil:
    cdef Py_ssize_t i
    if ndim <= 2:
        operand.move(
            buffer, sides[1].buffer_stride, data, sides[1].stride, sides[0].stride,
            sides[1].extent, sides[0].extent,
        )
        return
    cdef Side* outer = &sides[ndim - 1]
    for i in range(outer.extent):
        move_box(
            operand, buffer + i * outer.buffer_stride, data + i * outer.stride, sides, ndim - 1
        )


cdef inline void move_pieces(
    Operand* operand, char* buffer, char* data, Side* sides, int ndim
) noexcept nogil:
    """Cut the box wherever the operand wraps around."""
    cdef Side side
    cdef int i
    for i in range(ndim):
        if sides[i].wrap:
            side = sides[i]
            sides[i].extent, sides[i].wrap = side.wrap, 0
            move_pieces(operand, buffer, data, sides, ndim)
            sides[i].extent = side.extent - side.wrap
            move_pieces(
                operand, buffer + side.wrap * side.buffer_stride,
                data + (side.wrap - side.period) * side.stride, sides, ndim,
            )
            sides[i] = side
            return
    move_box(operand, buffer, data, sides, ndim)


cdef inline void swap(Operand* operand, char* buffer, Py_ssize_t size) noexcept nogil:
    cdef Address[2] operands = [buffer, buffer]
    operand.swap(operands, size * operand.parts, 0, NULL)


cdef inline void transfer(Plan* plan, Box* box, int k, char* buffer) noexcept nogil:
    """Fill an input's buffer, or empty an output's or a result's."""
    cdef Operand* operand = &plan.operands[k]
    cdef Side[MAX_DIMS] sides  # innermost first
    cdef Side side
    cdef Py_ssize_t size = 1
    cdef int ndim = 0, i
    sides[0] = sides[1] = Side(1, 0, 0, 0, 0)
    for i in reversed(range(plan.ndim)):
        if box.extent[i] == 1 or plan.axes[i].reduced and k >= plan.inputs + plan.outputs:
            continue
        if operand.panel.padding and i == operand.panel.axis:
            size += operand.panel.padding
        if plan.gapped:
            size = plan.axes[i].pitch
        side = Side(
            box.extent[i], plan.axes[i].strides[k], size * operand.itemsize,
            wrap_in(plan, box, i, k), plan.axes[i].length,
        )
        if not ndim and size > 1:  # a kernel's rows are dense in the buffer, so each is one item
            ndim = 1
        if ndim and continues(&side, &sides[ndim - 1]):
            sides[ndim - 1].extent *= side.extent
        else:
            sides[ndim] = side
            ndim += 1
        size *= box.extent[i]
    # The kernel's rows should run along the operand's cache lines.
    for i in range(2, ndim):
        if 0 < magnitude(sides[i].stride) < magnitude(sides[1].stride):
            sides[1], sides[i] = sides[i], sides[1]
    if operand.swap and k >= plan.inputs:
        swap(operand, buffer, size)
    move_pieces(operand, buffer, corner(plan, box, k), sides, ndim)
    if operand.swap and k < plan.inputs:
        swap(operand, buffer, size)
