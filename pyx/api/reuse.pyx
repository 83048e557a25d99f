"""What one call of a body tells of the others in a batch, so that it need not run for them."""

cimport cython
cimport numpy as cnp

from tensorops._core.dtypes cimport UNSUPPORTED, code_or_unsupported
from tensorops._core.handle cimport Handle, open_trace
from tensorops._core.template cimport Template, make_template
from tensorops._core.tensors cimport tensor_of
from tensorops._core.trees cimport Mapper, children, empty_twin, filled, is_container, rebuilt

import numpy as np

cnp.import_array()

cdef enum:
    MOST_TEMPLATES = 8  # of a recording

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


cdef tuple record(Invocation call, tuple arguments, tuple names):
    """Run the body. Return its result, a Reusable or None, and whether it may have written."""
    cdef tuple entered = call.enter_all(arguments)
    cdef Py_ssize_t positional = len(arguments) - len(names)
    cdef list positions = []  # of the argument that has each number
    for position, value in enumerate(entered):
        if isinstance(value, Handle) and not (<Handle>value).number:
            positions.append(position)
            (<Handle>value).number = len(positions)
    cdef Recording recording = Recording(len(positions))
    call.trace.tape = recording
    result = call.run(entered[:positional], dict(zip(names, entered[positional:])))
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
    return (
        call.leave(result, 0), reusable if form.is_reusable else None,
        recording.writes or recording.spoilt,
    )
