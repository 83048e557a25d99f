"""Play a recording on stand-ins."""

cimport numpy as cnp

from tensorops._core.deriving cimport derive
from tensorops._core.handle cimport open_trace
from tensorops._core.perform cimport perform
from tensorops._core.tensors cimport tensor_of

cnp.import_array()


cdef class Player:
    cdef list play(self, Recording recording, list arguments):
        """Return the outputs."""
        cdef list values = [
            tensor_of(value, self.trace) if type(value) is cnp.ndarray else value
            for value in recording.values
        ]
        for number, argument in zip(recording.inputs, arguments):
            values[number] = argument
        for action, sources, options, wanted, target, result, dying in recording.steps:
            if type(action) is Viewer:
                values[result] = self.view(values[sources[0]], action)
            else:
                values[result] = self.apply(
                    action, [values[number] for number in sources], options, wanted,
                    None if target < 0 else values[target],
                )
            for number in dying:
                values[number] = None
        return [values[number] for number in recording.outputs]

    cdef object view(self, Handle source, Viewer viewer):
        return derive(source, viewer)

    cdef object apply(self, Op op, list operands, tuple options, int wanted, object out):
        return perform(op, operands, options, wanted, out)


def play(Recording recording not None, *arguments):
    """As the body of a fused function."""
    cdef Player player = Player()
    for argument in arguments:
        if isinstance(argument, Handle):
            player.trace = player.trace or open_trace(<Handle>argument)
    return player.play(recording, list(arguments))
