from tensorops._core.plan.job cimport Runner
from tensorops._core.fusing.tracer cimport Site, Tracer


cdef class Repeater(Runner):
    cdef Tracer tracer
    cdef Site site
    cdef object iterator  # of a range
    cdef tuple updated  # the locals that a round updates by `+=` and the like, for the next to read
    cdef Py_ssize_t waits  # the rounds until the trial
    cdef Py_ssize_t evaluations  # of the trace, as the last round began
    # During the trial: its jobs, the bytes that they write, and the sizes that it has set to 0.
    cdef list jobs
    cdef double written
    cdef Py_ssize_t smallest, large

    cdef bint before_round(self) except -1


cdef Repeater new_repeater(Tracer tracer, Site site, object iterator, tuple updated)
