"""A job that is kept to be run again, on other arrays.

Its arrays are named by *slots*: places in a list that each use fills anew. Whoever keeps a captured
job also keeps its *guards*, which say for what arrays it holds. For graph/job_cache.pyx and
machine/formulas.pyx those are a key, and for batch/template.pyx patterns of shapes.
"""

cimport cython

from tensorops._core.plan.job cimport is_flat, plan_job, shortened


@cython.final
@cython.no_gc
cdef class CapturedJob:
    cdef Job rebound(self, list arrays):
        """The very job, for arrays with the layouts and overlaps that it was planned for."""
        self.job.bind([arrays[slot] for slot in self.slots])
        return self.job

    cdef Job replanned(self, list arrays, tuple shape, bint may_share):
        """A job of its own, for any layouts that do not overlap.

        Planning costs as much as a small job's work. So one that only goes along one axis may share
        the plan of the longest so far, if it writes to no array that exists already.
        """
        cdef list operands = [arrays[slot] for slot in self.slots]
        cdef Job job = None if self.job is None else shortened(self.job, operands)
        if job is None:
            job = plan_job(self.program, operands, shape)
            if may_share and is_flat(job):
                self.job = job
        return job


cdef CapturedJob capture(Job job, list slots):
    """It does not keep the job itself, which holds its arrays."""
    cdef CapturedJob captured = CapturedJob.__new__(CapturedJob)
    captured.program, captured.slots = job.program, slots
    return captured
