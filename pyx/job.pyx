"""Bind a program to arrays: allocate the results, settle overlaps, and plan the blocks."""

cimport cython
cimport numpy as cnp
from cpython.mem cimport PyMem_Free
from libc.string cimport memcpy, memset

from tensorops._core.casting cimport copy_kernel
from tensorops._core.dtypes cimport ITEMSIZE, NAMES, code_of, unsigned_like
from tensorops._core.isa cimport address_of
from tensorops._core.memory cimport allocated, cache_aligned, checked_size, new_array
from tensorops._core.node cimport Reducer
from tensorops._core.overlap cimport overlaps, same_elements
from tensorops._core.pacing cimport DIRECT_COST, MOVE_COST
from tensorops._core.tiling cimport (
    MAX_DIMS, crosswise_axis, cut, group_reduced, is_contiguous, merge, sort_by_memory,
)

cnp.import_array()

cdef enum:
    WORKING_SET = 24 * 1024  # bytes of all a block's values, to stay in the first-level cache
    SMALLEST_BUFFER = 2048
    LARGEST_BUFFER = 8192
    CROSSWISE_BLOCK = 4096
    # These three fix the order of a float sum, so changing one changes results.
    SUM_BLOCK = 2048
    MOST_SEGMENTS = 64
    FEWEST_STEPS = 8
    TASK_COST = 2000

cdef Move[9] GATHER, SCATTER  # by item size
cdef Loop[9] SWAP
for code in range(len(NAMES)):
    GATHER[ITEMSIZE[code]] = <Move>address_of("gather", unsigned_like(code))
    SCATTER[ITEMSIZE[code]] = <Move>address_of("scatter", unsigned_like(code))
    if ITEMSIZE[code] > 1:
        SWAP[ITEMSIZE[code]] = <Loop>address_of("swap_bytes", unsigned_like(code))


@cython.final
@cython.no_gc
cdef class Job:
    """One pass over memory, ready to run without the GIL."""

    def __dealloc__(self):
        PyMem_Free(self.plan.axes)  # which heads one allocation for all the tables
        PyMem_Free(self.plan.partials)


cdef Job plan_job(Program program, list arrays):
    """`arrays` has the inputs, then a destination or None for each output and reduction."""
    cdef Job job = Job.__new__(Job)
    cdef Plan* plan = &job.plan
    cdef Axis[MAX_DIMS] axes
    cdef int[MAX_DIMS] order
    cdef int axis, k
    job.program, job.arrays = program, arrays
    allocate_tables(job)
    copy_overlapping_inputs(job)
    cdef Py_ssize_t size = broadcast_operands(job)
    cdef int ndim = plan.ndim

    sort_by_memory(plan.axes, order, ndim, 0, program.operands)
    for k in range(program.inputs, program.operands):
        if arrays[k] is None:
            allocate_result(job, k, order)
    if size == 0:
        return job

    cdef bint fixed_order = describe_reductions(job)
    if fixed_order:
        for axis in range(ndim):
            order[axis] = axis
    elif plan.outputs:
        sort_by_memory(plan.axes, order, ndim, plan.inputs, plan.inputs + plan.outputs)
    group_reduced(plan.axes, order, ndim)
    memcpy(axes, plan.axes, ndim * sizeof(Axis))
    plan.ndim = 0
    for axis in range(ndim):
        if axes[order[axis]].length > 1:
            plan.axes[plan.ndim] = axes[order[axis]]
            plan.ndim += 1
    cut_blocks(job, fixed_order)
    describe_operands(job, size)
    cut_tasks(plan)
    return job


