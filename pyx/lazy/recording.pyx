"""The ops and views of a call, with numbers in place of its arrays, to be played on others.

Batches, Dask's tasks and graphs all use it. Playing makes the very calls that the body made, so
aliasing, broadcasting, memory order and errors come out as if the body had run again.
"""

cimport cython

from tensorops._core.graph.meaning cimport TENSOROPS

import collections

# An op or a viewer; the numbers of its operands; its options, dtype and meaning; the numbers of its
# destination or -1, of its result, and of the values that die with it.
Step = collections.namedtuple(
    "Step", "action sources options wanted meaning target result dying", module=__name__
)


@cython.final
cdef class Recording:
    """Whatever would spoil it raises the refusal, if there is one. A sketch computes nothing."""

    def __init__(self, int arguments=0, refusal=None, bint is_sketch=False):
        self.values, self.arguments, self.refusal = [None] * arguments, arguments, refusal
        self.steps, self.inputs, self.outputs = [], list(range(arguments)), []
        self.borrowed, self.is_sketch = [], is_sketch

    def __reduce__(self):
        return Recording, (self.arguments,), (self.values, self.steps, self.inputs, self.outputs)

    def __setstate__(self, state):
        self.values, self.steps, self.inputs, self.outputs = state

    cpdef int add_value(self, object constant=None) except -1:
        """Return its number. Nothing else may change a constant."""
        self.values.append(constant)
        return len(self.values) - 1

    cpdef int add_step(
        self, object action, list sources, tuple options, int wanted, int target,
        int meaning=TENSOROPS,
    ) except -1:
        """Return the result's number."""
        cdef int result = self.add_value() if target < 0 else target
        self.steps.append(Step(action, sources, options, wanted, meaning, target, result, []))
        return result

    def make_input(self, int number):
        """Have a constant given to each playing, after the earlier inputs, and return it."""
        constant, self.values[number] = self.values[number], None
        self.inputs.append(number)
        return constant

    def derived_from_arguments(self):
        """The numbers of the results that depend on an argument."""
        found = set(range(self.arguments))
        for step in self.steps:
            if not found.isdisjoint(step.sources):
                found.add(step.result)
        return found - set(range(self.arguments))

    def close(self, list outputs not None):
        """Name the values to return. Others go after their last use, or they would be stored."""
        self.outputs, seen = outputs, set(outputs)
        for step in reversed(self.steps):
            step.dying.extend({step.result, *step.sources} - seen)
            seen.update(step.dying)

    cdef int spoil(self) except -1:
        """The body has an effect of its own, or has learnt what may differ for other arrays."""
        if self.refusal is not None:
            raise self.refusal
        self.spoilt = True
        return 0
