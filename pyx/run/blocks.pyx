"""What a worker does with a block: load, run the instructions, then store or fold."""

from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from tensorops._core.base.intrinsics cimport (
    CACHE_LINE, atomic_load, atomic_store, cache_aligned, fetch_into_second_level,
    finish_streaming, stream,
)
from tensorops._core.kernels.signatures cimport LARGEST_STRIP, STATE_FIELDS, Folding
from tensorops._core.run.boxes cimport Box, corner, transfer, wrap_in, wraps
from tensorops._core.run.instructions cimport call, finish, run_instruction
from tensorops._core.run.plan cimport (
    DIRECT, IN_PLACE, LAGGED, PANELLED, STREAMED, WRAPPED, Axis, Operand, operand_count,
    panel_extent, place_slot, register_count,
)
from tensorops._core.threads.team cimport interrupted

cdef struct Cursor:  # a worker's state for one operand
    char* buffer
    char* corner  # of the current block
    char* loaded  # the corner of the box that an input's buffer holds
    uint64_t loaded_ragged

cdef struct Task:
    Py_ssize_t first_tile, end_tile, first_step, end_step

cdef struct Workspace:
    Plan* plan
    char** slots
    Cursor* cursors
    char* states  # two to spare, then one for each reduction
    Box block
    int stage
    Py_ssize_t size  # of the block as kernels see it
    Folding folding  # and as folds do


cdef inline int slot_count(Plan* plan) noexcept nogil:
    return place_slot(plan, plan.inputs + plan.outputs)


cdef size_t header_size(Plan* plan) noexcept nogil:
    return cache_aligned(
        sizeof(Workspace) + slot_count(plan) * sizeof(char*) + operand_count(plan) * sizeof(Cursor)
    )


cdef inline size_t state_size(Plan* plan) noexcept nogil:
    return STATE_FIELDS * plan.state_stride


cdef size_t scratch_size(Plan* plan) noexcept nogil:
    cdef size_t size = register_count(plan) * (plan.buffer_size + LARGEST_STRIP)
    cdef int k
    for k in range(operand_count(plan)):
        size += plan.operands[k].buffer_size
    return header_size(plan) + size + (2 + plan.results) * state_size(plan)


cdef Workspace* workspace_for(Plan* plan, Worker* worker) noexcept nogil:
    cdef Workspace* space = <Workspace*>worker.scratch
    if space.plan == plan:
        return space
    cdef char* free = worker.scratch + header_size(plan)
    cdef int operands = operand_count(plan), slot
    space.plan, space.slots = plan, <char**>(space + 1)
    space.cursors = <Cursor*>(space.slots + slot_count(plan))
    for slot in range(plan.slots + register_count(plan)):
        space.slots[slot] = free
        if slot < operands:
            space.cursors[slot] = Cursor(free, NULL, NULL, 0)
            if plan.gapped and slot < plan.inputs:  # stray subnormals in the gaps would be slow
                memset(free, 0, plan.operands[slot].buffer_size)
            free += plan.operands[slot].buffer_size
        elif slot < plan.first_register:
            space.slots[slot] = plan.constants[slot - operands]
        else:
            free += plan.buffer_size if slot < plan.slots else LARGEST_STRIP
    space.states = free
    space.folding.stride, space.folding.count = plan.state_stride, plan.reduced_size
    space.folding.pitch, space.folding.spare = plan.pitch, <double*>space.states
    space.folding.has_runs, space.folding.chunk = plan.has_runs, plan.chunk
    return space


cdef void seek(Workspace* space, Py_ssize_t tile, Py_ssize_t step) noexcept nogil:
    cdef Py_ssize_t[2] index = [tile, step]
    cdef Py_ssize_t reach = 1, inner_rows = 1
    cdef Folding* shape = &space.folding
    cdef Axis* axis
    cdef bint inside = True
    cdef int i
    shape.outer = shape.rows = shape.columns = 1
    space.block.ragged = shape.first_row = 0
    for i in reversed(range(space.plan.ndim)):
        axis = &space.plan.axes[i]
        if axis.tiles == 1:
            space.block.start[i] = 0
        elif index[axis.reduced] < axis.tiles:
            space.block.start[i], index[axis.reduced] = index[axis.reduced] * axis.tile, 0
        else:
            space.block.start[i] = index[axis.reduced] % axis.tiles * axis.tile
            index[axis.reduced] //= axis.tiles
        space.block.extent[i] = min(axis.tile, axis.length - space.block.start[i])
        space.block.ragged |= <uint64_t>(space.block.extent[i] < axis.tile) << i
        reach += (space.block.extent[i] - 1) * axis.pitch
        if axis.reduced:
            shape.rows *= space.block.extent[i]
            shape.first_row += space.block.start[i] * inner_rows
            inside, inner_rows = False, inner_rows * axis.length
        elif inside:
            shape.columns *= space.block.extent[i]
        else:
            shape.outer *= space.block.extent[i]
    space.size = reach if space.plan.gapped else shape.outer * shape.rows * shape.columns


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


