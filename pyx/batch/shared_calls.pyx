"""What one call of a body tells of the others in a batch, so that it need not run for them."""

cimport cython
cimport numpy as cnp

from tensorops._core.lazy.aliases cimport may_alias
from tensorops._core.base.dtypes cimport is_usual
from tensorops._core.fusing.entry cimport exactly, open_tracer, run_call, start_recording
from tensorops._core.lazy.handle cimport Handle
from tensorops._core.graph.meaning cimport TENSOROPS
from tensorops._core.batch.template cimport Template, make_template
from tensorops._core.lazy.array_types cimport is_tensor, new_handle
from tensorops._core.fusing.tracer cimport Tracer, is_exact
from tensorops._core.fusing.values cimport Bundle, is_stand_in, settle

import numpy as np

cnp.import_array()

cdef enum:
    MOST_TEMPLATES = 8  # of a recording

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
    """What calls must share to share a recording, or None. Each distinct array is appended."""
    cdef list key = []
    cdef cnp.ndarray array
    cdef Py_ssize_t first
    for argument in arguments:
        if type(argument) is cnp.ndarray:
            array = <cnp.ndarray>argument
            if not is_usual(array.descr):
                return None
        elif is_tensor(argument):
            if is_stand_in(argument) or (<Handle>argument).scalar:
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
    if type(form) is dict:
        return {key: filled_in(item, outputs) for key, item in form.items()}
    if type(form) is tuple or type(form) is list:
        return type(form)([filled_in(item, outputs) for item in form])
    return next(outputs) if form is ... else form


cdef object form_of(object result, list stand_ins, Recording recording):
    """The result with an Ellipsis for each stand-in, which is appended to `stand_ins`.

    The recording is spoilt if another call's result might differ in any other way.
    """
    items = (<Bundle>result).items if type(result) is Bundle else result
    if type(result) is Bundle and type(items) is dict:
        return {key: form_of(item, stand_ins, recording) for key, item in items.items()}
    if type(result) is Bundle or type(result) is tuple:
        return type(items)([form_of(item, stand_ins, recording) for item in items])
    if is_stand_in(result) and (<Handle>result).number:
        stand_ins.append(result)
        return ...
    if not isinstance(result, IMMUTABLE_TYPES):
        recording.spoil()
    return result


@cython.final
cdef class SharedCall:
    """What the calls of one signature have in common."""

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

    cdef bint borrows(self, list arrays) except -1:
        for constant in self.recording.borrowed:
            for array in arrays:
                if may_alias(array, constant):
                    return True
        return False

    cdef object result(self, tuple arguments, list outputs):
        cdef Py_ssize_t i, position
        cdef bint as_tensor, is_scalar
        for i in range(len(outputs)):
            position, as_tensor, is_scalar = <tuple>self.outputs[i]
            if position >= 0:
                outputs[i] = arguments[position]
            elif as_tensor:
                outputs[i] = new_handle(outputs[i], None, TENSOROPS)
                (<Handle>outputs[i]).scalar = is_scalar
            elif is_scalar:
                outputs[i] = outputs[i][()]
        return outputs[0] if self.form is ... else filled_in(self.form, iter(outputs))


cpdef tuple record_item(Wrapper fused, tuple arguments, tuple names):
    """Make the call. Return its result, and a SharedCall if it did nothing but array maths."""
    if fused._exact and not is_exact():
        return exactly(record_item, (fused, arguments, names), {})
    cdef Py_ssize_t positional = len(arguments) - len(names)
    named = dict(zip(names, arguments[positional:]))
    cdef Tracer tracer = open_tracer(fused._watcher(arguments, named) if fused._strict else None)
    cdef dict lifted = {
        id(value): tracer.lift(value)
        for value in arguments if type(value) is cnp.ndarray or is_tensor(value)
    }
    cdef list entered = [lifted.get(id(value), value) for value in arguments], stand_ins = []
    cdef SharedCall shared_call = SharedCall()
    cdef Recording recording = Recording(len(lifted))
    cdef Handle output
    start_recording(tracer, recording, list(lifted.values()))
    named = dict(zip(names, entered[positional:]))
    result = run_call(tracer, fused._body, tuple(entered[:positional]), named, False)
    shared_call.form = form_of(result, stand_ins, recording)
    shared_call.recording, shared_call.templates, tracer.trace.recording = recording, [], None
    recording.close([output.number - 1 for output in stand_ins])
    positions = {id(value): position for position, value in enumerate(entered)}
    shared_call.outputs = [
        (positions.get(id(output), -1), is_tensor(output), output.scalar) for output in stand_ins
    ]
    return settle(result), None if recording.spoilt else shared_call
