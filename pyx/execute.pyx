"""Run jobs: a large one split over the threads, or many small ones side by side."""

from cpython.mem cimport PyMem_Free

from tensorops._core.blocks cimport merge_segments, run_task, scratch_size
from tensorops._core.plan cimport Plan
from tensorops._core.memory cimport allocated
from tensorops._core.team cimport Worker, run_tasks

import warnings

cdef struct Chain:  # plans that must run in order
    Plan** first
    Plan** end


cdef int warn_of_division_by_zero() except -1:
    warnings.warn("integer divide by zero gave 0", RuntimeWarning)
    return 0


cdef void block_task(Worker* worker, Py_ssize_t index) noexcept nogil:
    run_task(<Plan*>worker.context, worker, index)


cdef void merge_task(Worker* worker, Py_ssize_t index) noexcept nogil:
    merge_segments(<Plan*>worker.context, worker, index)


cdef void chain_task(Worker* worker, Py_ssize_t index) noexcept nogil:
    cdef Chain* chain = <Chain*>worker.context + index
    cdef Plan* plan
    cdef Py_ssize_t i
    for plan in chain.first[:chain.end - chain.first]:
        for i in range(plan.tasks):
            run_task(plan, worker, i)
        for i in range(plan.tiles if plan.segments > 1 else 0):
            merge_segments(plan, worker, i)


cdef int run(Job job) except -1:
    cdef Plan* plan = &job.plan
    if plan.tasks:
        run_tasks(block_task, plan, plan.tasks, scratch_size(plan), plan.cost)
    if plan.segments > 1:
        run_tasks(merge_task, plan, plan.tiles, scratch_size(plan), 0)
    return warn_of_division_by_zero() if plan.divided_by_zero else 0


cdef int run_side_by_side(list chains) except -1:
    """Run each list of jobs on one thread. No list may write what another uses."""
    cdef list jobs = [job for chain in chains for job in chain]
    cdef Chain* table = <Chain*>allocated(len(chains) * sizeof(Chain) + len(jobs) * sizeof(Plan*))
    cdef Plan** plans = <Plan**>(table + len(chains))
    cdef size_t scratch = 0
    cdef double cost = 0
    cdef Py_ssize_t i
    try:
        for i in range(len(jobs)):
            plans[i] = &(<Job>jobs[i]).plan
            scratch, cost = max(scratch, scratch_size(plans[i])), cost + plans[i].cost
        for i in range(len(chains)):
            table[i] = Chain(plans, plans + len(chains[i]))
            plans = table[i].end
        run_tasks(chain_task, table, len(chains), scratch, cost)
    finally:
        PyMem_Free(table)
    if any([(<Job>job).plan.divided_by_zero for job in jobs]):
        warn_of_division_by_zero()
    return 0
