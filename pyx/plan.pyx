"""Decide how a pass goes through memory: its order, blocks, tasks and ways of access."""

from libc.stdlib cimport labs
from libc.string cimport memcpy

from tensorops._core.memory cimport allocated, cache_aligned
from tensorops._core.pacing cimport DIRECT_COST, MOVE_COST, task_cost
from tensorops._core.streaming cimport CAN_STREAM
from tensorops._core.tiling cimport (
    CACHE_LINE, MAX_DIMS, crosswise_axis, cut, group_reduced, is_contiguous, merge, sort_by_memory,
)

cdef enum:
    # In bytes. All of a block's values should stay in the first-level cache.
    WORKING_SET = 32 * 1024
    SMALLEST_BUFFER = 2048
    LARGEST_BUFFER = 8192
    WORTH_PREFETCHING = 4 << 20
    LARGEST_PANEL = 1 << 20
    # In elements.
    CROSSWISE_BLOCK = 4096
    LONGEST_FOLDED_ROW = 16384
    DEEPEST_PANEL = 32
    BLOCKS_AHEAD = 2
    MOST_PREFETCHING_STAGES = 16
    # These three fix the order of a float sum, so changing one changes results.
    SUM_BLOCK = 2048
    MOST_SEGMENTS = 64
    FEWEST_STEPS = 8


cdef int schedule(Plan* plan, Program program, Py_ssize_t size) except -1:
    """Complete a plan that has its axes, operands and reductions; size is not 0."""
    cdef bint fixed_order = False
    cdef double traffic = 0
    cdef int stages, k
    for k in range(plan.results):
        fixed_order |= plan.reductions[k].rounds
    order_axes(plan, fixed_order)
    for k in range(plan.inputs + plan.outputs):
        traffic += bytes_of(plan, k)
    plan.streams = CAN_STREAM and plan.outputs and traffic >= BEYOND_CACHE
    cut_blocks(plan, program, fixed_order)
    plan.cost = program.cost
    for k in range(program.operands):
        choose_access(plan, program, k, fixed_order)
    # The hardware keeps up with a lone fold.
    if traffic >= WORTH_PREFETCHING and plan.length:
        stages = plan.length + plan.results
        for k in range(plan.inputs + plan.outputs):
            stages += plan.operands[k].access == BUFFERED or plan.operands[k].access == STREAMED
        plan.prefetching_stages = min(stages, MOST_PREFETCHING_STAGES)
        for k in range(plan.inputs + plan.outputs):
            choose_prefetch(plan, k)
    plan.cost *= size
    return cut_tasks(plan)


cdef void order_axes(Plan* plan, bint fixed_order) noexcept:
    """Follow the outputs' memory, else the inputs'; a float sum's order follows its shape alone."""
    cdef Axis[MAX_DIMS] axes
    cdef int[MAX_DIMS] order
    cdef int ndim = plan.ndim, first = plan.inputs if plan.outputs else 0, axis
    sort_by_memory(plan.axes, order, ndim, first, 0 if fixed_order else plan.inputs + plan.outputs)
    group_reduced(plan.axes, order, ndim)
    memcpy(axes, plan.axes, ndim * sizeof(Axis))
    plan.ndim = 0
    for axis in order[:ndim]:
        if axes[axis].length > 1:
            plan.axes[plan.ndim] = axes[axis]
            plan.ndim += 1
    if not fixed_order:
        plan.ndim = merge(plan.axes, plan.ndim, plan.inputs + plan.outputs + plan.results)


cdef double bytes_of(Plan* plan, int k) noexcept:
    cdef double total = plan.operands[k].itemsize
    cdef int i
    for i in range(plan.ndim):
        total *= plan.axes[i].length if plan.axes[i].strides[k] else 1
    return total


cdef void cut_blocks(Plan* plan, Program program, bint fixed_order) noexcept:
    cdef int values = program.operands + plan.slots - plan.first_register, crosswise = -1, i
    # A lone kernel waits on memory, and small blocks interleave its reads and writes best.
    cdef bint lone = plan.streams and plan.length == 1
    cdef Py_ssize_t buffer = SMALLEST_BUFFER if lone else LARGEST_BUFFER
    while buffer > SMALLEST_BUFFER and buffer * values > WORKING_SET:
        buffer //= 2
    if fixed_order:
        cut(plan.axes, plan.ndim, SUM_BLOCK, -1, False)
    else:
        for i in range(plan.inputs + plan.outputs):
            crosswise = max(crosswise, crosswise_axis(plan.axes, plan.ndim, i))
        cut(
            plan.axes, plan.ndim, buffer // program.widest if crosswise < 0 else CROSSWISE_BLOCK,
            crosswise, not plan.results,
        )
    # A lone fold needs no registers, so it can read whole rows. Its order stays the same.
    cdef Axis* last = &plan.axes[max(plan.ndim - 1, 0)]
    if not plan.length and plan.ndim and crosswise < 0 and not last.reduced and last.tiles > 1:
        cut(last, 1, LONGEST_FOLDED_ROW, -1, False)
    plan.tiles = plan.steps = plan.block = plan.kept_block = plan.kept_size = plan.reduced_size = 1
    for i in range(plan.ndim):
        plan.block *= plan.axes[i].tile
        if plan.axes[i].reduced:
            plan.steps *= plan.axes[i].tiles
            plan.reduced_size *= plan.axes[i].length
        else:
            plan.tiles *= plan.axes[i].tiles
            plan.kept_block *= plan.axes[i].tile
            plan.kept_size *= plan.axes[i].length
    plan.buffer_size = cache_aligned(plan.block * (8 if plan.results else program.widest))


