"""What a worker does with a block: load, run the kernels, then store or fold."""

from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from tensorops._core.boxes cimport Box, corner, transfer
from tensorops._core.memory cimport cache_aligned
from tensorops._core.plan cimport (
    BUFFERED, DIRECT, PANELLED, STREAMED, Operand, Reduction, panel_extent,
)
from tensorops._core.program cimport Instruction
from tensorops._core.streaming cimport finish_streaming, stream
from tensorops._core.team cimport interrupted
from tensorops._core.tiling cimport CACHE_LINE, Axis

cdef extern from * nogil:
    """
    #define fetch_into_second_level(address) __builtin_prefetch(address, 0, 2)
    """
    # The first level is for the current block, and has few requests to spare.
    void fetch_into_second_level(const void* address) noexcept

cdef struct Cursor:  # a worker's state for one operand
    char* buffer
    char* corner  # of the current block
    char* loaded  # the corner of the box that an input's buffer holds
    uint64_t loaded_ragged

cdef struct Workspace:
    Plan* plan
    char** slots
    Cursor* cursors
    char* totals  # two buffers for each reduction: the totals, and a float sum's recent part
    Box block
    int stage
    Py_ssize_t rows_before  # that the totals have seen
    Py_ssize_t size, outer, rows, columns  # the block as kernels and folds see it


cdef inline int operand_count(Plan* plan) noexcept nogil:
    return plan.inputs + plan.outputs + plan.results


cdef size_t header_size(Plan* plan) noexcept nogil:
    return cache_aligned(
        sizeof(Workspace) + plan.slots * sizeof(char*) + operand_count(plan) * sizeof(Cursor)
    )


cdef size_t scratch_size(Plan* plan) noexcept nogil:
    cdef size_t size = (plan.slots - plan.first_register + 2 * plan.results) * plan.buffer_size
    cdef int k
    for k in range(operand_count(plan)):
        size += plan.operands[k].buffer_size
    return header_size(plan) + size


cdef Workspace* workspace_for(Plan* plan, Worker* worker) noexcept nogil:
    cdef Workspace* space = <Workspace*>worker.scratch
    if space.plan == plan:
        return space
    cdef char* free = worker.scratch + header_size(plan)
    cdef int operands = operand_count(plan), slot
    space.plan, space.slots = plan, <char**>(space + 1)
    space.cursors = <Cursor*>(space.slots + plan.slots)
    for slot in range(plan.slots):
        space.slots[slot] = free
        if slot < operands:
            space.cursors[slot] = Cursor(free, NULL, NULL, 0)
            free += plan.operands[slot].buffer_size
        elif slot < plan.first_register:
            space.slots[slot] = <char*>&plan.constants[slot - operands]
        else:
            free += plan.buffer_size
    space.totals = free
    return space


cdef void seek(Workspace* space, Py_ssize_t tile, Py_ssize_t step) noexcept nogil:
    cdef Py_ssize_t[2] index = [tile, step]
    cdef Axis* axis
    cdef bint inside = True
    cdef int i
    space.outer = space.rows = space.columns = 1
    space.block.ragged = 0
    for i in reversed(range(space.plan.ndim)):
        axis = &space.plan.axes[i]
        if index[axis.reduced] < axis.tiles:
            space.block.start[i], index[axis.reduced] = index[axis.reduced] * axis.tile, 0
        else:
            space.block.start[i] = index[axis.reduced] % axis.tiles * axis.tile
            index[axis.reduced] //= axis.tiles
        space.block.extent[i] = min(axis.tile, axis.length - space.block.start[i])
        space.block.ragged |= <uint64_t>(space.block.extent[i] < axis.tile) << i
        if axis.reduced:
            space.rows *= space.block.extent[i]
            inside = False
        elif inside:
            space.columns *= space.block.extent[i]
        else:
            space.outer *= space.block.extent[i]
    space.size = space.outer * space.rows * space.columns


cdef inline void load(Workspace* space, Box* box, int k) noexcept nogil:
    """A broadcast input is often the same in block after block, and is then gathered once."""
    cdef Cursor* cursor = &space.cursors[k]
    cdef char* source = corner(space.plan, box, k)
    if cursor.loaded != source or cursor.loaded_ragged != box.ragged:
        transfer(space.plan, box, k, cursor.buffer)
        cursor.loaded, cursor.loaded_ragged = source, box.ragged


cdef char* load_from_panel(Workspace* space, int k) noexcept nogil:
    cdef Plan* plan = space.plan
    cdef Operand* operand = &plan.operands[k]
    cdef Py_ssize_t stride = operand.itemsize, offset = 0, extent
    cdef Box panel
    cdef int i
    panel.ragged = 0
    for i in reversed(range(plan.ndim)):
        extent = panel_extent(plan, &operand.panel, i)
        stride += operand.panel.padding * operand.itemsize if i == operand.panel.axis else 0
        panel.start[i] = space.block.start[i] - space.block.start[i] % extent
        panel.extent[i] = min(extent, plan.axes[i].length - panel.start[i])
        panel.ragged |= <uint64_t>(panel.extent[i] < extent) << i
        offset += (space.block.start[i] - panel.start[i]) * stride
        stride *= panel.extent[i]
    load(space, &panel, k)
    return space.cursors[k].buffer + offset


cdef inline void prefetch(Workspace* space) noexcept nogil:
    """A share of a later block: asked for a few lines at a time, it arrives during the work."""
    cdef Operand* operand
    cdef char* ahead
    cdef Py_ssize_t line
    cdef int stage = space.stage, k
    if stage >= space.plan.prefetching_stages:
        return
    space.stage += 1
    for k in range(space.plan.inputs + space.plan.outputs):
        operand = &space.plan.operands[k]
        ahead = space.cursors[k].corner + operand.ahead
        for line in range(stage * operand.lines_ahead, (stage + 1) * operand.lines_ahead):
            fetch_into_second_level(ahead + line * CACHE_LINE)


