"""Order and merge the axes of an iteration, and cut it into blocks. A block is a box."""

from tensorops._core.base.intrinsics cimport CACHE_LINE, PAGE, magnitude

cdef enum:
    CROSSWISE_TILE = 32


cdef int belongs_outside(Axis* inner, Axis* outer, int first, int last) noexcept:
    """1 if the operands agree that the two should swap, 0 if any objects, -1 if none cares."""
    cdef int verdict = -1, k
    for k in range(first, last):
        if inner.strides[k] and outer.strides[k]:
            if magnitude(inner.strides[k]) <= magnitude(outer.strides[k]):
                return 0
            verdict = 1
    return verdict


cdef void sort_by_memory(Axis* axes, int* order, int ndim, int first, int last) noexcept:
    """List the axes, outermost first, as NumPy's order "K" does for operands first to last."""
    cdef int axis, place, other, verdict
    for axis in reversed(range(ndim)):
        place = axis
        for other in range(axis + 1, ndim):
            verdict = belongs_outside(&axes[order[other]], &axes[axis], first, last)
            if verdict == 0:
                break
            if verdict == 1:
                place = other
        for other in range(axis, place):
            order[other] = order[other + 1]
        order[place] = axis


cdef void group_reduced(Axis* axes, int* order, int ndim) noexcept:
    """Move each reduced axis in, next to the innermost one: folds see (outer, rows, columns)."""
    cdef int place = -1, i, j
    for i in reversed(range(ndim)):
        if axes[order[i]].reduced and axes[order[i]].length > 1:
            place = i if place < 0 else place - 1
            for j in range(i, place):
                order[j], order[j + 1] = order[j + 1], order[j]


cdef int merge(Axis* axes, int ndim, int operands) noexcept:
    """Join neighbours that every operand steps through as one. Return how many axes remain."""
    cdef int last = 0, axis, k
    for axis in range(1, ndim):
        for k in range(operands):
            if axes[axis].shifts != NULL or (
                axes[last].strides[k] != axes[axis].strides[k] * axes[axis].length
            ):
                last += 1
                break
        else:
            axes[axis].shifts = axes[last].shifts
            for k in range(operands if axes[axis].shifts != NULL else 0):
                axes[axis].shifts[k] *= axes[axis].length
            axes[axis].length *= axes[last].length
        axes[last] = axes[axis]
    return min(last + 1, ndim)


cdef int crosswise_axis(Axis* axes, int ndim, int operand) noexcept:
    """The outer axis along which the operand's cache lines run if it is transposed, else -1."""
    cdef Py_ssize_t inner = 0
    cdef int axis
    for axis in reversed(range(ndim)):
        if inner >= CACHE_LINE and 0 < magnitude(axes[axis].strides[operand]) < CACHE_LINE:
            return axis
        inner = max(inner, magnitude(axes[axis].strides[operand]))
    return -1


cdef Py_ssize_t fill_vectors(Py_ssize_t count, Py_ssize_t inner, Py_ssize_t vector) noexcept:
    """Round count down so that count * inner is a multiple of the vector, a power of two."""
    cdef Py_ssize_t step = max(vector // (inner & -inner), 1)
    while step > 1 and step * 2 > count:
        step //= 2
    return count - count % step


cdef void cut(
    Axis* axes, int ndim, Py_ssize_t block, Py_ssize_t vector, int crosswise, int long_row
) noexcept:
    """Choose boxes of about `block` elements. If long_row is not 0, a box has one such row."""
    cdef Py_ssize_t inner = 1, room, reserved = 1
    cdef bint full = False
    cdef int axis
    if crosswise >= 0:
        reserved = min(axes[crosswise].length, CROSSWISE_TILE)
    for axis in reversed(range(ndim)):
        room = 1 if full else max(block // (inner * (reserved if axis > crosswise else 1)), 1)
        if axis == crosswise:
            room = max(room, reserved)
        if axes[axis].length <= room + room // 2:
            axes[axis].tile = axes[axis].length
        else:
            axes[axis].tile, full = fill_vectors(room, inner, vector), True
        axes[axis].tiles = (axes[axis].length - 1) // axes[axis].tile + 1
        inner *= axes[axis].tile
        full |= 0 < long_row <= inner


cdef bint is_contiguous(Axis* axes, int ndim, int operand, Py_ssize_t itemsize) noexcept:
    """Whether the operand's part of every block is one run of memory, in order.

    With an item size of 0, that is whether it is one element.
    """
    cdef int axis
    cdef bint ragged = False
    for axis in reversed(range(ndim)):
        if axes[axis].tile > 1 and (ragged and itemsize or axes[axis].strides[operand] != itemsize):
            return False
        itemsize *= axes[axis].tile
        ragged |= axes[axis].length % axes[axis].tile != 0
    return True


cdef Py_ssize_t adopt_pitches(Axis* axes, int ndim, int operand, Py_ssize_t itemsize) noexcept:
    """Lay blocks out as the operand's rows lie, gaps and all. Return their reach, or 0 if unfit.

    A gap is shorter than a page, so each of its bytes shares a mapped page with an element.
    """
    cdef Py_ssize_t reach = 1, elements = 1, stride
    cdef int axis
    for axis in reversed(range(ndim)):
        stride = axes[axis].strides[operand]
        axes[axis].pitch = stride // itemsize if axes[axis].tile > 1 else 0
        if axes[axis].tile == 1:
            continue
        if stride % itemsize or not 0 <= stride - reach * itemsize < (PAGE if reach > 1 else 1):
            return 0
        if reach > 1 and axes[axis + 1].tiles > 1:
            return 0
        reach += (axes[axis].tile - 1) * axes[axis].pitch
        elements *= axes[axis].tile
    return reach if elements < reach <= elements + elements // 3 else 0


cdef bint has_pitches(Axis* axes, int ndim, int operand, Py_ssize_t itemsize) noexcept:
    """Whether the operand's part of every block lies as the block does, with the same safe gaps."""
    cdef Py_ssize_t reach = 1
    cdef int axis
    for axis in reversed(range(ndim)):
        if axes[axis].tile > 1:
            if axes[axis].strides[operand] != axes[axis].pitch * itemsize:
                return False
            if (axes[axis].pitch - reach) * itemsize >= PAGE:
                return False
            reach += (axes[axis].tile - 1) * axes[axis].pitch
    return True
