"""Jobs of a batch's items that wait, so that many small ones can run side by side."""

cimport cython
from cpython.mem cimport PyMem_Free

from tensorops._core.run.plan cimport Plan
from tensorops._core.run.execute cimport Sequence, run_plan, run_side_by_side
from tensorops._core.plan.job cimport Job
from tensorops._core.plan.overlap cimport Span, span_of
from tensorops._core.base.system cimport allocated

cdef enum:  # in nanoseconds
    LARGE_COST = 100_000
    FULL_COST = 1_000_000


@cython.final
cdef class Backlog:
    def __cinit__(self):
        self.sequences, self.large = [], []

    cdef int add(self, list jobs, bint writes) except -1:
        cdef double cost = 0
        cdef Job job
        for job in jobs:
            cost += job.plan.cost
        if cost >= LARGE_COST:
            self.large = jobs
        else:
            self.sequences.append(jobs)
        self.cost, self.writes = self.cost + cost, self.writes or writes
        return 0

    cdef bint is_full(self) noexcept:
        return self.cost >= FULL_COST or len(self.large) > 0

    cdef int run(self, object meanwhile) except -1:
        """If workers run the small items, and these only read, the caller does something else."""
        cdef list jobs = [job for sequence in self.sequences for job in sequence]
        if not jobs or self.writes and interfere(self.sequences):
            run_in_order(jobs)
        else:
            run_sequences(self.sequences, jobs, None if self.writes or self.large else meanwhile)
        return run_in_order(self.large)


cdef int run_sequences(list sequences, list jobs, object meanwhile) except -1:
    cdef Sequence* table = <Sequence*>allocated(
        len(sequences) * sizeof(Sequence) + len(jobs) * sizeof(Plan*)
    )
    cdef Plan** plans = <Plan**>(table + len(sequences))
    cdef Py_ssize_t i
    try:
        for i in range(len(jobs)):
            plans[i] = &(<Job>jobs[i]).plan
        for i in range(len(sequences)):
            table[i] = Sequence(plans, plans + len(sequences[i]))
            plans = table[i].end
        return run_side_by_side(table, len(sequences), meanwhile)
    finally:
        PyMem_Free(table)


cdef int run_in_order(list jobs) except -1:
    for job in jobs:
        run_plan(&(<Job>job).plan)
    return 0


cdef bint interfere(list sequences) except -1:
    """Whether one item may write what another uses."""
    cdef Job job
    cdef Span span
    cdef list spans = []
    for index, sequence in enumerate(sequences):
        for job in sequence:
            for k, array in enumerate(job.arrays):
                span = span_of(array)
                spans.append((span.low, span.high, index, k >= job.plan.inputs))
    # Within a run of spans that meet, any write and any two items count as interference.
    end, users, written = 0, set(), False
    for low, high, index, is_written in sorted(spans):
        if low >= end:
            users, written = set(), False
        users.add(index)
        end, written = max(end, high), written or is_written
        if written and len(users) > 1:
            return True
    return False