cdef inline void load_block(Workspace* space) noexcept nogil:
    cdef Plan* plan = space.plan
    cdef int k
    for k in range(plan.inputs + plan.outputs):
        space.cursors[k].corner = corner(plan, &space.block, k)
        if plan.operands[k].access == DIRECT:
            space.slots[k] = space.cursors[k].corner
    for k in range(plan.inputs):
        if plan.operands[k].access == PANELLED:
            space.slots[k] = load_from_panel(space, k)
        elif plan.operands[k].access == BUFFERED:
            prefetch(space)
            load(space, &space.block, k)


cdef inline void compute_block(Workspace* space) noexcept nogil:
    cdef Plan* plan = space.plan
    cdef char** slots = space.slots
    cdef Instruction* instruction
    cdef int k
    for k in range(plan.length):
        prefetch(space)
        instruction = &plan.instructions[k]
        if instruction.loop(
            slots[instruction.sources[0]], slots[instruction.sources[1]],
            slots[instruction.sources[2]], slots[instruction.target],
            space.size, instruction.scalars,
        ):
            plan.divided_by_zero = True
    for k in range(plan.results):
        prefetch(space)
        plan.reductions[k].fold(
            slots[plan.reductions[k].slot], totals_of(space, k), recent_of(space, k),
            space.outer, space.rows, space.columns, space.rows_before,
        )
    space.rows_before += space.rows


cdef inline void store_block(Workspace* space) noexcept nogil:
    cdef Plan* plan = space.plan
    cdef int k
    for k in range(plan.inputs, plan.inputs + plan.outputs):
        prefetch(space)
        if plan.operands[k].access == STREAMED:
            stream(space.cursors[k].corner, space.slots[k], space.size * plan.operands[k].itemsize)
        elif plan.operands[k].access == BUFFERED:
            transfer(plan, &space.block, k, space.slots[k])


cdef inline char* totals_of(Workspace* space, int k) noexcept nogil:
    return space.totals + 2 * k * space.plan.buffer_size


cdef inline double* recent_of(Workspace* space, int k) noexcept nogil:
    return <double*>(totals_of(space, k) + space.plan.buffer_size)


cdef inline char* partial_of(Plan* plan, Py_ssize_t task, int k) noexcept nogil:
    return plan.partials + (task * plan.results + k) * plan.kept_block * 8


cdef void clear_totals(Workspace* space) noexcept nogil:
    cdef Py_ssize_t count = space.outer * space.columns
    cdef Reduction* reduction
    cdef int k
    space.rows_before = 0
    for k in range(space.plan.results):
        reduction = &space.plan.reductions[k]
        reduction.fill(&reduction.identity, NULL, NULL, totals_of(space, k), count, 1)
        if reduction.rounds:
            memset(recent_of(space, k), 0, count * sizeof(double))


cdef char* settled_totals(Workspace* space, int k) noexcept nogil:
    cdef double* totals = <double*>totals_of(space, k)
    cdef double* recent = recent_of(space, k)
    cdef Py_ssize_t i
    if space.plan.reductions[k].rounds:
        for i in range(space.outer * space.columns):
            totals[i] += recent[i]
    return <char*>totals


cdef void store_results(Workspace* space) noexcept nogil:
    cdef Plan* plan = space.plan
    cdef Py_ssize_t count = space.outer * space.columns, i
    cdef char* totals
    cdef int k, slot
    for k in range(plan.results):
        totals, slot = settled_totals(space, k), plan.inputs + plan.outputs + k
        if plan.reductions[k].averages:
            for i in range(count):
                (<double*>totals)[i] /= plan.reduced_size
        plan.reductions[k].finish(totals, NULL, NULL, space.slots[slot], count, 0)
        transfer(plan, &space.block, slot, space.slots[slot])


cdef void run_task(Plan* plan, Worker* worker, Py_ssize_t task) noexcept nogil:
    cdef Workspace* space = workspace_for(plan, worker)
    cdef Py_ssize_t first_tile = task // plan.segments * plan.tiles_per_task, tile, step
    cdef Py_ssize_t first_step = task % plan.segments * plan.steps_per_segment
    cdef int k
    for tile in range(first_tile, min(first_tile + plan.tiles_per_task, plan.tiles)):
        for step in range(first_step, min(first_step + plan.steps_per_segment, plan.steps)):
            seek(space, tile, step)
            if step == first_step:
                clear_totals(space)
            elif interrupted(worker):
                break
            space.stage = 0
            load_block(space)
            compute_block(space)
            store_block(space)
        if plan.segments == 1:
            store_results(space)
            continue
        for k in range(plan.results):
            memcpy(
                partial_of(plan, task, k), settled_totals(space, k),
                space.outer * space.columns * plan.reductions[k].total_size,
            )
    if plan.streams:
        finish_streaming()


cdef void merge_segments(Plan* plan, Worker* worker, Py_ssize_t tile) noexcept nogil:
    """Finish a tile whose segments have all run, taking them in order."""
    cdef Workspace* space = workspace_for(plan, worker)
    cdef Py_ssize_t task
    cdef int k
    seek(space, tile, 0)
    clear_totals(space)
    for task in range(tile * plan.segments, (tile + 1) * plan.segments):
        for k in range(plan.results):
            plan.reductions[k].merge(
                partial_of(plan, task, k), totals_of(space, k), recent_of(space, k),
                1, 1, space.outer * space.columns, task % plan.segments,
            )
    store_results(space)
