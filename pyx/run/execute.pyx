"""Run plans: a large one split over the threads, or many small ones side by side."""

from tensorops._core.run.plan cimport held_bytes
from tensorops._core.base.counters cimport STREAMED_JOB, count
from tensorops._core.run.blocks cimport merge_segments, run_task, scratch_size, store_held
from tensorops._core.threads.pacer cimport MOVE_COST
from tensorops._core.threads.team cimport Worker, raise_any, run_tasks

import sys


cdef void block_task(Worker* worker, Py_ssize_t index) noexcept nogil:
    run_task(<Plan*>worker.context, worker, index)


cdef void held_task(Worker* worker, Py_ssize_t index) noexcept nogil:
    store_held(<Plan*>worker.context, worker, index)


cdef void merge_task(Worker* worker, Py_ssize_t index) noexcept nogil:
    merge_segments(<Plan*>worker.context, worker, index)


cdef void sequence_task(Worker* worker, Py_ssize_t index) noexcept nogil:
    cdef Sequence* sequence = <Sequence*>worker.context + index
    cdef Plan* plan
    cdef Py_ssize_t i
    for plan in sequence.first[:sequence.end - sequence.first]:
        for i in range(plan.tasks):
            run_task(plan, worker, i)
        for i in range(plan.tasks if plan.held != NULL else 0):
            store_held(plan, worker, i)
        for i in range(plan.tiles if plan.segments > 1 else 0):
            merge_segments(plan, worker, i)


cdef int run_calling_out(Plan* plan) except -1:
    """SciPy's error state was its default when the call was recorded, as it is on the workers."""
    cdef list errors = []
    special = sys.modules.get("scipy.special")
    state = getattr(special, "geterr", dict)()
    changed = {event: how for event, how in state.items() if event != "memory" and how != "ignore"}
    try:
        if changed:
            special.seterr(**dict.fromkeys(changed, "ignore"))
        run_tasks(
            block_task, plan, plan.tasks, scratch_size(plan), plan.cost, plan.must_end, None, errors
        )
        raise_any()
    finally:
        if changed:
            special.seterr(**changed)
    if errors:
        raise errors.pop(0)
    return 0


cdef int run_plan(Plan* plan) except -1:
    cdef size_t scratch = scratch_size(plan)
    if plan.streams:
        count(STREAMED_JOB)
    if plan.calls_out:
        run_calling_out(plan)
    elif plan.tasks:
        run_tasks(block_task, plan, plan.tasks, scratch, plan.cost, plan.must_end)
    if plan.held != NULL:
        run_tasks(held_task, plan, plan.tasks, scratch, MOVE_COST * held_bytes(plan), True)
    if plan.segments > 1:
        run_tasks(merge_task, plan, plan.tiles, scratch, 0, True)
    return 0


cdef int run_side_by_side(Sequence* sequences, Py_ssize_t length, object meanwhile) except -1:
    """Run each sequence on one thread. None may write what another uses."""
    cdef size_t scratch = 0
    cdef double cost = 0
    cdef bint must_end = False
    cdef Sequence sequence
    cdef Plan* plan
    for sequence in sequences[:length]:
        for plan in sequence.first[:sequence.end - sequence.first]:
            scratch, cost = max(scratch, scratch_size(plan)), cost + plan.cost
            must_end |= plan.must_end
    return run_tasks(sequence_task, sequences, length, scratch, cost, must_end, meanwhile)
