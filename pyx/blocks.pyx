"""What a worker does with a block: load, run the kernels, then store or fold."""

from libc.math cimport isfinite
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from tensorops._core.job cimport Operand, Reduction
from tensorops._core.memory cimport cache_aligned
from tensorops._core.program cimport Instruction
from tensorops._core.team cimport interrupted
from tensorops._core.tiling cimport MAX_DIMS, Axis

cdef struct Loaded:  # what an input's buffer holds
    char* source
    uint64_t ragged

cdef struct Workspace:
    Plan* plan
    char** slots
    Loaded* loaded
    char* totals  # two buffers for each reduction: the totals, and their rounding errors
    # The current block.
    Py_ssize_t[MAX_DIMS] start, extent
    Py_ssize_t size, outer, rows, columns
    uint64_t ragged  # a bit for each axis along which it is cut short


cdef size_t header_size(Plan* plan) noexcept nogil:
    return cache_aligned(
        sizeof(Workspace) + plan.slots * sizeof(char*) + plan.inputs * sizeof(Loaded)
    )


cdef size_t scratch_size(Plan* plan) noexcept nogil:
    cdef int buffers = plan.slots - plan.first_register + 2 * plan.results, k
    for k in range(plan.inputs + plan.outputs + plan.results):
        buffers += not plan.operands[k].direct
    return header_size(plan) + buffers * plan.buffer_size


cdef Workspace* workspace_for(Plan* plan, Worker* worker) noexcept nogil:
    cdef Workspace* space = <Workspace*>worker.scratch
    if space.plan == plan:
        return space
    cdef char* free = worker.scratch + header_size(plan)
    cdef int operands = plan.inputs + plan.outputs + plan.results, slot
    space.plan, space.slots = plan, <char**>(space + 1)
    space.loaded = <Loaded*>memset(space.slots + plan.slots, 0, plan.inputs * sizeof(Loaded))
    for slot in range(plan.slots):
        if operands <= slot < plan.first_register:
            space.slots[slot] = <char*>&plan.constants[slot - operands]
        elif slot >= operands or not plan.operands[slot].direct:
            space.slots[slot] = free
            free += plan.buffer_size
    space.totals = free
    return space


cdef void seek(Workspace* space, Py_ssize_t tile, Py_ssize_t step) noexcept nogil:
    cdef Py_ssize_t[2] index = [tile, step]
    cdef Axis* axis
    cdef bint inside = True
    cdef int i
    space.outer = space.rows = space.columns = 1
    space.ragged = 0
    for i in reversed(range(space.plan.ndim)):
        axis = &space.plan.axes[i]
        if index[axis.reduced] < axis.tiles:
            space.start[i], index[axis.reduced] = index[axis.reduced] * axis.tile, 0
        else:
            space.start[i] = index[axis.reduced] % axis.tiles * axis.tile
            index[axis.reduced] //= axis.tiles
        space.extent[i] = min(axis.tile, axis.length - space.start[i])
        space.ragged |= <uint64_t>(space.extent[i] < axis.tile) << i
        if axis.reduced:
            space.rows *= space.extent[i]
            inside = False
        elif inside:
            space.columns *= space.extent[i]
        else:
            space.outer *= space.extent[i]
    space.size = space.outer * space.rows * space.columns


cdef inline char* corner(Workspace* space, int k) noexcept nogil:
    """Where the block starts in operand k."""
    cdef char* data = space.plan.operands[k].data
    cdef int i
    for i in range(space.plan.ndim):
        data += space.start[i] * space.plan.axes[i].strides[k]
    return data


cdef char* move_box(
    Operand* operand, char* buffer, char* data, Py_ssize_t* extents, Py_ssize_t* strides, int ndim
) noexcept nogil:
    """Axes come innermost first. Return the end of the part of the buffer that was used."""
    cdef Py_ssize_t _i
    if ndim <= 2:
        operand.move(buffer, data, strides[1], strides[0], extents[1], extents[0])
        return buffer + extents[0] * extents[1] * operand.itemsize
    for _i in range(extents[ndim - 1]):
        buffer = move_box(operand, buffer, data, extents, strides, ndim - 1)
        data += strides[ndim - 1]
    return buffer


