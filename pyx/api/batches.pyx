"""The calls of a batch. Where a recording suits an item, the body does not run."""

cimport cython
cimport numpy as cnp

from tensorops._core.backlog cimport Backlog
from tensorops._core.dtypes cimport UNSUPPORTED, code_or_unsupported
from tensorops._core.handle cimport Handle, open_trace
from tensorops._core.invocation cimport FusedBase, Invocation, new_invocation
from tensorops._core.recording cimport Recording
from tensorops._core.template cimport Template, make_template
from tensorops._core.tensors cimport tensor_of
from tensorops._core.trace cimport new_trace
from tensorops._core.trees cimport Mapper, children, empty_twin, filled, is_container, rebuilt

import numpy as np

from tensorops._core.reach import Reach

cnp.import_array()

cdef enum:
    MOST_ITEMS = 64
    MOST_RECORDINGS = 64
    MOST_TEMPLATES = 8  # of a recording
    FULL_COST = 1_000_000  # nanoseconds
    FULL_BYTES = 32 << 20  # of the arguments and results that wait

cdef tuple ARRAY_TYPES = (np.ndarray, np.memmap)
cdef tuple EXACT_TYPES = (int, str, type(None), type, np.dtype)
cdef tuple INEXACT_TYPES = (float, complex, np.number, np.bool_)
cdef tuple IMMUTABLE_TYPES = EXACT_TYPES + INEXACT_TYPES


cdef object key_of(object value):
    """Equal for values that a body cannot tell apart; None if there is no telling."""
    if isinstance(value, EXACT_TYPES):
        return type(value), value
    if isinstance(value, INEXACT_TYPES):  # the bytes tell 0.0 from -0.0, and make NaN equal itself
        return type(value), np.array(value).dtype, np.array(value).tobytes()
    if type(value) is not tuple:
        return None
    keys = tuple([key_of(item) for item in value])
    return None if None in keys else keys


cdef tuple signature(tuple arguments, list arrays):
    """What calls must share to share a recording, or None. It lists their distinct arrays."""
    cdef list key = []
    cdef cnp.ndarray array
    cdef Py_ssize_t first
    for argument in arguments:
        if type(argument) in ARRAY_TYPES:
            array = <cnp.ndarray>argument
            if code_or_unsupported(array.descr) == UNSUPPORTED:
                return None
        elif isinstance(argument, Handle):
            if open_trace(<Handle>argument) is not None or (<Handle>argument).scalar:
                return None
            array = (<Handle>argument).stored()
        else:
            key.append(key_of(argument))
            if key[len(key) - 1] is None:
                return None
            continue
        first = 0
        while arguments[first] is not argument:
            first += 1
        if first == len(key):
            arrays.append(array)
        key.append((type(argument), array.descr, array.ndim, first))
    return tuple(key)


cdef object filled_in(object form, object outputs):
    """A result of that form in containers of its own, with the next output for each Ellipsis."""
    if not is_container(form):
        return next(outputs) if form is ... else form
    cdef list old = children(form), new = [filled_in(item, outputs) for item in old]
    if isinstance(form, tuple):
        return rebuilt(form, old, new)
    return filled(empty_twin(form), form, new)


@cython.final
cdef class Form(Mapper):
    """Makes the form of a result, and lists its stand-ins."""

    cdef Invocation call
    cdef list tensors
    cdef bint is_reusable

    cdef object leaf(self, object value):
        if isinstance(value, Handle) and (<Handle>value).trace is self.call.trace:
            self.tensors.append(value)
            self.is_reusable &= (<Handle>value).number > 0
            return ...
        self.is_reusable &= isinstance(value, IMMUTABLE_TYPES)
        return value


@cython.final
cdef class Reusable:
    """What the calls of one signature have in common."""

    cdef Recording recording
    cdef object form
    cdef list positions  # for each output: the argument that it is, or -1
    cdef list scalars  # and whether it acts as a NumPy scalar does
    cdef bint gives_tensors
    cdef list templates
    cdef int attempts

    cdef list bind(self, list arrays, list jobs):
        """The outputs, or None."""
        cdef Template template
        cdef list outputs
        for template in self.templates:
            outputs = template.bind(arrays, jobs)
            if outputs is not None:
                return outputs
            jobs.clear()
        if self.attempts == MOST_TEMPLATES:
            return None
        self.attempts += 1
        template = make_template(self.recording, arrays)
        if template is None:
            return None
        self.templates.insert(0, template)
        return template.bind(arrays, jobs)

    cdef object result(self, tuple arguments, list outputs):
        cdef Py_ssize_t i
        for i in range(len(outputs)):
            value = outputs[i] if self.positions[i] < 0 else arguments[self.positions[i]]
            if not self.gives_tensors:
                value = value if (<cnp.ndarray>value).ndim else value[()]
            elif not isinstance(value, Handle):
                value = tensor_of(outputs[i], None)
                (<Handle>value).scalar = self.scalars[i]
            outputs[i] = value
        return outputs[0] if self.form is ... else filled_in(self.form, iter(outputs))


