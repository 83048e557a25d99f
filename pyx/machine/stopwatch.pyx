"""Which steps a run's time goes to, while a profile is being taken.

The interpreter reads the clock whenever it has control. Typed steps run without it, and so they
share the time of their stretch equally.
"""

cimport cython

from tensorops._core.base.system cimport now


cdef Stopwatch new_stopwatch():
    cdef Stopwatch stopwatch = Stopwatch()
    stopwatch.since, stopwatch.timed, stopwatch.waiting = now(), [], []
    return stopwatch


@cython.final
cdef class Stopwatch:
    cdef int add(self, Code code, Step* step, Spender spender, double time) except -1:
        if not step.times[<int>THE_MACHINE] and not step.times[<int>PYTHON] and time:
            self.timed.append((code, step - code.steps))
        step.times[<int>spender] += time
        return 0

    cdef double lap(self) noexcept:
        cdef double start = self.since
        self.since = now()
        return self.since - start

    cdef int charge(self, Code code, Step* step, Spender spender=THE_MACHINE) except -1:
        return self.add(code, step, spender, self.lap())

    cdef int charge_typed(self, Code code, Step* first, Step* end) except -1:
        """The stretch has ended before that step, which may be the last of a loop around it."""
        cdef double time = self.lap()
        if end.target != NULL and end.target <= end:
            first, end = end.target, end + 1
        elif not code.steps <= first < end:
            first, end = end, end + 1
        time /= end - first
        while first < end:
            self.add(code, first, THE_MACHINE, time)
            first += 1
        self.lap()
        return 0

    cdef int charge_deferred(self, Code code, Step* step) except -1:
        """It has joined the formula."""
        self.waiting.append((code, step - code.steps))
        return self.charge(code, step)

    cdef int charge_formula(self) except -1:
        cdef double time = self.lap()
        cdef Code code
        cdef Py_ssize_t index
        for code, index in self.waiting:
            self.add(code, code.steps + index, THE_MACHINE, time / len(self.waiting))
        self.waiting.clear()
        return 0

    cdef list read(self):
        """For each step: its program, its index, and the seconds of the machine and of Python."""
        cdef list found = []
        cdef Code code
        cdef Py_ssize_t index
        cdef double* times
        for code, index in self.timed:
            times = code.steps[index].times
            found.append((code.program, index, times[0] / 1e9, times[1] / 1e9))
            times[0] = times[1] = 0
        return found