cdef int allocate_tables(Job job) except -1:
    cdef Plan* plan = &job.plan
    cdef Program program = job.program
    cdef int axis, count = program.operands
    for array in job.arrays:
        if array is not None:
            plan.ndim = max(plan.ndim, (<cnp.ndarray>array).ndim)
    plan.inputs, plan.outputs, plan.results = program.inputs, program.outputs, len(program.reducers)
    plan.instructions, plan.length = program.instructions, program.length
    plan.constants = program.constants
    plan.first_register, plan.slots = program.first_register, program.slots
    cdef size_t size = (
        plan.ndim * (sizeof(Axis) + count * sizeof(Py_ssize_t)) + count * sizeof(Operand)
        + plan.results * sizeof(Reduction)
    )
    plan.axes = <Axis*>memset(allocated(size), 0, size)
    plan.operands = <Operand*>(plan.axes + plan.ndim)
    plan.reductions = <Reduction*>(plan.operands + count)
    cdef unsigned long long reduced = (<Reducer>program.reducers[0]).axes if plan.results else 0
    for axis in range(plan.ndim):
        plan.axes[axis].length, plan.axes[axis].reduced = 1, reduced >> axis & 1
        plan.axes[axis].strides = <Py_ssize_t*>(plan.reductions + plan.results) + axis * count
    return 0


cdef int copy_overlapping_inputs(Job job) except -1:
    """Afterwards an input shares memory with a destination only element for element."""
    cdef cnp.ndarray destination, source
    cdef int k, i
    for k in range(job.plan.inputs, job.program.operands):
        destination = <cnp.ndarray>job.arrays[k]
        if destination is None:
            continue
        for i in range(job.plan.inputs):
            source = <cnp.ndarray>job.arrays[i]
            if not same_elements(source, destination) and overlaps(source, destination):
                job.arrays[i] = compact_copy(source)
    return 0


cdef cnp.ndarray compact_copy(cnp.ndarray array):
    """A copy that leaves a broadcast view as small as it is."""
    cdef int axis
    once = tuple([slice(None if array.strides[axis] else 1) for axis in range(array.ndim)])
    return cnp.PyArray_NewCopy(array[(*once, ...)], cnp.NPY_KEEPORDER)


cdef Py_ssize_t broadcast_operands(Job job) except -1:
    """Fill in the lengths and strides, and return the number of elements."""
    cdef Plan* plan = &job.plan
    cdef Py_ssize_t[MAX_DIMS] shape
    cdef cnp.ndarray array
    cdef Axis* axis
    cdef int k, i
    for k in range(job.program.operands):
        array = <cnp.ndarray>job.arrays[k]
        if array is None:
            continue
        # Only code that retypes or reshapes an array in place can fail these checks.
        if code_of(array.descr) != <int>job.program.codes[k]:
            raise ValueError("an operand's dtype changed during the call")
        for i in range(array.ndim):
            axis = &plan.axes[plan.ndim - array.ndim + i]
            if array.shape[i] != 1:
                if axis.length != 1 and axis.length != array.shape[i]:
                    raise ValueError("an operand's shape changed during the call")
                axis.length, axis.strides[k] = array.shape[i], array.strides[i]
    for i in range(plan.ndim):
        shape[i] = plan.axes[i].length
    return checked_size(shape, plan.ndim)


cdef int allocate_result(Job job, int k, int* order) except -1:
    cdef Plan* plan = &job.plan
    cdef Py_ssize_t[MAX_DIMS] shape, strides
    cdef int code = job.program.codes[k], ndim = 0, i
    cdef int result = k - plan.inputs - plan.outputs
    cdef bint keepdims = result < 0 or (<Reducer>job.program.reducers[result]).keepdims
    cdef Py_ssize_t stride = ITEMSIZE[code]
    for i in reversed(range(plan.ndim)):
        strides[order[i]] = stride
        if result < 0 or not plan.axes[order[i]].reduced:
            plan.axes[order[i]].strides[k] = stride if plan.axes[order[i]].length > 1 else 0
            stride *= max(plan.axes[order[i]].length, 1)
    for i in range(plan.ndim):
        if keepdims or not plan.axes[i].reduced:
            shape[ndim] = 1 if result >= 0 and plan.axes[i].reduced else plan.axes[i].length
            strides[ndim] = strides[i]
            ndim += 1
    job.arrays[k] = new_array(code, ndim, shape, strides)
    return 0


