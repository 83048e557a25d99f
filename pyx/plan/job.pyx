"""Bind a program to arrays."""

cimport cython
cimport numpy as cnp
from cpython.mem cimport PyMem_Free
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from tensorops._core.base.intrinsics cimport CACHE_LINE, cache_aligned
from tensorops._core.kernels.signatures cimport ADDRESS_OF_ZERO, STATE_FIELDS, Step
from tensorops._core.run.plan cimport (
    BUFFERED, DIRECT, Axis, Instruction, Operand, Reduction, held_bytes, operand_count,
)
from tensorops._core.plan.linker cimport MOST_STEPS
from tensorops._core.plan.positions cimport Positions
from tensorops._core.base.dtypes cimport TYPES, UINT8, code_of
from tensorops._core.run.execute cimport run_plan
from tensorops._core.kernels.isa cimport COUNT, GATHER, SCATTER, SWAP
from tensorops._core.plan.memory cimport new_array
from tensorops._core.plan.program cimport Reducer
from tensorops._core.plan.schedule cimport schedule
from tensorops._core.base.system cimport allocated

cnp.import_array()


@cython.final
@cython.no_gc
cdef class Job:
    """One pass over memory, ready to run without the GIL."""

    def __dealloc__(self):
        PyMem_Free(self.plan.axes)  # which heads one allocation for all the tables

    cdef int bind(self, list arrays) except -1:
        """Make it ready for arrays with the layouts and overlaps that it was planned for."""
        cdef Plan* plan = &self.plan
        cdef Py_ssize_t held = held_bytes(plan), size = held
        cdef int k
        self.arrays, plan.decided = arrays, False
        for k in range(len(arrays)):
            plan.operands[k].data = address_of(arrays[k])
        if plan.segments > 1:
            size += plan.tiles * plan.segments * plan.results * STATE_FIELDS * plan.state_stride
        if size:
            size += CACHE_LINE
            self.room = new_array(UINT8, 1, &size, NULL)
            plan.partials = <char*>cache_aligned(<size_t>(<cnp.ndarray>self.room).data) + held
            plan.held = plan.partials - held if held else NULL
        return 0

    def describe(self):
        """The shapes on one line, and then the instructions."""
        shapes = [str(array.shape) for array in self.arrays]
        inputs = ", ".join(shapes[:self.plan.inputs]) or "scalars"
        title = f"{inputs} -> {', '.join(shapes[self.plan.inputs:])}"
        return "\n  ".join([title, *self.program.listing(self.arrays)])


cdef class Runner:
    """What becomes of planned jobs. This one runs them; others also show or capture them."""

    cdef int run(self, Job job) except -1:
        return run_plan(&job.plan)

    cdef int sync(self) except -1:
        """The results of the jobs are about to be read."""
        return 0


cdef class Uninterrupted(Runner):
    cdef int run(self, Job job) except -1:
        job.plan.must_end = True
        return run_plan(&job.plan)


AT_ONCE, UNINTERRUPTED = Runner(), Uninterrupted()


cdef Job plan_job(Program program, list arrays, tuple shape, list clashes=None):
    """`clashes` lists each input and output that share memory other than element for element."""
    cdef Job job = Job.__new__(Job)
    cdef Plan* plan = &job.plan
    cdef Py_ssize_t size = 1
    cdef int k
    job.program, job.shape = program, shape
    cdef Step* steps = allocate_tables(plan, program, len(shape))
    cdef uint64_t reduced = (<Reducer>program.reducers[0]).axes if plan.results else 0
    for k in range(plan.ndim):
        plan.axes[k].length, plan.axes[k].reduced = shape[k], reduced >> k & 1
        size *= plan.axes[k].length
    for k in range(program.operands):
        if type(arrays[k]) is Positions:
            describe_positions(plan, k, arrays[k])
        else:
            describe_array(plan, k, arrays[k])
    if program.rolls is not None:
        describe_rolls(plan, program.rolls)
    for k in range(plan.results):
        plan.reductions[k] = (<Reducer>program.reducers[k]).kernels
        plan.reductions[k].slot = program.reduced[k]
    if size:
        schedule(plan, program, size, steps, clashes)
    job.bind(arrays)
    return job


cdef bint is_flat(Job job) noexcept:
    """Whether it only goes along one axis and stays in cache, so that any length would do."""
    cdef Plan* plan = &job.plan
    cdef Operand operand
    if plan.ndim != 1 or not plan.tasks or plan.results or plan.row or plan.prefetching_stages:
        return False
    for operand in plan.operands[:operand_count(plan)]:
        if operand.access not in (DIRECT, BUFFERED) or operand.is_rolled or operand.swap or (
            not operand.aligned
        ):
            return False
    return True


cdef inline bint is_run(cnp.ndarray array, Py_ssize_t size, Py_ssize_t stride) noexcept:
    """Whether it is so many usual elements, that far apart in C order."""
    cdef Py_ssize_t inner = 1
    cdef int axis
    for axis in reversed(range(array.ndim)):
        if array.shape[axis] != 1 and array.strides[axis] != inner * stride:
            return False
        inner *= array.shape[axis]
    return inner == size and cnp.PyArray_ISBEHAVED_RO(array)


