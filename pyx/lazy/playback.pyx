"""Play a recording on other arrays."""

cimport numpy as cnp

from tensorops._core.lazy.viewers cimport derive
from tensorops._core.graph.meaning cimport TENSOROPS
from tensorops._core.lazy.deferral cimport perform_in
from tensorops._core.lazy.array_types cimport new_handle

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
