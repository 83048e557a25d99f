"""Play a recording on stand-ins."""

cimport numpy as cnp

from tensorops._core.deriving cimport Viewer, derive
from tensorops._core.handle cimport Handle, open_trace, tensor_of
from tensorops._core.ops cimport Op
from tensorops._core.perform cimport perform

cnp.import_array()


cdef list play_in(Trace trace, Recording recording, list arguments):
    """The outputs. A ValueError may also mean that these arguments need a recording of their own."""
    cdef list values = [
        tensor_of(value, trace) if type(value) is cnp.ndarray else value for value in recording.values
    ]
    cdef list sources, dying
    cdef tuple options
    cdef int wanted, target, result, ndim
    for number, argument in zip(recording.inputs, arguments):
        values[number] = argument
    for action, sources, options, wanted, target, result, ndim, dying in recording.steps:
        if type(action) is Viewer:
            values[result] = derive(values[sources[0]], <Viewer>action)
        else:
            values[result] = perform(
                <Op?>action, [values[number] for number in sources], options, wanted,
                None if target < 0 else values[target],
            )
        if ndim >= 0 and (<Handle?>values[result]).rank() != ndim:
            raise ValueError("a result's rank is not what it was in the recording")
        for number in dying:
            values[number] = None
    return [values[number] for number in recording.outputs]


def play(Recording recording not None, *arguments):
    """As the body of a fused function."""
    cdef Trace trace = None
    for argument in arguments:
        if isinstance(argument, Handle):
            trace = trace or open_trace(<Handle>argument)
    return play_in(trace, recording, list(arguments))
