"""Plan a pass whose inputs may share memory with its destinations, as if they were read first."""

cimport numpy as cnp

from base.intrinsics cimport magnitude
from tensorops._core.compiler cimport compile_program
from tensorops._core.job cimport AT_ONCE, Job, plan_job
from tensorops._core.limits cimport thread_limit
from tensorops._core.node cimport Node, array_node
from tensorops._core.ordering cimport allocate
from tensorops._core.overlap cimport narrowed, overlaps, same_elements, span_of, spans_meet
from tensorops._core.system cimport usable_cores

import collections

cnp.import_array()

cdef enum:
    BAND_BYTES = 1 << 20  # for each thread
    FEWEST_BANDS = 4


cdef list prepare_update(
    Program program, list arrays, tuple shape, int destinations, Runner runner
):
    """Do what changes no destination, and return the other jobs, with all the arrays they need.

    The last outputs are destinations. Where they overlap inputs other than element for element,
    the side with fewer bytes gets temporaries.
    """
    cdef int end = program.inputs + program.outputs, i, k
    cdef set sources = set(), targets = set()
    cdef Py_ssize_t read = 0, written = 0
    for k in range(end - destinations, end):
        for i in range(program.inputs):
            if overlaps(arrays[i], arrays[k]) and (
                not same_elements(arrays[i], arrays[k]) or program.rolls and i in program.rolls
            ):
                read += 0 if i in sources else cnp.PyArray_NBYTES(narrowed(arrays[i]))
                written += 0 if k in targets else cnp.PyArray_NBYTES(arrays[k])
                sources.add(i)
                targets.add(k)
    if not targets:
        return [plan_job(program, arrays, shape)]
    if read < written:
        for i in sources:
            source = narrowed(arrays[i])
            arrays[i] = temporary_like(source)
            runner.run(plan_copy(arrays[i], source))
        targets.clear()
    # Bands would change the order of a fold, and only clutter a listing.
    elif written >= FEWEST_BANDS * BAND_BYTES and runner is AT_ONCE and not (
        program.rolls or program.reducers or program.folds_rows
    ):
        return plan_bands(program, arrays, shape, sources, targets, written)
    cdef list owed = divert(arrays, targets, {}), jobs = [plan_job(program, arrays, shape)]
    if len(targets) == destinations:
        runner.run(jobs.pop())
    return jobs + [plan_copy(destination, temporary) for destination, temporary in owed]


cdef list plan_bands(
    Program program, list arrays, tuple shape, set sources, set targets, Py_ssize_t written
):
    """Store each band once no later one reads its place. A stencil's is then still in cache."""
    cdef int axis = outermost_axis(arrays[min(targets)])
    cdef double share = BAND_BYTES * <double>thread_limit(usable_cores()) / written
    cdef Py_ssize_t length = shape[axis], step = max(<Py_ssize_t>(length * share), 1), start, stop
    cdef list jobs = []
    cdef dict spares = {}
    owed = collections.deque()
    for start in range(0, length, step):
        stop = min(start + step, length)
        band = [between(array, shape, axis, start, stop) for array in arrays]
        owed.extend(divert(band, targets, spares))
        jobs.append(plan_job(program, band, band[min(targets)].shape))
        unread = [between(arrays[i], shape, axis, stop, length) for i in sources]
        while owed and (stop == length or not meets_any(owed[0][0], unread)):
            destination, temporary = owed.popleft()
            jobs.append(plan_copy(destination, temporary))
            spares.setdefault(form_of(destination), []).append(temporary)
    return jobs


cdef int outermost_axis(cnp.ndarray array) noexcept:
    cdef int found = 0, axis
    for axis in range(array.ndim):
        if array.shape[found] == 1 or array.shape[axis] > 1 and (
            magnitude(array.strides[axis]) > magnitude(array.strides[found])
        ):
            found = axis
    return found


cdef object between(array, tuple shape, int axis, Py_ssize_t start, Py_ssize_t stop):
    """Its part of a band of the shape that it broadcasts to."""
    axis -= len(shape) - array.ndim
    if axis < 0 or array.shape[axis] == 1:
        return array
    return array[(slice(None),) * axis + (slice(start, stop),)]


cdef bint meets_any(cnp.ndarray array, list others) except -1:
    for other in others:
        if spans_meet(span_of(array), span_of(other)):
            return True
    return False


cdef list divert(list arrays, set targets, dict spares):
    """Put temporaries in the targets' places, and return each target with its temporary."""
    cdef list owed = []
    for k in targets:
        target, free = arrays[k], spares.get(form_of(arrays[k]))
        arrays[k] = free.pop() if free else temporary_like(target)
        owed.append((target, arrays[k]))
    return owed


cdef tuple form_of(array):
    return array.shape, array.strides, array.dtype


cdef cnp.ndarray temporary_like(cnp.ndarray array):
    return allocate(array_node(array))


cdef Job plan_copy(cnp.ndarray destination, cnp.ndarray source):
    cdef Node node = array_node(source)
    cdef list arrays = []
    cdef Program program = compile_program([node], [node], [], arrays)
    return plan_job(program, [*arrays, destination], node.shape)
