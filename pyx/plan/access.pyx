"""Decide how the kernels reach each operand's part of a block."""

from tensorops._core.base.intrinsics cimport CACHE_LINE, cache_aligned, magnitude
from tensorops._core.run.plan cimport (
    APPLY, APPLY_TO_ROWS, BUFFERED, DIRECT, IN_PLACE, LAGGED, PANELLED, REPEAT, STREAMED, WRAPPED,
    Access, Axis, Instruction, Operand, Panel, panel_extent,
)
from tensorops._core.plan.linker cimport can_stream, is_one_chain
from tensorops._core.kernels.isa cimport Kernel
from tensorops._core.threads.pacer cimport DIRECT_COST, MOVE_COST
from tensorops._core.plan.program cimport FOREVER
from tensorops._core.plan.tiles cimport crosswise_axis, has_pitches, is_contiguous

cdef enum:
    LARGEST_PANEL = 1 << 20  # bytes
    DEEPEST_PANEL = 64
    BLOCKS_AHEAD = 2
    LARGEST_PREFETCHED = 64 << 10  # bytes of a block; longer rows would evict the one in hand


cdef void choose_access(Plan* plan, Program program, int k, bint fixed_order) noexcept:
    cdef Operand* operand = &plan.operands[k]
    if operand.access == LAGGED:
        plan.cost += operand.itemsize * MOVE_COST
        return
    operand.access, operand.buffer_size = BUFFERED, plan.buffer_size
    if k >= plan.inputs + plan.outputs:
        operand.buffer_size = 2 * plan.state_stride
        return
    if operand.aligned and operand.swap == NULL:
        if plan.gapped:
            if k < plan.inputs and has_pitches(plan.axes, plan.ndim, k, operand.itemsize):
                operand.access = DIRECT
        elif plan.pitch or is_contiguous(plan.axes, plan.ndim, k, operand.itemsize):
            operand.access = DIRECT if k < plan.inputs else output_access(plan, program, k)
        if operand.access == DIRECT and operand.is_rolled and not plan.cuts_at_wraps:
            operand.access = WRAPPED
        elif operand.access == BUFFERED and k < plan.inputs:
            if is_contiguous(plan.axes, plan.ndim, k, 0) and pass_as_scalar(plan, k, -1):
                operand.access = DIRECT
    if operand.access == DIRECT:
        operand.buffer_size = 0
    elif fixed_order and k < plan.inputs and operand.access == BUFFERED:
        consider_panel(plan, k)
    plan.cost += operand.itemsize * (
        DIRECT_COST if operand.access == DIRECT or operand.access == IN_PLACE else MOVE_COST
    )


cdef Access output_access(Plan* plan, Program program, int output) noexcept:
    # What a lone chain cannot stream itself, it does better to prefetch than to buffer.
    cdef Access access = STREAMED if plan.streams and (
        can_stream(plan, &plan.instructions[program.last_use[output]]) or not is_one_chain(plan)
    ) else DIRECT
    cdef int k
    for k in range(plan.inputs):
        if plan.operands[k].data == plan.operands[output].data:
            if plan.operands[k].access == DIRECT and program.last_use[k] > program.last_use[output]:
                return BUFFERED
            access = IN_PLACE  # reading has brought it into the cache
    return access


cdef bint pass_as_scalar(Plan* plan, int slot, int origin) noexcept:
    """Have the kernels read one element of a value that a block repeats, if they all can."""
    cdef Instruction* instruction
    cdef int i, position
    for i in range(plan.results):
        if plan.reductions[i].slot == slot and origin < 0:
            return False
    for i in range(plan.length):
        instruction = &plan.instructions[i]
        position = position_of(instruction, slot, origin)
        if position and not (
            position <= 2 and instruction.action == APPLY and not instruction.scalars
            and (<Kernel>instruction.kernel).takes_scalars
        ):
            return False
    for i in range(plan.length):
        plan.instructions[i].scalars |= position_of(&plan.instructions[i], slot, origin)
    return True


cdef inline int position_of(Instruction* instruction, int slot, int origin) noexcept:
    """A bit for each source that is this value."""
    cdef int bits = 0, i
    for i in range(instruction.count):
        bits |= (instruction.sources[i] == slot and instruction.origins[i] == origin) << i
    return bits


cdef void pass_rows_as_scalars(Plan* plan) noexcept:
    """In a block of one row, a row's value need not be repeated."""
    cdef Instruction* instruction
    cdef int i
    for i in range(plan.length):
        instruction = &plan.instructions[i]
        if instruction.action == REPEAT and instruction.last_use != FOREVER:
            if pass_as_scalar(plan, instruction.target, i):
                instruction.action = APPLY_TO_ROWS  # its kernel is a copy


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


cdef void choose_prefetch(Plan* plan, int k) noexcept:
    """Fetch a later block while this one computes, where that is one stretch of memory."""
    cdef Operand* operand = &plan.operands[k]
    cdef Py_ssize_t low = 0, span = operand.itemsize, reach, step = 0
    cdef Axis* axis
    cdef int i
    for i in range(plan.ndim):
        axis = &plan.axes[i]
        reach = (axis.tile - 1) * axis.strides[k]
        low, span = low + min(reach, 0), span + magnitude(reach)
        if axis.tiles > 1 and axis.reduced == (plan.steps > 1):
            step = axis.tile * axis.strides[k]
    if step and operand.access != STREAMED and (
        span <= min(4 * plan.block * operand.itemsize, LARGEST_PREFETCHED)
    ):
        operand.ahead = BLOCKS_AHEAD * step + low
        operand.lines_ahead = (span - 1) // CACHE_LINE + 1
