from tensorops._core.plan.job cimport Job
from tensorops._core.plan.program cimport Program

cdef class CapturedJob:
    cdef Program program
    cdef list slots  # of its operands: the inputs, the outputs and the reductions' results
    cdef Job job  # as it was last planned, or None

    cdef Job rebound(self, list arrays)
    cdef Job replanned(self, list arrays, tuple shape, bint may_share)

cdef CapturedJob capture(Job job, list slots)