cdef Job shortened(Job model, list arrays):
    """A flat job again, for outputs that overlap nothing; None for arrays unlike its own."""
    cdef Axis axis = model.plan.axes[0]
    cdef Py_ssize_t size = cnp.PyArray_SIZE(<cnp.ndarray>arrays[model.plan.inputs])
    cdef cnp.ndarray array
    cdef int k
    if not 0 < size <= axis.length:
        return None
    for k, array in enumerate(arrays):
        if not is_run(array, size if axis.strides[k] else 1, axis.strides[k]):
            return None
    cdef Job job = Job.__new__(Job)
    cdef size_t operands = len(arrays) * sizeof(Operand)
    cdef Axis* tables = <Axis*>allocated(sizeof(Axis) + operands)
    job.plan, job.program, job.model = model.plan, model.program, model
    job.plan.axes, job.plan.operands = tables, <Operand*>(tables + 1)
    memcpy(job.plan.operands, model.plan.operands, operands)
    job.plan.cost *= <double>size / axis.length
    axis.length, axis.tiles = size, (size - 1) // axis.tile + 1
    job.plan.axes[0], job.plan.tiles = axis, axis.tiles
    job.plan.tasks = (axis.tiles - 1) // job.plan.tiles_per_task + 1
    job.bind(arrays)
    return job


cdef Step* allocate_tables(Plan* plan, Program program, int ndim) except NULL:
    """Return the room for the steps of chains."""
    cdef int axis, count = program.operands
    plan.inputs, plan.outputs, plan.results = program.inputs, program.outputs, len(program.reducers)
    plan.ndim, plan.length, plan.constants = ndim, program.length, program.constants
    plan.first_register, plan.slots = program.first_register, program.slots
    plan.calls_out = program.calls_out
    cdef size_t zeroed = (
        ndim * (sizeof(Axis) + 2 * count * sizeof(Py_ssize_t)) + count * sizeof(Operand)
    )
    plan.axes = <Axis*>memset(allocated(
        zeroed + plan.results * sizeof(Reduction) + plan.length * sizeof(Instruction)
        + MOST_STEPS * plan.length * sizeof(Step)
    ), 0, zeroed)
    plan.operands = <Operand*>(plan.axes + ndim)
    for axis in range(ndim):
        plan.axes[axis].strides = <Py_ssize_t*>(plan.operands + count) + 2 * axis * count
    plan.reductions = <Reduction*>(<char*>plan.axes + zeroed)
    plan.instructions = <Instruction*>(plan.reductions + plan.results)
    memcpy(plan.instructions, program.instructions, plan.length * sizeof(Instruction))
    return <Step*>(plan.instructions + plan.length)


cdef int describe_rolls(Plan* plan, dict rolls) except -1:
    """An axis has room for its shifts after its strides."""
    cdef Axis* axis
    cdef tuple shifts
    cdef int i, k
    for k, shifts in rolls.items():
        plan.operands[k].is_rolled = True
        for i in range(len(shifts)):
            axis = &plan.axes[plan.ndim - len(shifts) + i]
            if shifts[i]:
                axis.shifts = axis.strides + operand_count(plan)
                axis.shifts[k] = shifts[i]
    return 0


cdef inline char* address_of(object operand) noexcept:
    """The gather that counts takes a position for eight bytes."""
    if type(operand) is Positions:
        return <char*>(ADDRESS_OF_ZERO + 8 * (<Positions>operand).first)
    return (<cnp.ndarray>operand).data


cdef int describe_positions(Plan* plan, int k, Positions positions) except -1:
    """It is not aligned, so that no kernel reads it where it lies."""
    cdef Operand* operand = &plan.operands[k]
    operand.data, operand.itemsize, operand.move = address_of(positions), 8, COUNT
    return describe_axes(plan, k, positions.ndim, positions.lengths, positions.steps, 8)


cdef int describe_array(Plan* plan, int k, cnp.ndarray array) except -1:
    cdef Operand* operand = &plan.operands[k]
    cdef int part
    operand.data, operand.itemsize = array.data, cnp.PyArray_ITEMSIZE(array)
    operand.aligned = cnp.PyArray_ISALIGNED(array)
    operand.move = GATHER[operand.itemsize] if k < plan.inputs else SCATTER[operand.itemsize]
    if not cnp.PyArray_ISNOTSWAPPED(array):
        part = TYPES[TYPES[code_of(array.descr)].part].size
        operand.swap, operand.parts = SWAP[part], operand.itemsize // part
    return describe_axes(plan, k, array.ndim, array.shape, array.strides, 1)


cdef int describe_axes(
    Plan* plan, int k, int ndim, Py_ssize_t* shape, Py_ssize_t* strides, int unit
) except -1:
    cdef int i = ndim - 1, axis
    cdef bint lacks_reduced = k >= plan.inputs + plan.outputs and ndim < plan.ndim
    for axis in reversed(range(plan.ndim)):
        if i < 0 or lacks_reduced and plan.axes[axis].reduced:
            continue
        if shape[i] != 1:
            if shape[i] != plan.axes[axis].length:
                break
            plan.axes[axis].strides[k] = strides[i] * unit
        i -= 1
    if i >= 0:  # only code that reshapes an array in place can come here
        raise ValueError("an operand's shape changed during the call")
    return 0