@cython.final
cdef class Batch:
    cdef FusedBase fused
    cdef tuple names, shared  # of the keyword arguments
    cdef Backlog backlog
    cdef dict reusables  # by signature; None where the body must run
    cdef list waiting  # a Reusable, the arguments and the outputs of each item in the backlog
    cdef list results  # of the items before those
    cdef double waiting_bytes
    cdef object reach

    def __init__(self, FusedBase fused not None, dict kwargs not None):
        self.fused, self.names, self.shared = fused, tuple(kwargs), tuple(kwargs.values())
        self.backlog, self.reusables, self.waiting, self.results = Backlog(), {}, [], []
        self.reach = Reach(fused._body)

    def offer(self, tuple row not None):
        """Plan the item from a recording, or return False if it needs `call`."""
        cdef tuple arguments = row + self.shared
        cdef list arrays = [], jobs = [], outputs
        cdef Reusable reusable = self.reusables.get(signature(arguments, arrays))
        if reusable is None:
            return False
        cdef bint writes = reusable.recording.writes
        if writes and self.reach.meets(arguments):
            return False
        try:
            outputs = reusable.bind(arrays, jobs)
        except (ValueError, IndexError, MemoryError):
            return False  # the body will say what is wrong, or catch it
        if outputs is None:
            return False
        if writes and self.has_unread_scalars():
            self.finish_waiting()
        self.backlog.add(jobs, writes)
        self.waiting.append((reusable, arguments, outputs))
        for array in arrays + outputs:
            self.waiting_bytes += cnp.PyArray_NBYTES(array)
        return True

    cdef bint has_unread_scalars(self) except -1:
        """A 0-d result may be an argument's memory, which a later item must not change first."""
        # Those before the last item that writes have been looked at.
        for _, _, outputs in self.waiting[(len(self.waiting) - 1) * self.backlog.writes:]:
            for output in outputs:
                if not output.ndim:
                    return True
        return False

    def is_full(self, Py_ssize_t items_read):
        """Reading further ahead only gradually keeps a slow source's first results prompt."""
        return (
            len(self.waiting) + len(self.results) >= min(items_read // 2, MOST_ITEMS)
            or self.backlog.cost >= FULL_COST or self.waiting_bytes >= FULL_BYTES
        )

    cdef int finish_waiting(self) except -1:
        cdef list waiting = self.waiting
        self.waiting = []
        self.backlog.run()
        for reusable, arguments, outputs in waiting:
            self.results.append((<Reusable>reusable).result(arguments, outputs))
        return 0

    def drain(self):
        """Finish the planned items, and return their results."""
        self.finish_waiting()
        results, self.results, self.waiting_bytes = self.results, [], 0
        return results

    def call(self, tuple row not None):
        """Run the body on the item, after a drain, and keep a recording that can serve others."""
        cdef tuple arguments = row + self.shared, key = signature(arguments, [])
        cdef Reusable known = self.reusables.get(key)
        cdef bint may_have_written = known is None or known.recording.writes
        if key is not None and key not in self.reusables:
            result, may_have_written = self.record(key, arguments, len(row))
        elif self.names:
            result = self.fused(*row, **dict(zip(self.names, self.shared)))
        else:
            result = self.fused(*row)
        # A body may have read such memory under another name, in ways that no recording shows.
        if may_have_written and any(self.reusables.values()) and self.reach.meets(arguments):
            self.reusables = dict.fromkeys(self.reusables)
        return result

    cdef tuple record(self, tuple key, tuple arguments, Py_ssize_t positional):
        cdef Invocation call = new_invocation(self.fused, new_trace())
        cdef tuple entered = call.enter_all(arguments)
        cdef list positions = []  # of the argument that has each number
        for position, value in enumerate(entered):
            if isinstance(value, Handle) and not (<Handle>value).number:
                positions.append(position)
                (<Handle>value).number = len(positions)
        cdef Recording recording = Recording(len(positions))
        call.trace.tape = recording
        result = call.run(entered[:positional], dict(zip(self.names, entered[positional:])))
        cdef Form form = Form()
        cdef Reusable reusable = Reusable()
        form.call, form.tensors, form.is_reusable = call, [], not recording.spoilt
        if form.is_reusable:
            reusable.form = filled_in(form.map(result), iter(lambda: ..., None))
        numbers = [(<Handle>tensor).number - 1 for tensor in form.tensors]
        recording.close(numbers)
        reusable.recording, reusable.templates = recording, []
        reusable.gives_tensors = call.gives_tensors
        reusable.positions = [
            positions[number]
            if 0 <= number < len(positions) and tensor is entered[positions[number]]
            else -1 for number, tensor in zip(numbers, form.tensors)
        ]
        reusable.scalars = [(<Handle>tensor).scalar for tensor in form.tensors]
        if len(self.reusables) == MOST_RECORDINGS:
            self.reusables.clear()
        self.reusables[key] = reusable if form.is_reusable else None
        return call.leave(result, 0), recording.writes or recording.spoilt
