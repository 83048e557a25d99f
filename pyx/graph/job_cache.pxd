from tensorops._core.plan.capture cimport CapturedJob
from tensorops._core.plan.job cimport Job

cdef class CacheEntry:
    cdef bytes key
    # None until the pass has been planned. Its slots are the walk's nodes, and then the targets.
    cdef CapturedJob captured
    cdef list constants  # the place of each in the walk

    cdef Job job_for(self, list order, list targets)
    cdef int keep(self, Job job, list order) except -1

cdef CacheEntry take_entry(list order, list values, list reductions, list targets, tuple shape)
