"""Play a recording on other arrays."""

cimport numpy as cnp

from tensorops._core.lazy.numpy_equivalents cimport in_numpy
from tensorops._core.lazy.viewers cimport derive
from tensorops._core.base.errstate cimport only_numpy_will_do
from tensorops._core.graph.meaning cimport NUMPY, TENSOROPS, LeftToNumPy
from tensorops._core.lazy.deferral cimport perform_in
from tensorops._core.lazy.array_types cimport new_handle
from tensorops._core.lazy.trace cimport default_smallest, new_trace

cnp.import_array()


cdef class Player:
    """It defers each step in its trace, if it has one."""

    cdef list play(self, Recording recording, list arguments):
        """Return the outputs."""
        cdef list values = [
            new_handle(value, self.trace, TENSOROPS)
            if type(value) is cnp.ndarray and self.trace is not None else value
            for value in recording.values
        ]
        for number, argument in zip(recording.inputs, arguments):
            values[number] = argument
        for step in recording.steps:
            operands = [values[number] for number in step.sources]
            if type(step.action) is Viewer:
                values[step.result] = self.view(operands[0], step.action)
            else:
                out = None if step.target < 0 else values[step.target]
                values[step.result] = self.apply(step, operands, out)
            for number in step.dying:
                values[number] = None
        return [values[number] for number in recording.outputs]

    cdef object view(self, Handle source, Viewer viewer):
        return derive(source, viewer)

    cdef object apply(self, object step, list operands, object out):
        return perform_in(
            self.trace, step.meaning, step.action, operands, step.options, step.wanted, out
        )


cdef class PlainPlayer(Player):
    """For elementwise recordings. NumPy does each step of NumPy code."""

    cdef object apply(self, object step, list operands, object out):
        if step.meaning != TENSOROPS:
            return in_numpy(step.action, operands, step.options, step.wanted)
        for operand in operands:
            check_plain(operand)
        return Player.apply(self, step, operands, out)


cdef int check_plain(object operand) except -1:
    if isinstance(operand, cnp.ndarray) and type(operand) is not cnp.ndarray:
        raise TypeError(f"a {type(operand).__name__} would lose its meaning in a tensorops op")
    return 0


def play(Recording recording not None, *arguments):
    """The outputs for these arrays, in as few passes as possible."""
    if any([type(array) is not cnp.ndarray for array in arguments]) or (
        only_numpy_will_do() and any([step.meaning != TENSOROPS for step in recording.steps])
    ):
        return PlainPlayer().play(recording, list(arguments))
    cdef Player player = Player()
    cdef Handle output
    player.trace = new_trace(default_smallest(), NUMPY)
    try:
        outputs = player.play(
            recording, [new_handle(array, player.trace, TENSOROPS) for array in arguments]
        )
    except LeftToNumPy:
        return PlainPlayer().play(recording, list(arguments))
    player.trace.flush()
    return [output.stored() if output.rank() else output.stored()[()] for output in outputs]
