"""Run plans: a large one split over the threads, or many small ones side by side."""

from tensorops._core.blocks cimport merge_segments, run_task, scratch_size
from tensorops._core.team cimport Worker, run_tasks


cdef void block_task(Worker* worker, Py_ssize_t index) noexcept nogil:
    run_task(<Plan*>worker.context, worker, index)


cdef void merge_task(Worker* worker, Py_ssize_t index) noexcept nogil:
    merge_segments(<Plan*>worker.context, worker, index)


cdef void sequence_task(Worker* worker, Py_ssize_t index) noexcept nogil:
    cdef Sequence* sequence = <Sequence*>worker.context + index
    cdef Plan* plan
    cdef Py_ssize_t i
    for plan in sequence.first[:sequence.end - sequence.first]:
        for i in range(plan.tasks):
            run_task(plan, worker, i)
        for i in range(plan.tiles if plan.segments > 1 else 0):
            merge_segments(plan, worker, i)


cdef int run_plan(Plan* plan) except -1:
    if plan.tasks:
        run_tasks(block_task, plan, plan.tasks, scratch_size(plan), plan.cost)
    if plan.segments > 1:
        run_tasks(merge_task, plan, plan.tiles, scratch_size(plan), 0)
    return 0


cdef int run_side_by_side(Sequence* sequences, Py_ssize_t count, object meanwhile) except -1:
    """Run each sequence on one thread. None may write what another uses."""
    cdef size_t scratch = 0
    cdef double cost = 0
    cdef Sequence sequence
    cdef Plan* plan
    for sequence in sequences[:count]:
        for plan in sequence.first[:sequence.end - sequence.first]:
            scratch, cost = max(scratch, scratch_size(plan)), cost + plan.cost
    return run_tasks(sequence_task, sequences, count, scratch, cost, meanwhile)