cdef inline bint lies_open(Workspace* space, int k) noexcept nogil:
    """Whether the kernels use the operand where it lies."""
    cdef Plan* plan = space.plan
    return plan.operands[k].access == DIRECT or (
        plan.operands[k].access == IN_PLACE and space.size & (plan.strip - 1) == 0
        or plan.operands[k].access == WRAPPED and not wraps(plan, &space.block, k)
    )


cdef inline void load_block(Workspace* space, char* held) noexcept nogil:
    cdef Plan* plan = space.plan
    cdef int k
    for k in range(plan.inputs + plan.outputs):
        space.cursors[k].corner = corner(plan, &space.block, k)
        space.slots[k] = space.cursors[k].corner if lies_open(space, k) else space.cursors[k].buffer
        if plan.operands[k].access == LAGGED:
            space.slots[k] = held + plan.operands[k].held_offset
        elif plan.operands[k].access == STREAMED:
            space.slots[place_slot(plan, k)] = space.cursors[k].corner
    for k in range(plan.inputs):
        if plan.operands[k].access == PANELLED:
            space.slots[k] = load_from_panel(space, k)
        elif space.slots[k] != space.cursors[k].corner:
            prefetch(space)
            load(space, &space.block, k)


cdef inline bint compute_block(Workspace* space) noexcept nogil:
    """Return whether later steps could change nothing."""
    cdef Plan* plan = space.plan
    cdef bint decided = not plan.outputs
    cdef int k = 0
    while k < plan.length:
        prefetch(space)
        k += run_instruction(plan, &plan.instructions[k], space.slots, space.size, space.states)
    for k in range(plan.results):
        prefetch(space)
        decided &= call(
            plan.reductions[k].fold, state_of(space, k), space.slots[plan.reductions[k].slot],
            result_count(space), &space.folding,
        )
    space.folding.rows_before += space.folding.rows
    return decided


cdef inline void store_block(Workspace* space) noexcept nogil:
    cdef Plan* plan = space.plan
    cdef Operand* operand
    cdef int k
    for k in range(plan.inputs, plan.inputs + plan.outputs):
        prefetch(space)
        operand = &plan.operands[k]
        if operand.access == STREAMED:
            if not 0 < operand.streaming_strip <= space.size:
                stream(space.cursors[k].corner, space.slots[k], space.size * operand.itemsize)
        elif operand.access != LAGGED and not lies_open(space, k):
            transfer(plan, &space.block, k, space.slots[k])


cdef inline bint next_piece(Workspace* space, Py_ssize_t end) noexcept nogil:
    """Move the box on, as far as the next wrap or that end of its row, unless it is there."""
    cdef Box* box = &space.block
    cdef int last = space.plan.ndim - 1, k
    box.start[last] += box.extent[last]
    box.extent[last] = end - box.start[last]
    for k in range(space.plan.inputs):
        box.extent[last] = wrap_in(space.plan, box, last, k) or box.extent[last]
    space.size = box.ragged = box.extent[last]  # so no buffer passes for a longer piece's
    return space.size > 0


cdef void run_in_pieces(Workspace* space) noexcept nogil:
    cdef int last = space.plan.ndim - 1
    cdef Py_ssize_t end = space.block.start[last] + space.block.extent[last]
    space.block.extent[last] = 0
    while next_piece(space, end):
        run_block(space, NULL)


cdef inline bint run_block(Workspace* space, char* held) noexcept nogil:
    load_block(space, held)
    cdef bint decided = compute_block(space)
    store_block(space)
    return decided


cdef inline char* held_at(Plan* plan, Py_ssize_t task, Py_ssize_t block) noexcept nogil:
    """A task's first blocks each have a place, and the others take turns in a ring."""
    if plan.held != NULL and block > 2 * plan.lag:
        block = plan.lag + (block - plan.lag) % (plan.lag + 1)
    return plan.held + (task * plan.held_per_task + block) * plan.held_size


