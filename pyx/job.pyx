"""Bind a program to arrays: settle overlaps, broadcast, and allocate the results."""

cimport cython
cimport numpy as cnp
from cpython.mem cimport PyMem_Free
from libc.string cimport memcpy, memset

from tensorops._core.casting cimport copy_kernel
from tensorops._core.dtypes cimport ITEMSIZE, NAMES, code_of, unsigned_like
from tensorops._core.isa cimport Fold, Loop, Move, address_of
from tensorops._core.memory cimport allocated, checked_size, new_array
from tensorops._core.node cimport Reducer
from tensorops._core.overlap cimport overlaps, same_elements
from tensorops._core.plan cimport Operand, Reduction, schedule
from tensorops._core.program cimport Instruction
from tensorops._core.tiling cimport MAX_DIMS, Axis, sort_by_memory

cnp.import_array()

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
    cdef int[MAX_DIMS] order
    cdef int k
    job.program, job.arrays = program, arrays
    allocate_tables(job)
    copy_overlapping_inputs(job)
    cdef Py_ssize_t size = broadcast_operands(job)
    sort_by_memory(job.plan.axes, order, job.plan.ndim, 0, program.operands)
    for k in range(program.operands):
        if arrays[k] is None:
            allocate_result(job, k, order)
        describe_operand(&job.plan.operands[k], <cnp.ndarray>arrays[k], k < program.inputs)
    for k in range(job.plan.results):
        job.plan.reductions[k] = describe_reduction(program.reducers[k], program.reduced[k])
    if size:
        schedule(&job.plan, program, size)
    return job


cdef int allocate_tables(Job job) except -1:
    cdef Plan* plan = &job.plan
    cdef Program program = job.program
    cdef int axis, count = program.operands
    for array in job.arrays:
        if array is not None:
            plan.ndim = max(plan.ndim, (<cnp.ndarray>array).ndim)
    plan.inputs, plan.outputs, plan.results = program.inputs, program.outputs, len(program.reducers)
    plan.length, plan.constants = program.length, program.constants
    plan.first_register, plan.slots = program.first_register, program.slots
    cdef size_t size = (
        plan.ndim * (sizeof(Axis) + count * sizeof(Py_ssize_t)) + count * sizeof(Operand)
        + plan.results * sizeof(Reduction) + plan.length * sizeof(Instruction)
    )
    plan.axes = <Axis*>memset(allocated(size), 0, size)
    plan.operands = <Operand*>(plan.axes + plan.ndim)
    plan.reductions = <Reduction*>(plan.operands + count)
    plan.instructions = <Instruction*>(plan.reductions + plan.results)
    memcpy(plan.instructions, program.instructions, plan.length * sizeof(Instruction))
    cdef unsigned long long reduced = (<Reducer>program.reducers[0]).axes if plan.results else 0
    for axis in range(plan.ndim):
        plan.axes[axis].length, plan.axes[axis].reduced = 1, reduced >> axis & 1
        plan.axes[axis].strides = <Py_ssize_t*>(plan.instructions + plan.length) + axis * count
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


cdef void describe_operand(Operand* operand, cnp.ndarray array, bint is_input) noexcept:
    operand.data, operand.itemsize = array.data, cnp.PyArray_ITEMSIZE(array)
    operand.aligned = cnp.PyArray_ISALIGNED(array)
    operand.move = GATHER[operand.itemsize] if is_input else SCATTER[operand.itemsize]
    operand.swap = NULL if cnp.PyArray_ISNOTSWAPPED(array) else SWAP[operand.itemsize]


cdef Reduction describe_reduction(Reducer reducer, int slot):
    return Reduction(
        <Fold>reducer.fold.address, <Fold>reducer.merge.address,
        <Loop>copy_kernel(reducer.total_code).address, <Loop>reducer.finish.address,
        slot, ITEMSIZE[reducer.total_code], reducer.identity, reducer.rounds, reducer.averages,
    )
