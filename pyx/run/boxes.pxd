"""Boxes of an iteration, and copying an operand's part of one to or from a buffer."""

from libc.stdint cimport uint64_t

from base.intrinsics cimport magnitude
from kernels.signatures cimport Address
from run.plan cimport Operand, Plan
from tensorops._core.dtypes cimport MAX_DIMS

cdef struct Box:
    Py_ssize_t[MAX_DIMS] start, extent
    uint64_t ragged  # a bit for each axis along which it is cut short

cdef struct Side:  # one axis of a copy
    Py_ssize_t extent, stride, buffer_stride


cdef inline char* corner(Plan* plan, Box* box, int k) noexcept nogil:
    """Where the box starts in operand k."""
    cdef char* data = plan.operands[k].data
    cdef int i
    for i in range(plan.ndim):
        data += box.start[i] * plan.axes[i].strides[k]
    return data


cdef inline bint continues(Side* outer, Side* inner) noexcept nogil:
    return (
        outer.stride == inner.stride * inner.extent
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
    sides[0] = sides[1] = Side(1, 0, 0)
    for i in reversed(range(plan.ndim)):
        if box.extent[i] == 1 or plan.axes[i].reduced and k >= plan.inputs + plan.outputs:
            continue
        if operand.panel.padding and i == operand.panel.axis:
            size += operand.panel.padding
        if plan.gapped:
            size = plan.axes[i].pitch
        side = Side(box.extent[i], plan.axes[i].strides[k], size * operand.itemsize)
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
    move_box(operand, buffer, corner(plan, box, k), sides, ndim)
    if operand.swap and k < plan.inputs:
        swap(operand, buffer, size)
