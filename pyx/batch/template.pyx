"""The jobs that playing a recording leads to, to be bound to other arrays for next to nothing.

The recording is played once on placeholders that share no memory, so the jobs hold for any values.
They hold for other shapes too, wherever equal lengths stay equal and lengths of 0 and 1 stay.
"""

cimport cython
cimport numpy as cnp

from tensorops._core.lazy.viewers cimport Viewer
from tensorops._core.base.dtypes cimport COMPLEX, MAX_DIMS, Unsupported, code_of
from tensorops._core.lazy.handle cimport Handle
from tensorops._core.plan.job cimport Job, Runner
from tensorops._core.plan.capture cimport CapturedJob, capture
from tensorops._core.graph.meaning cimport EXACT, NUMPY, TENSOROPS, allows_own_bits
from tensorops._core.plan.memory cimport checked_size, new_array
from tensorops._core.graph.node cimport DENSE, broadcast, size_of, spacing_of, strides_of
from tensorops._core.graph.ops cimport Op, has_own_bits
from tensorops._core.plan.overlap cimport (
    overlaps, repeats_elements, same_elements, span_of, spans_meet,
)
from tensorops._core.lazy.playback cimport Player
from tensorops._core.base.counters cimport BOUND_ITEM, count
from tensorops._core.lazy.array_types cimport new_handle
from tensorops._core.lazy.trace cimport new_trace

import numpy as np

cnp.import_array()

cdef enum:
    MOST_LENGTHS = 32
    # A bound item has all its temporaries at once, so it has one step or else small arrays.
    MOST_LARGE_STEPS = 1
    MOST_BYTES = 4 << 20

cdef tuple COUNTING_RULES = ("variance", "skip_nan")  # which make a length a constant


class Unfit(Exception):
    """The recording has no template."""


@cython.final
cdef class ViewStep:
    cdef Viewer viewer
    cdef int source, target  # slots
    cdef object latest_source, latest_view  # items may share an array


@cython.final
cdef class JobStep:
    cdef CapturedJob captured
    cdef list fresh  # the slot and the dtype of each array to allocate first
    cdef tuple shape  # of the pass; encoded, once the template is complete


@cython.final
cdef class Capture(Runner):
    """Captures jobs, and runs none."""

    cdef Template template
    cdef dict slots  # by the id of an array
    cdef list seen  # the arrays, by slot
    cdef Py_ssize_t nbytes, fresh_bytes
    cdef bint fixes_lengths

    cdef int add(self, cnp.ndarray array) except -1:
        self.nbytes += cnp.PyArray_NBYTES(array)
        if strides_of(array) is not None or self.nbytes > MOST_BYTES and (
            len(self.template.steps) > MOST_LARGE_STEPS
        ):
            raise Unfit
        self.slots[id(array)] = len(self.seen)
        self.seen.append(array)
        return len(self.seen) - 1

    cdef int run(self, Job job) except -1:
        cdef list fresh = []
        for k, array in enumerate(job.arrays):
            if id(array) in self.slots:
                self.template.written += [self.slots[id(array)]] * (k >= job.plan.inputs)
            elif k < job.plan.inputs:
                raise Unfit
            else:
                fresh.append((self.add(array), code_of(array.dtype)))
                self.fresh_bytes += cnp.PyArray_NBYTES(array)
        self.fixes_lengths |= job.program.folds_rows
        cdef JobStep step = JobStep.__new__(JobStep)
        step.captured = capture(job, [self.slots[id(array)] for array in job.arrays])
        step.fresh, step.shape = fresh, job.shape
        self.template.steps.append(step)
        if self.fresh_bytes > MOST_BYTES and len(self.template.steps) > MOST_LARGE_STEPS:
            raise Unfit  # as binding would find, and before another temporary is claimed
        return 0

    cdef int sync(self) except -1:
        raise Unfit


