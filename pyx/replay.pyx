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
        lengths = [length for array in arguments for length in array.shape]
        self.lengths = [n if n in fixed else ~lengths.index(n) for n in lengths]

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
        cdef cnp.ndarray array
        cdef Py_ssize_t i, wanted
        cdef list lengths = [array.shape[i] for array in arrays for i in range(array.ndim)]
        for i in range(len(lengths)):
            wanted = self.lengths[i]
            if lengths[i] != (wanted if wanted >= 0 else lengths[~wanted] or -1):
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
        values[:len(arrays)] = arrays
        for program, sources, targets in self.steps:
            job = plan_job(program, [values[number] for number in <list>sources])
            for k, number in <list>targets:
                values[number] = job.arrays[k]
            jobs.append(job)
        return values
