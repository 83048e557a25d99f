"""The calls of a batch. Where a recording suits an item, it is played and the body does not run."""

cimport cython
cimport numpy as cnp

from tensorops._core.backlog cimport Backlog
from tensorops._core.dtypes cimport UNSUPPORTED, code_or_unsupported
from tensorops._core.handle cimport Handle, open_trace
from tensorops._core.invocation cimport FusedBase, Invocation, new_invocation
from tensorops._core.playback cimport play_in
from tensorops._core.recording cimport Recording
from tensorops._core.trace cimport new_trace
from tensorops._core.trees cimport Mapper, children, empty_twin, filled, is_container, rebuilt

import numpy as np

from tensorops._core.reach import Reach
from tensorops._core.trees import leaves

cnp.import_array()

cdef enum:
    MOST_ITEMS = 256
    MOST_RECORDINGS = 64
    FULL_COST = 500_000  # nanoseconds
    FULL_BYTES = 32 << 20  # of the arguments and results that wait

cdef tuple ARRAY_TYPES = (np.ndarray, np.memmap)
cdef tuple EXACT_TYPES = (int, str, type(None), type, np.dtype, np.integer, np.bool_)
cdef tuple INEXACT_TYPES = (float, complex, np.inexact)
cdef tuple IMMUTABLE_TYPES = EXACT_TYPES + INEXACT_TYPES


cdef object key_of(object value):
    """Equal for values that a body cannot tell apart; None if there is no telling."""
    if isinstance(value, EXACT_TYPES):
        return type(value), value
    if isinstance(value, INEXACT_TYPES):  # the bytes tell 0.0 from -0.0, and make NaN equal itself
        return type(value), np.array(value).tobytes()
    if type(value) is not tuple:
        return None
    keys = tuple([key_of(item) for item in value])
    return None if None in keys else keys


cdef tuple signature(tuple arguments):
    """What calls must share to share a recording, or None."""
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
        key.append((type(argument), array.descr, array.ndim, first))
    return tuple(key)


cdef object filled_in(object form, object outputs):
    """A result of that form in containers of its own, with the next output for each Ellipsis."""
    if not is_container(form):
        return next(outputs) if form is ... else form
    cdef list old = children(form), new = [filled_in(item, outputs) for item in old]
    return rebuilt(form, old, new) if isinstance(form, tuple) else filled(empty_twin(form), form, new)


@cython.final
cdef class Form(Mapper):
    """Makes the form of a result, and lists the numbers of its stand-ins."""

    cdef Invocation call
    cdef list numbers
    cdef bint is_reusable

    cdef object leaf(self, object value):
        if isinstance(value, Handle) and (<Handle>value).trace is self.call.trace:
            self.numbers.append((<Handle>value).number - 1)
            self.is_reusable &= (<Handle>value).number > 0
            return ...
        self.is_reusable &= isinstance(value, IMMUTABLE_TYPES)
        return value


@cython.final
cdef class Batch:
    cdef FusedBase fused
    cdef tuple names, shared  # of the keyword arguments
    cdef Backlog backlog
    cdef dict recordings  # by signature: a Recording and the form of its result, or None
    cdef list waiting  # by turns: a played item's Invocation (None once it has left) and result
    cdef double waiting_bytes
    cdef object reach

    def __init__(self, FusedBase fused not None, dict kwargs not None):
        self.fused, self.names, self.shared = fused, tuple(kwargs), tuple(kwargs.values())
        self.backlog, self.recordings, self.waiting = Backlog(), {}, []
        self.reach = Reach(fused._body)

    def offer(self, tuple row not None):
        """Play a recording on the item, or return False if it needs `call`."""
        cdef tuple arguments = row + self.shared
        entry = self.recordings.get(signature(arguments))
        if entry is None:
            return False
        cdef Recording recording = entry[0]
        if recording.writes and self.reach.meets(arguments):
            return False
        if recording.writes and not self.backlog.writes and self.waiting:
            return False  # the waiting results may be scalars that are not read yet
        cdef Invocation call = new_invocation(self.fused, new_trace())
        call.trace.runner, call.trace.smallest = self.backlog, 0
        self.backlog.start_item(recording.writes)
        cdef list stand_ins = [value for value in call.enter_all(arguments) if isinstance(value, Handle)]
        try:
            outputs = play_in(call.trace, recording, stand_ins)
            call.trace.finish()
        except Exception:  # nothing is written yet, and the body may know what to do about it
            call.trace.abandon()
            self.backlog.start_item(False)
            return False
        self.backlog.end_item()
        result = outputs[0] if entry[1] is ... else filled_in(entry[1], iter(outputs))
        if self.backlog.writes and not all([tensor.ndim for tensor in outputs]):
            self.backlog.settle()  # for a scalar is read now, before later items can change it
            call, result = None, call.leave(result, 0)
        self.waiting.append(call)
        self.waiting.append(result)
        for tensor in stand_ins + outputs:
            self.waiting_bytes += cnp.PyArray_NBYTES((<Handle>tensor).stored())
        return True

    def is_full(self, Py_ssize_t items_read):
        """Reading further ahead only gradually keeps a slow source's first results prompt."""
        return (
            len(self.waiting) >= 2 * min(items_read // 2, MOST_ITEMS)
            or self.backlog.cost >= FULL_COST or self.waiting_bytes >= FULL_BYTES
        )

    def drain(self):
        """Finish the played items, and return their results."""
        cdef list waiting = self.waiting
        cdef Py_ssize_t i
        self.waiting, self.waiting_bytes = [], 0
        self.backlog.settle()
        return [
            waiting[i + 1] if waiting[i] is None else (<Invocation>waiting[i]).leave(waiting[i + 1], 0)
            for i in range(0, len(waiting), 2)
        ]

    def call(self, tuple row not None):
        """Run the body on the item, after a drain, and keep the recording if it can serve others."""
        cdef tuple arguments = row + self.shared, key = signature(arguments)
        if key is None or key in self.recordings:
            result = self.fused(*row, **dict(zip(self.names, self.shared))) if self.names else self.fused(*row)
            may_have_written = True
        else:
            result, may_have_written = self.record(key, arguments, len(row))
        # A body may have read such memory under another name, in ways that no recording shows.
        if may_have_written and any(self.recordings.values()) and self.reach.meets(leaves(arguments)):
            self.recordings.clear()
        return result

    cdef tuple record(self, tuple key, tuple arguments, Py_ssize_t positional):
        cdef Invocation call = new_invocation(self.fused, new_trace())
        cdef tuple entered = call.enter_all(arguments)
        cdef list stand_ins = [value for value in entered if isinstance(value, Handle)]
        cdef Recording recording = Recording(len(stand_ins))
        for number, tensor in enumerate(stand_ins, 1):
            (<Handle>tensor).number = number
        call.trace.tape = recording
        result = call.run(entered[:positional], dict(zip(self.names, entered[positional:])))
        cdef Form form = Form()
        form.call, form.numbers, form.is_reusable = call, [], not recording.spoilt
        template = filled_in(form.map(result), iter(lambda: ..., None)) if form.is_reusable else None
        if len(self.recordings) == MOST_RECORDINGS:
            self.recordings.clear()
        self.recordings[key] = (recording, template) if form.is_reusable else None
        recording.close(form.numbers)
        return call.leave(result, 0), recording.writes or recording.spoilt
