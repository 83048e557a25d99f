"""Run the jobs of one recorded call on other arrays, without running its body again."""

cimport cython
cimport numpy as cnp

from tensorops._core.handle cimport Handle
from tensorops._core.job cimport Job, plan_job
from tensorops._core.overlap cimport Span, check_destination, span_of, spans_meet

import numpy as np

cnp.import_array()

cdef tuple ARRAY_TYPES = (np.ndarray, np.memmap)
cdef tuple VALUE_TYPES = (int, float, str, type(None), np.number, np.bool_)


def signature(tuple arguments not None):
    """What calls must share to share a recording (None if there is no telling), and the arrays."""
    cdef list key = [], arrays = []
    cdef cnp.ndarray array
    cdef Py_ssize_t first
    for argument in arguments:
        if isinstance(argument, VALUE_TYPES):
            # The bytes tell 0.0 from -0.0, and make a NaN equal itself.
            inexact = isinstance(argument, (float, np.inexact))
            key.append((type(argument), np.array(argument).tobytes() if inexact else argument))
            continue
        if isinstance(argument, Handle):
            if (<Handle>argument).open_trace() is not None or (<Handle>argument).scalar:
                return None, arrays
            array = (<Handle>argument).array
        elif type(argument) in ARRAY_TYPES:
            array = <cnp.ndarray>argument
        else:
            return None, arrays
        first = 0
        while arguments[first] is not argument:
            first += 1
        key.append((type(argument), array.descr, array.ndim, first))
        arrays.append(array)
    return tuple(key), arrays


@cython.final
cdef class Recording:
    """Jobs over numbered values: the arguments first, then constants and results."""

    cdef list values  # the constants, and None for the others
    cdef list steps  # a program, and the numbers of its given and of its new arrays
    cdef list shapes  # of the arguments
    cdef dict fixed_lengths
    cdef dict numbers  # by the id of an argument or a result of the recorded call
    cdef readonly list written  # the numbers of the arguments that change

    def __init__(self, list arguments, list log):
        numbers = {id(array): number for number, array in reversed(list(enumerate(arguments)))}
        self.values, self.steps, self.written = [None] * len(arguments), [], []
        self.shapes = [array.shape for array in arguments]
        self.fixed_lengths = {0: 0, 1: 1}
        for job, given in log:
            sources, targets = [], []
            for k, array in enumerate(given):
                known = job.arrays[k] if array is None else array
                if id(known) not in numbers:
                    numbers[id(known)] = len(self.values)
                    self.values.append(array)
                    if array is not None:
                        self.fixed_lengths.update(zip(array.shape, array.shape))
                number = numbers[id(known)]
                sources.append(number)
                if array is None:
                    targets.append((k, number))
                elif k >= (<Job>job).program.inputs and number < len(arguments):
                    self.written.append(number)
            self.steps.append((job.program, sources, targets))
        self.numbers = {key: number for key, number in numbers.items() if self.values[number] is None}

    def number_of(self, array):
        """Which value an argument or a result of the recorded call is; else KeyError."""
        return self.numbers[id(array)]

    cdef bint suits(self, list arrays) except -1:
        """Lengths that were equal must still be, for every broadcast to come out as it did."""
        cdef dict lengths = self.fixed_lengths.copy()
        cdef cnp.ndarray array
        cdef Py_ssize_t i, axis
        for i, array in enumerate(arrays):
            for axis, before in enumerate(<tuple>self.shapes[i]):
                after = array.shape[axis]
                if lengths.setdefault(before, after) != after or after == 0 != before:
                    return False
        for i in self.written:
            check_destination(arrays[i])
            for array in arrays:
                if array is not arrays[i] and spans_meet(span_of(array), span_of(arrays[i])):
                    return False
        return True

    def plan(self, list arrays not None):
        """The jobs, their cost and all the values; ValueError if the recording does not suit."""
        if not self.suits(arrays):
            raise ValueError("the recording does not suit these arrays")
        cdef list values = self.values.copy(), jobs = []
        cdef double cost = 0
        cdef Job job
        values[:len(arrays)] = arrays
        for program, sources, targets in self.steps:
            job = plan_job(program, [values[number] for number in <list>sources])
            for k, number in <list>targets:
                values[number] = job.arrays[k]
            jobs.append(job)
            cost += job.plan.cost
        return jobs, cost, values


def interfere(list uses not None):
    """Whether, among (item, array, is_written), one item may write what another uses."""
    cdef Span span
    cdef list spans = []
    for item, array, is_written in uses:
        span = span_of(<cnp.ndarray?>array)
        spans.append((span.low, span.high, item, is_written))
    spans.sort()
    # Within a run of spans that meet, any write and any two items count as interference.
    end, items, written = 0, set(), False
    for low, high, item, is_written in spans:
        if low >= end:
            items, written = set(), False
        items.add(item)
        end, written = max(end, high), written or is_written
        if written and len(items) > 1:
            return True
    return False