@cython.final
cdef class Rehearsal(Player):
    cdef Capture capture

    cdef Handle placeholder(self, cnp.ndarray like):
        if strides_of(like) is not None:
            raise Unfit
        cdef Handle tensor = new_handle(np.empty_like(like, order="C"), self.trace, TENSOROPS)
        self.capture.add(tensor.array)
        return tensor

    cdef object view(self, Handle source, Viewer viewer):
        cdef cnp.ndarray array = source.stored()
        part = viewer(array)
        if source.scalar or not isinstance(part, cnp.ndarray) or not overlaps(part, array):
            raise Unfit
        cdef Handle view = self.placeholder(part)
        cdef ViewStep step = ViewStep.__new__(ViewStep)
        step.viewer, step.source = viewer, self.capture.slots[id(array)]
        step.target = self.capture.slots[id(view.array)]
        self.capture.template.steps.append(step)
        return view

    cdef object apply(self, object step, list operands, object out):
        self.capture.fixes_lengths |= step.action.row.rule in COUNTING_RULES
        if step.meaning != TENSOROPS:
            self.guard_numpys_bits(step, operands)
        if out is None or (<Handle>out).array is None or not self.capture.template.is_in_order:
            return Player.apply(self, step, operands, out)
        self.trace.flush()
        Player.apply(self, step, operands, out)
        self.trace.commit()
        return out

    cdef int guard_numpys_bits(self, object step, list operands) except -1:
        cdef Template template = self.capture.template
        cdef Op op = step.action
        cdef tuple shape = ()
        if op.row.fold is not None and op.row.fold.ordered or op.row.rule in COUNTING_RULES:
            template.needs_dense = True
            self.capture.fixes_lengths |= type(step.options[0]) is tuple
        if not op.own_bits:
            return 0
        handles = [operand for operand in operands if isinstance(operand, Handle)]
        if not any([has_own_bits(op, (<Handle>x).dtype_code()) for x in handles]) and (
            op.own_bits == COMPLEX and complex not in map(type, operands)
        ):
            return 0
        for operand in handles:
            shape = broadcast(shape, (<Handle>operand).lengths())
        cdef bint allowed = allows_own_bits(step.meaning, size_of(shape))
        template.needs_dense |= not allowed
        if step.meaning != EXACT:
            template.sized.append((shape, allowed))
        return 0


cdef Template make_template(Recording recording, list arguments):
    """For arrays like these; None if the jobs would depend on more than dtypes and shapes."""
    cdef Template template = Template()
    cdef Rehearsal player = Rehearsal()
    cdef Capture capturing = Capture()
    capturing.template, capturing.slots, capturing.seen = template, {}, []
    template.steps, template.written, template.sized = [], [], []
    template.is_in_order = any([type(step.action) is Viewer for step in recording.steps])
    player.capture, player.trace = capturing, new_trace(0, NUMPY)
    player.trace.runner = capturing
    constants = [value for value in recording.values if type(value) is cnp.ndarray]
    try:
        stand_ins = [player.placeholder(array) for array in arguments]
        for constant in constants:
            capturing.add(constant)
        outputs = player.play(recording, stand_ins)
        player.trace.flush()
        template.outputs = [capturing.slots[id((<Handle>tensor).stored())] for tensor in outputs]
    except (Unfit, Unsupported, KeyError, ValueError, IndexError, MemoryError):
        return None
    finally:
        player.trace.abandon()
    template.inputs = list(range(len(arguments)))
    template.arrays = [None] * len(arguments) + constants
    template.arrays += [None] * (len(capturing.seen) - len(template.arrays))
    fixed = {0, 1, *[length for constant in constants for length in constant.shape]}
    free = {length for array in capturing.seen for length in array.shape} - fixed
    template.lengths = [] if capturing.fixes_lengths or len(free) > MOST_LENGTHS else sorted(free)
    template.shapes = [encoded(array.shape, template.lengths) for array in capturing.seen]
    template.sized = [
        (encoded(shape, template.lengths), allowed) for shape, allowed in set(template.sized)
    ]
    for step in template.steps:
        if type(step) is JobStep:
            (<JobStep>step).shape = encoded((<JobStep>step).shape, template.lengths)
    return template


cdef tuple encoded(tuple shape, list lengths):
    return tuple([-1 - lengths.index(length) if length in lengths else length for length in shape])


