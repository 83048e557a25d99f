"""Play a recording on stand-ins."""

cimport numpy as cnp

from tensorops._core.deriving cimport derive
from tensorops._core.perform cimport perform
from tensorops._core.tensors cimport tensor_of
from tensorops._core.trace cimport default_smallest, new_trace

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
        return perform(op, operands, options, wanted, out, self.trace)


def play(Recording recording not None, *arguments):
    """The outputs for these ndarrays, in as few passes as possible."""
    cdef Player player = Player()
    cdef Handle tensor
    player.trace = new_trace(default_smallest())
    outputs = player.play(recording, [tensor_of(array, player.trace) for array in arguments])
    player.trace.flush()
    return [tensor.stored() if tensor.rank() else tensor.stored()[()] for tensor in outputs]