cdef void choose_access(Plan* plan, Program program, int k, bint fixed_order) noexcept:
    cdef Operand* operand = &plan.operands[k]
    operand.access, operand.buffer_size = BUFFERED, plan.buffer_size
    if k >= plan.inputs + plan.outputs:
        return
    if operand.aligned and operand.swap == NULL:
        if is_contiguous(plan.axes, plan.ndim, k, operand.itemsize):
            operand.access = DIRECT if k < plan.inputs else output_access(plan, program, k)
        elif k < plan.inputs and is_contiguous(plan.axes, plan.ndim, k, 0):
            operand.access = DIRECT if pass_as_scalar(plan, k) else BUFFERED
    if operand.access == DIRECT:
        operand.buffer_size = 0
    elif fixed_order and k < plan.inputs:
        consider_panel(plan, k)
    plan.cost += operand.itemsize * (DIRECT_COST if operand.access == DIRECT else MOVE_COST)


cdef Access output_access(Plan* plan, Program program, int output) noexcept:
    cdef Access access = STREAMED if plan.streams else DIRECT
    cdef int k
    for k in range(plan.inputs):
        if plan.operands[k].data == plan.operands[output].data:
            if plan.operands[k].access == DIRECT and program.last_use[k] > program.last_use[output]:
                return BUFFERED
            access = DIRECT  # reading has brought it into the cache
    return access


cdef bint pass_as_scalar(Plan* plan, int k) noexcept:
    """Have the kernels read one element of an input that a block repeats, if they all can."""
    cdef Instruction* instruction
    cdef int i, position
    for i in range(plan.results):
        if plan.reductions[i].slot == k:
            return False
    for i in range(plan.length):
        instruction = &plan.instructions[i]
        position = position_of(instruction, k)
        if position and (position > 2 or instruction.scalars or not instruction.takes_scalars):
            return False
    for i in range(plan.length):
        plan.instructions[i].scalars |= position_of(&plan.instructions[i], k)
    return True


cdef inline int position_of(Instruction* instruction, int slot) noexcept:
    """A bit for each source that is this slot."""
    cdef int bits = 0, i
    for i in range(instruction.count):
        bits |= (instruction.sources[i] == slot) << i
    return bits


cdef void consider_panel(Plan* plan, int k) noexcept:
    """Blocks that cannot be tiles would use one element of each of a transposed input's lines."""
    cdef Operand* operand = &plan.operands[k]
    cdef int axis = crosswise_axis(plan.axes, plan.ndim, k), i
    if axis < 0:
        return
    cdef Py_ssize_t tile = plan.axes[axis].tile, depth
    for i in range(axis):
        if plan.axes[i].tile > 1 or plan.axes[i].reduced and not plan.axes[axis].reduced:
            return
    # Rows a power of two apart would compete for the same places in the cache.
    cdef Panel panel = Panel(axis, 1, CACHE_LINE // operand.itemsize if tile == 1 else 0)
    cdef double row = operand.itemsize
    for i in range(axis + 1, plan.ndim):
        row *= panel_extent(plan, &panel, i)
    row += panel.padding * operand.itemsize
    depth = <Py_ssize_t>min(LARGEST_PANEL / row, <double>DEEPEST_PANEL)
    panel.depth = depth - depth % tile
    if panel.depth > tile:
        operand.access, operand.panel = PANELLED, panel
        operand.buffer_size = cache_aligned(<size_t>row * panel.depth)


cdef Py_ssize_t panel_extent(Plan* plan, Panel* panel, int axis) noexcept nogil:
    if axis == panel.axis:
        return panel.depth
    if axis > panel.axis and (plan.axes[axis].reduced or not plan.axes[panel.axis].reduced):
        return plan.axes[axis].length
    return plan.axes[axis].tile


cdef void choose_prefetch(Plan* plan, int k) noexcept:
    """Fetch a later block while this one computes, where that is one stretch of memory."""
    cdef Operand* operand = &plan.operands[k]
    cdef Py_ssize_t low = 0, span = operand.itemsize, reach, step = 0
    cdef Axis* axis
    cdef int i
    for i in range(plan.ndim):
        axis = &plan.axes[i]
        reach = (axis.tile - 1) * axis.strides[k]
        low, span = low + min(reach, 0), span + labs(reach)
        if axis.tiles > 1 and axis.reduced == (plan.steps > 1):
            step = axis.tile * axis.strides[k]
    if step and operand.access != STREAMED and span <= 4 * plan.block * operand.itemsize:
        operand.ahead = BLOCKS_AHEAD * step + low
        operand.lines_ahead = (span - 1) // (CACHE_LINE * plan.prefetching_stages) + 1


cdef int cut_tasks(Plan* plan) except -1:
    cdef Py_ssize_t most = MOST_SEGMENTS // ((plan.kept_size - 1) // SUM_BLOCK + 1)
    plan.segments = max(min(plan.steps // FEWEST_STEPS, most), 1)
    plan.steps_per_segment = (plan.steps - 1) // plan.segments + 1
    plan.segments = (plan.steps - 1) // plan.steps_per_segment + 1
    plan.tiles_per_task = 1
    if plan.segments > 1:
        plan.partials = <char*>allocated(
            plan.tiles * plan.segments * plan.results * plan.kept_block * 8
        )
    else:
        plan.tiles_per_task += <Py_ssize_t>(task_cost(plan.cost) * (plan.tiles / plan.cost))
    plan.tasks = ((plan.tiles - 1) // plan.tiles_per_task + 1) * plan.segments
    return 0
