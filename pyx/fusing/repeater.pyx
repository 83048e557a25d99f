"""Loops whose rounds all do the same: one round's jobs are kept, and run again for the others.

The rewriter offers a loop whose counter nothing reads, and whose body leaves no new value in a
local for the next round. One round is then a trial, in which every op becomes part of a job. If it
reads no value and has no effect but the jobs' writes, the next round would make the same jobs. But
a thread or a signal handler may change a setting, so there is a new trial every few milliseconds.
The last round runs as usual, so that it leaves the locals right.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals

from tensorops._core.run.plan cimport held_bytes
from tensorops._core.base.counters cimport REPEATED_ROUND, count
from tensorops._core.run.blocks cimport scratch_size
from tensorops._core.run.execute cimport run_plan
from tensorops._core.fusing.frames cimport hold_arrays
from tensorops._core.plan.job cimport AT_ONCE, Job
from tensorops._core.threads.team cimport end_reserve, reserve_scratch
from tensorops._core.lazy.trace cimport Trace, has_work
from tensorops._core.fusing.tracer cimport MOST_CREDIT

cdef enum:
    USUAL_ROUNDS = 2  # which show whether the rounds fuse with each other
    FEWEST_ROUNDS = 8  # left, since on small arrays a trial takes as long as a few rounds
    MOST_JOBS = 512
    MOST_WRITTEN = 8 << 20  # bytes; with more, a round's jobs take far longer than making them
    # Between two trials: at least so many rounds, and about so many nanoseconds.
    SHORTEST_STRETCH = 16
    STRETCH_COST = 4_000_000
    COST_OF_A_JOB = 200


cdef Repeater new_repeater(Tracer tracer, Site site, object iterator, tuple updated):
    """None unless the loop is worth a trial."""
    if site.refusals or not is_long(iterator):
        return None
    cdef Repeater repeater = Repeater.__new__(Repeater)
    repeater.tracer, repeater.site, repeater.iterator = tracer, site, iterator
    repeater.updated, repeater.waits = updated, 0 if site.repeats else USUAL_ROUNDS
    return repeater


cdef inline bint is_long(object iterator) except -1:
    return iterator.__length_hint__() >= FEWEST_ROUNDS


@cython.final
@cython.no_gc_clear  # its loop settles it as that ends
cdef class Repeater(Runner):
    cdef bint before_round(self) except -1:
        """Return whether to be told of the next one too."""
        cdef Trace trace = self.tracer.trace
        if self.waits > 0:
            self.waits, self.evaluations = self.waits - 1, trace.evaluations
            return True
        if self.waits == 0:
            self.waits = -1
            return start_trial(self, trace)
        if self.jobs is not None:
            trace.flush()
        cdef list jobs = self.jobs
        self.sync()
        if not jobs:
            return False
        self.site.refusals, self.site.repeats = 0, self.site.repeats + 1
        repeat(jobs, self.iterator, trace)
        self.tracer.gain += MOST_CREDIT
        return start_trial(self, trace)

    cdef int run(self, Job job) except -1:
        if self.jobs is not None:
            self.jobs.append(job)
            self.written += held_bytes(&job.plan)
            self.written += sum([array.nbytes for array in job.arrays[job.plan.inputs:]])
            if len(self.jobs) > MOST_JOBS or self.written > MOST_WRITTEN:
                self.sync()
        return Runner.run(self, job)

    cdef int sync(self) except -1:
        """End the trial, if it is on."""
        cdef Trace trace = self.tracer.trace
        if self.jobs is not None:
            self.jobs, self.site.refusals = None, 1
            trace.in_trial, trace.runner = False, AT_ONCE
            trace.smallest, self.tracer.large = self.smallest, self.large
        return 0


cdef bint start_trial(Repeater repeater, Trace trace) except -1:
    cdef Tracer tracer = repeater.tracer
    if trace.runner is not AT_ONCE or trace.recording is not None or not is_long(repeater.iterator):
        return False
    if not repeater.site.repeats and has_work(trace) and trace.evaluations == repeater.evaluations:
        return False
    if not hold_arrays(repeater.updated):
        return False
    trace.flush()
    repeater.jobs, repeater.smallest, repeater.large = [], trace.smallest, tracer.large
    trace.in_trial, trace.runner, trace.smallest, tracer.large = True, repeater, 0, 0
    return True


cdef int repeat(list jobs, object iterator, Trace trace) except -1:
    """For a stretch of rounds."""
    cdef Job job
    cdef double cost = sum([job.plan.cost + COST_OF_A_JOB for job in jobs])
    cdef Py_ssize_t most = SHORTEST_STRETCH + <Py_ssize_t>(STRETCH_COST / cost)
    cdef void* outer = reserve_scratch(max([scratch_size(&job.plan) for job in jobs]))
    try:
        if trace.watcher is not None:
            trace.watcher.compute()
        for _ in range(min(iterator.__length_hint__() - 1, most)):
            PyErr_CheckSignals()  # only between rounds, so that none is ever half done
            next(iterator)
            count(REPEATED_ROUND)
            for job in jobs:
                job.plan.decided, job.plan.must_end = False, True
                run_plan(&job.plan)
    finally:
        end_reserve(outer)
    if trace.watcher is not None:
        trace.watcher.resume()
    return 0