cdef void transfer(Workspace* space, int k, Py_ssize_t size) noexcept nogil:
    """Fill an input's buffer, or empty an output's or a result's."""
    cdef Plan* plan = space.plan
    cdef Operand* operand = &plan.operands[k]
    cdef char* buffer = space.slots[k]
    cdef Py_ssize_t[MAX_DIMS] extents, strides
    cdef Py_ssize_t stride
    cdef int ndim = 0, i
    extents[0] = extents[1] = 1
    strides[0] = strides[1] = 0
    for i in reversed(range(plan.ndim)):
        stride = plan.axes[i].strides[k]
        if space.extent[i] == 1 or plan.axes[i].reduced and k >= plan.inputs + plan.outputs:
            continue
        if ndim and stride == strides[ndim - 1] * extents[ndim - 1]:
            extents[ndim - 1] *= space.extent[i]
        else:
            extents[ndim], strides[ndim] = space.extent[i], stride
            ndim += 1
    if operand.swap and k >= plan.inputs:
        operand.swap(buffer, NULL, NULL, buffer, size, 0)
    move_box(operand, buffer, corner(space, k), extents, strides, ndim)
    if operand.swap and k < plan.inputs:
        operand.swap(buffer, NULL, NULL, buffer, size, 0)


cdef void run_block(Workspace* space) noexcept nogil:
    cdef Plan* plan = space.plan
    cdef char** slots = space.slots
    cdef Instruction* instruction
    cdef char* data
    cdef int k
    for k in range(plan.inputs + plan.outputs):
        data = corner(space, k)
        if plan.operands[k].direct:
            slots[k] = data
        # A broadcast input is often the same in block after block.
        elif k < plan.inputs and (
            space.loaded[k].source != data or space.loaded[k].ragged != space.ragged
        ):
            transfer(space, k, space.size)
            space.loaded[k] = Loaded(data, space.ragged)
    for k in range(plan.length):
        instruction = &plan.instructions[k]
        if instruction.loop(
            slots[instruction.sources[0]], slots[instruction.sources[1]],
            slots[instruction.sources[2]], slots[instruction.target],
            space.size, instruction.scalars,
        ):
            plan.divided_by_zero = True
    for k in range(plan.results):
        plan.reductions[k].fold(
            slots[plan.reductions[k].slot], totals_of(space, k), errors_of(space, k),
            space.outer, space.rows, space.columns,
        )
    for k in range(plan.inputs, plan.inputs + plan.outputs):
        if not plan.operands[k].direct:
            transfer(space, k, space.size)


cdef inline char* totals_of(Workspace* space, int k) noexcept nogil:
    return space.totals + 2 * k * space.plan.buffer_size


cdef inline double* errors_of(Workspace* space, int k) noexcept nogil:
    return <double*>(totals_of(space, k) + space.plan.buffer_size)


cdef inline char* partial_of(Plan* plan, Py_ssize_t task, int k) noexcept nogil:
    return plan.partials + (task * plan.results + k) * plan.kept_block * 8


cdef void clear_totals(Workspace* space) noexcept nogil:
    cdef Py_ssize_t count = space.outer * space.columns
    cdef Reduction* reduction
    cdef int k
    for k in range(space.plan.results):
        reduction = &space.plan.reductions[k]
        reduction.fill(&reduction.identity, NULL, NULL, totals_of(space, k), count, 1)
        if reduction.rounds:
            memset(errors_of(space, k), 0, count * sizeof(double))


cdef char* settled_totals(Workspace* space, int k) noexcept nogil:
    cdef double* totals = <double*>totals_of(space, k)
    cdef double* errors = errors_of(space, k)
    cdef Py_ssize_t i
    if space.plan.reductions[k].rounds:
        for i in range(space.outer * space.columns):
            totals[i] += errors[i] if isfinite(errors[i]) else 0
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
        transfer(space, slot, count)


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
                return
            run_block(space)
        if plan.segments == 1:
            store_results(space)
            continue
        for k in range(plan.results):
            memcpy(
                partial_of(plan, task, k), settled_totals(space, k),
                space.outer * space.columns * plan.reductions[k].total_size,
            )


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
                partial_of(plan, task, k), totals_of(space, k), errors_of(space, k),
                1, 1, space.outer * space.columns,
            )
    store_results(space)
