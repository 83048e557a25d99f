"""Jobs of a batch's items that wait, so that many small ones can run side by side."""

cimport cython
from cpython.mem cimport PyMem_Free

from run.plan cimport Plan
from tensorops._core.execute cimport Sequence, run_side_by_side
from tensorops._core.job cimport Job
from tensorops._core.overlap cimport Span, span_of
from tensorops._core.system cimport allocated

cdef enum:
    COST_TO_SPLIT = 100_000  # nanoseconds, from which an item has the threads to itself
    MOST_JOBS = 4  # of such an item that may wait, each with its temporaries


@cython.final
cdef class Backlog(Runner):
    def __cinit__(self):
        self.sequences, self.item = [], []

    cdef void start_item(self, bint writes) noexcept:
        """This forgets the jobs of an item that did not end."""
        self.item, self.item_cost, self.item_writes = [], 0, writes
        self.writes |= writes

    cdef int run(self, Job job) except -1:
        self.item.append(job)
        self.item_cost += job.plan.cost
        is_bulky = self.item_cost >= COST_TO_SPLIT and len(self.item) > self.item_writes * MOST_JOBS
        return self.settle() if is_bulky else 0

    cdef int end_item(self) except -1:
        cdef list jobs = self.item
        cdef double cost = self.item_cost
        self.item, self.item_cost, self.item_writes = [], 0, False
        if cost >= COST_TO_SPLIT:
            self.run_waiting()
            for job in jobs:
                Runner.run(self, job)
        elif jobs:
            self.sequences.append(jobs)
            self.cost += cost
        return 0

    cdef int settle(self) except -1:
        """Return whether there was anything to do."""
        if self.item_writes:
            raise RuntimeError("an item that writes must be able to start again until it is planned")
        cdef bint had_work = self.item or self.sequences
        self.end_item()
        self.run_waiting()
        return had_work

    cdef int run_waiting(self) except -1:
        cdef list sequences = self.sequences
        if not sequences:
            return 0
        self.sequences, self.cost = [], 0
        cdef list jobs = [job for sequence in sequences for job in sequence]
        if self.writes and interfere(sequences):
            for job in jobs:
                Runner.run(self, job)
            return 0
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
            run_side_by_side(table, len(sequences))
        finally:
            PyMem_Free(table)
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