cdef bint describe_reductions(Job job) except -1:
    """Return whether there is a float sum, whose order must not depend on the layout."""
    cdef Reducer reducer
    cdef bint rounds = False
    cdef int i
    for i in range(job.plan.results):
        reducer = <Reducer>job.program.reducers[i]
        job.plan.reductions[i] = Reduction(
            <Fold>reducer.fold.address, <Fold>reducer.merge.address,
            <Loop>copy_kernel(reducer.total_code).address, <Loop>reducer.finish.address,
            job.program.reduced[i], ITEMSIZE[reducer.total_code], reducer.identity,
            reducer.rounds, reducer.averages,
        )
        rounds |= reducer.rounds
    return rounds


cdef void cut_blocks(Job job, bint fixed_order) noexcept:
    cdef Plan* plan = &job.plan
    cdef Program program = job.program
    cdef int values = program.operands + plan.slots - plan.first_register, crosswise, i
    cdef Py_ssize_t block = LARGEST_BUFFER
    if fixed_order:
        cut(plan.axes, plan.ndim, SUM_BLOCK, -1, False)
    else:
        plan.ndim = merge(plan.axes, plan.ndim, program.operands)
        crosswise = crosswise_axis(plan.axes, plan.ndim, plan.inputs + plan.outputs)
        while block > SMALLEST_BUFFER and block * values > WORKING_SET:
            block //= 2
        block = block // program.widest if crosswise < 0 else CROSSWISE_BLOCK
        cut(plan.axes, plan.ndim, block, crosswise, not plan.results)

    plan.tiles = plan.steps = plan.block = plan.kept_block = plan.reduced_size = 1
    for i in range(plan.ndim):
        plan.block *= plan.axes[i].tile
        if plan.axes[i].reduced:
            plan.steps *= plan.axes[i].tiles
            plan.reduced_size *= plan.axes[i].length
        else:
            plan.tiles *= plan.axes[i].tiles
            plan.kept_block *= plan.axes[i].tile
    plan.buffer_size = cache_aligned(plan.block * (8 if plan.results else program.widest))


cdef void describe_operands(Job job, Py_ssize_t size) noexcept:
    cdef Plan* plan = &job.plan
    cdef Operand* operand
    cdef cnp.ndarray array
    cdef int k
    plan.cost = job.program.cost
    for k in range(job.program.operands):
        array, operand = <cnp.ndarray>job.arrays[k], &plan.operands[k]
        operand.data, operand.itemsize = array.data, cnp.PyArray_ITEMSIZE(array)
        operand.move = GATHER[operand.itemsize] if k < plan.inputs else SCATTER[operand.itemsize]
        operand.swap = NULL if cnp.PyArray_ISNOTSWAPPED(array) else SWAP[operand.itemsize]
        if k < plan.inputs + plan.outputs:
            operand.direct = (
                operand.swap == NULL and cnp.PyArray_ISALIGNED(array)
                and is_contiguous(plan.axes, plan.ndim, k, operand.itemsize)
                and not (k >= plan.inputs and overwrites_too_soon(job, k))
            )
            plan.cost += operand.itemsize * (DIRECT_COST if operand.direct else MOVE_COST)
    plan.cost *= size


cdef bint overwrites_too_soon(Job job, int output) noexcept:
    cdef Operand* operands = job.plan.operands
    cdef int k
    for k in range(job.plan.inputs):
        if operands[k].data == operands[output].data and operands[k].direct:
            if job.program.last_use[k] > job.program.last_use[output]:
                return True
    return False


cdef int cut_tasks(Plan* plan) except -1:
    plan.segments = max(min(plan.steps // FEWEST_STEPS, MOST_SEGMENTS // plan.tiles), 1)
    plan.steps_per_segment = (plan.steps - 1) // plan.segments + 1
    plan.segments = (plan.steps - 1) // plan.steps_per_segment + 1
    plan.tiles_per_task = 1
    if plan.segments > 1:
        plan.partials = <char*>allocated(
            plan.tiles * plan.segments * plan.results * plan.kept_block * 8
        )
    else:
        plan.tiles_per_task += <Py_ssize_t>(TASK_COST * (plan.tiles / plan.cost))
    plan.tasks = ((plan.tiles - 1) // plan.tiles_per_task + 1) * plan.segments
    return 0