cdef bint matches(cnp.ndarray array, tuple codes, Py_ssize_t* lengths) except -1:
    """Whether it is in C order with such a shape. This learns the lengths that are still 0."""
    cdef Py_ssize_t code
    cdef int axis
    if array.ndim != len(codes) or strides_of(array) is not None:
        return False
    for axis in range(array.ndim):
        code = codes[axis]
        if code < 0 and not lengths[-1 - code] and array.shape[axis] > 1:
            lengths[-1 - code] = array.shape[axis]
        if array.shape[axis] != (code if code >= 0 else lengths[-1 - code] or -1):
            return False
    return True


cdef int decode(tuple codes, Py_ssize_t* lengths, Py_ssize_t* shape) except -1:
    cdef int axis
    for axis in range(len(codes)):
        shape[axis] = codes[axis]
        shape[axis] = shape[axis] if shape[axis] >= 0 else lengths[-1 - shape[axis]]
    return len(codes)


cdef bint take_view(Template template, ViewStep step, list arrays, Py_ssize_t* lengths) except -1:
    """Return whether it is a view, and has the shape that the jobs expect."""
    source = arrays[step.source]
    if source is not step.latest_source or step.target in template.outputs:
        step.latest_source, step.latest_view = source, step.viewer.apply(source)
    arrays[step.target] = part = step.latest_view
    return spans_meet(span_of(part), span_of(source)) and (
        matches(part, template.shapes[step.target], lengths)
    )


@cython.final
cdef class Template:
    cdef list bind(self, list arguments, list jobs):
        """Add the jobs to the list and return the outputs; None if the arguments do not suit."""
        cdef Py_ssize_t[MOST_LENGTHS] lengths
        cdef Py_ssize_t[MAX_DIMS] shape
        cdef list arrays = self.arrays.copy()
        cdef Py_ssize_t nbytes = 0, i
        cdef int slot, code, ndim
        cdef Job job
        for i in range(len(self.lengths)):
            lengths[i] = 0
        for i in range(len(arguments)):
            arrays[i] = arguments[i]
            if not matches(arguments[i], self.shapes[i], lengths):
                return None
        for step in self.steps:
            if type(step) is ViewStep:
                if not take_view(self, step, arrays, lengths):
                    return None
                continue
            for slot, code in (<JobStep>step).fresh:
                ndim = decode(self.shapes[slot], lengths, shape)
                arrays[slot] = new_array(code, ndim, shape, NULL)
                nbytes += cnp.PyArray_NBYTES(arrays[slot])
            if nbytes > MOST_BYTES and len(self.steps) > MOST_LARGE_STEPS:
                return None
            ndim = decode((<JobStep>step).shape, lengths, shape)
            job = (<JobStep>step).captured.replanned(
                arrays, tuple([shape[i] for i in range(ndim)]), not self.written
            )
            job.plan.must_end = len(self.written) > 0
            jobs.append(job)
        for codes, allowed in self.sized:
            ndim = decode(codes, lengths, shape)
            if allows_own_bits(NUMPY, checked_size(shape, ndim, 1)) != allowed:
                return None
        if self.needs_dense and any([spacing_of(array) != DENSE for array in arrays]):
            return None
        if self.written and not may_write(self, arrays, jobs):
            return None
        count(BOUND_ITEM)
        return [arrays[slot] for slot in self.outputs]


cdef bint may_write(Template template, list arrays, list jobs) except -1:
    """Whether the writes are allowed, and meet nothing that the placeholders kept apart."""
    cdef Job job
    for slot in template.written:
        if not cnp.PyArray_ISWRITEABLE(arrays[slot]) or repeats_elements(arrays[slot]):
            return False
        for other in template.inputs if not template.is_in_order else ():
            if other != slot and overlaps(arrays[slot], arrays[other]):
                return False
    for job in jobs if template.is_in_order else ():
        for target in job.arrays[job.plan.inputs:]:
            for source in job.arrays[:job.plan.inputs]:
                if overlaps(source, target) and not same_elements(source, target):
                    return False
    return True