cdef void store_late(Workspace* space, Py_ssize_t tile, Py_ssize_t step, char* held) noexcept nogil:
    cdef Plan* plan = space.plan
    cdef int k
    seek(space, tile, step)
    for k in range(plan.inputs, plan.inputs + plan.outputs):
        if plan.operands[k].access == LAGGED:
            transfer(plan, &space.block, k, held + plan.operands[k].held_offset)


cdef inline Py_ssize_t result_count(Workspace* space) noexcept nogil:
    return space.folding.outer * space.folding.columns


cdef inline char* state_of(Workspace* space, int k) noexcept nogil:
    return space.states + (2 + k) * state_size(space.plan)


cdef inline char* partial_of(Plan* plan, Py_ssize_t task, int k) noexcept nogil:
    return plan.partials + (task * plan.results + k) * state_size(plan)


cdef void start_states(Workspace* space) noexcept nogil:
    cdef int k
    space.folding.rows_before = 0
    for k in range(space.plan.results):
        call(
            space.plan.reductions[k].start, state_of(space, k), NULL, result_count(space),
            &space.folding,
        )


cdef void store_results(Workspace* space) noexcept nogil:
    cdef Plan* plan = space.plan
    cdef int k, slot
    for k in range(plan.results):
        slot = plan.inputs + plan.outputs + k
        finish(
            &plan.reductions[k], space.slots[slot], state_of(space, k), space.states,
            result_count(space), &space.folding,
        )
        transfer(plan, &space.block, slot, space.slots[slot])


cdef inline Task task_at(Plan* plan, Py_ssize_t index) noexcept nogil:
    cdef Py_ssize_t tile = index // plan.segments * plan.tiles_per_task
    cdef Py_ssize_t step = index % plan.segments * plan.steps_per_segment
    return Task(
        tile, min(tile + plan.tiles_per_task, plan.tiles),
        step, min(step + plan.steps_per_segment, plan.steps),
    )


cdef void run_task(Plan* plan, Worker* worker, Py_ssize_t index) noexcept nogil:
    cdef Workspace* space = workspace_for(plan, worker)
    cdef Task task = task_at(plan, index)
    cdef Py_ssize_t block = 0, tile, step
    cdef bint decided
    for tile in range(task.first_tile, task.end_tile):
        for step in range(task.first_step, task.end_step):
            seek(space, tile, step)
            if step == task.first_step:
                start_states(space)
            if atomic_load(&plan.decided) or step > task.first_step and (
                interrupted(worker, plan.block_cost)
            ):
                break
            space.stage = 0
            if plan.cuts_at_wraps:
                run_in_pieces(space)
                continue
            decided = run_block(space, held_at(plan, index, block))
            if plan.held != NULL and block >= 2 * plan.lag:
                store_late(space, tile - plan.lag, 0, held_at(plan, index, block - plan.lag))
            block += 1
            if decided:
                if plan.tiles == 1:
                    atomic_store(&plan.decided, True)
                break
        if plan.segments == 1:
            store_results(space)
        else:
            memcpy(partial_of(plan, index, 0), state_of(space, 0), plan.results * state_size(plan))
    if plan.streams:
        finish_streaming()


cdef void store_held(Plan* plan, Worker* worker, Py_ssize_t index) noexcept nogil:
    """Store what a task has held back, once all the tasks have run."""
    cdef Workspace* space = workspace_for(plan, worker)
    cdef Task task = task_at(plan, index)
    cdef Py_ssize_t count = (task.end_tile - task.first_tile) * (task.end_step - task.first_step)
    cdef Py_ssize_t block = 0, tile, step
    for tile in range(task.first_tile, task.end_tile):
        for step in range(task.first_step, task.end_step):
            if not plan.lag <= block < count - plan.lag:
                store_late(space, tile, step, held_at(plan, index, block))
            block += 1


cdef void merge_segments(Plan* plan, Worker* worker, Py_ssize_t tile) noexcept nogil:
    """Finish a tile whose segments have all run, taking them in order."""
    cdef Workspace* space = workspace_for(plan, worker)
    cdef Py_ssize_t segment
    cdef int k
    seek(space, tile, 0)
    start_states(space)
    for segment in range(plan.segments):
        space.folding.rows_before = segment
        for k in range(plan.results):
            call(
                plan.reductions[k].merge, state_of(space, k),
                partial_of(plan, tile * plan.segments + segment, k), result_count(space),
                &space.folding,
            )
    store_results(space)
