"""Update an array from its own neighbours: hold each block back until its place has been read.

A task stores a block once it has computed `lag` more. The tasks beside it may still read the
places of its first and last blocks, so those are stored when all the tasks are done.
"""

from tensorops._core.base.intrinsics cimport cache_aligned, magnitude
from tensorops._core.run.plan cimport LAGGED, Axis, Operand
from tensorops._core.plan.overlap cimport Span

cdef enum:
    # Long tasks hold back little of their work, and short ones balance the threads.
    LAGS_IN_A_TASK = 32
    FEWEST_TASKS = 8
    MOST_TASKS = 64
    # In nanoseconds. Threads would start twice, and hold back nearly all of a small grid.
    CHEAPEST_TO_SPLIT = 30_000


cdef Span span_inside(Plan* plan, int k, int outer) noexcept:
    """The operand's bytes at index 0 of that axis, and of those before it."""
    cdef Span span = Span(<size_t>plan.operands[k].data, <size_t>plan.operands[k].data)
    cdef Py_ssize_t reach
    cdef int i
    span.high += plan.operands[k].itemsize
    for i in range(outer + 1, plan.ndim):
        reach = (plan.axes[i].length - 1) * plan.axes[i].strides[k]
        span = Span(span.low + min(reach, 0), span.high + max(reach, 0))
    return span


cdef Py_ssize_t lag_between(Plan* plan, int source, int target) noexcept:
    """The most tiles from one that writes a place to one that reads it, in either direction."""
    cdef Py_ssize_t tiles = plan.tiles, distance
    cdef Span read, written
    cdef Axis* axis
    cdef int i
    for i in range(plan.ndim):
        axis = &plan.axes[i]
        if axis.strides[source] != axis.strides[target] or plan.operands[source].is_rolled:
            return tiles - 1
        tiles //= axis.tiles
        read, written = span_inside(plan, source, i), span_inside(plan, target, i)
        distance = (
            max(<Py_ssize_t>(read.high - written.low), <Py_ssize_t>(written.high - read.low)) - 1
        ) // magnitude(axis.strides[target])
        if distance:
            return min((distance - 1) // axis.tile + 2, axis.tiles) * tiles - 1
    return 0


cdef int choose_lag(Plan* plan, list clashes) except -1:
    """For the pairs of an input and an output that overlap other than element for element."""
    cdef int source, target
    for source, target in clashes:
        plan.operands[target].access = LAGGED
        plan.lag = max(plan.lag, (
            plan.tiles * plan.steps if plan.results else lag_between(plan, source, target)
        ))
    return 0


cdef void make_room_to_lag(Plan* plan) noexcept:
    """Lengthen the tasks, and work out what each holds back."""
    cdef Py_ssize_t longest = plan.tiles // FEWEST_TASKS
    cdef Operand* operand
    cdef int k
    for k in range(plan.inputs, plan.inputs + plan.outputs):
        operand = &plan.operands[k]
        if operand.access == LAGGED:
            operand.held_offset = plan.held_size
            plan.held_size += plan.buffer_size if operand.swap else (
                cache_aligned(plan.block * operand.itemsize)
            )
    if plan.cost < CHEAPEST_TO_SPLIT:
        plan.tiles_per_task = plan.tiles
    elif 2 * plan.lag < longest:
        plan.tiles_per_task = max(plan.tiles_per_task, min(
            longest, max(LAGS_IN_A_TASK * plan.lag, plan.tiles // MOST_TASKS)
        ))
    plan.held_per_task = min(
        2 * plan.lag + 1, min(plan.tiles_per_task, plan.tiles) * plan.steps_per_segment
    )
