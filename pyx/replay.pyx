"""Run the jobs of one recorded call on other arrays, without running its body again."""

cimport cython

from tensorops._core.job cimport Job, plan_job
from tensorops._core.overlap cimport check_destination, span_of, spans_meet
from tensorops._core.trace cimport Trace

cnp.import_array()


@cython.final
cdef class Recording:
    """Jobs over numbered values: the arguments first, then constants and results."""

    def __init__(self, list arguments not None, Trace trace not None):
        numbers = {id(array): number for number, array in reversed(list(enumerate(arguments)))}
        self.values, self.steps, self.written = [None] * len(arguments), [], []
        self.captured, fixed = trace.captured, {0, 1}
        for job, given in trace.log:
            sources, targets = [], []
            for k, array in enumerate(given):
                key = id(job.arrays[k] if array is None else array)
                if key not in numbers:
                    numbers[key] = len(self.values)
                    self.values.append(array)
                    fixed.update(() if array is None else array.shape)
                sources.append(numbers[key])
                if array is None:
                    targets.append((k, numbers[key]))
                elif k >= job.program.inputs and numbers[key] < len(arguments):
                    self.written.append(numbers[key])
            self.steps.append((job.program, sources, targets))
        self.numbers = {key: n for key, n in numbers.items() if self.values[n] is None}
        axes = {(k, i): n for k, array in enumerate(arguments) for i, n in enumerate(array.shape)}
        models = {n: axis for axis, n in axes.items()}
        self.fixed_axes = [(axis, n) for axis, n in axes.items() if n in fixed]
        self.free_axes = [(axis, models[n]) for axis, n in axes.items() if n not in fixed]

    def number_of(self, array):
        """Which value an argument or a result of the recorded call is; else KeyError."""
        return self.numbers[id(array)]

    cpdef bint overwrites_constants(self, list arrays) except -1:
        """Whether a call on these arguments would outdate what the recording has captured."""
        for i in self.written:
            for constant in self.captured:
                if spans_meet(span_of(constant), span_of(arrays[i])):
                    return True
        return False

    cdef bint suits(self, list arrays) except -1:
        """Lengths that were equal must still be, for every broadcast to come out as it did."""
        cdef Py_ssize_t i, length
        for axis, wanted in self.fixed_axes:
            if length_of(arrays, axis) != <Py_ssize_t>wanted:
                return False
        for axis, model in self.free_axes:
            length = length_of(arrays, axis)
            if length == 0 or length != length_of(arrays, model):
                return False
        for i in self.written:
            check_destination(arrays[i])
            for array in arrays:
                if array is not arrays[i] and spans_meet(span_of(array), span_of(arrays[i])):
                    return False
        return not self.overwrites_constants(arrays)

    cdef list plan(self, list arrays, list jobs):
        """Add the jobs to the list, and return all the values."""
        cdef list values = self.values.copy()
        cdef Job job
        cdef Py_ssize_t i
        for i in range(len(arrays)):
            values[i] = arrays[i]
        for program, sources, targets in self.steps:
            job = plan_job(program, [values[number] for number in <list>sources])
            for k, number in <list>targets:
                values[number] = job.arrays[k]
            jobs.append(job)
        return values


cdef inline Py_ssize_t length_of(list arrays, tuple axis) except -1:
    return (<cnp.ndarray>arrays[axis[0]]).shape[<int>axis[1]]
