"""Run independent tasks on a team of threads. This is the only prange."""

from cpython.mem cimport PyMem_Free
from cython.parallel cimport parallel, prange

from tensorops._core.memory cimport allocated, cache_aligned
from tensorops._core.pacing cimport CHEAPEST_WITHOUT_GIL, now, pacer

cdef extern from * nogil:
    """
    #define take_next(counter) __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED)
    #define load(flag) __atomic_load_n(flag, __ATOMIC_RELAXED)
    #define store(flag, value) __atomic_store_n(flag, value, __ATOMIC_RELAXED)
    """
    Py_ssize_t take_next(Py_ssize_t* counter) noexcept
    int load(int* flag) noexcept
    void store(int* flag, int value) noexcept

cdef extern from "Python.h":
    # Declared not to raise: the exception waits in the thread's state until the team is done.
    int PyErr_CheckSignals() noexcept

cdef enum:
    POLL_INTERVAL = 50_000_000
    CHECKS_PER_CLOCK_READING = 16


cdef bint interrupted(Worker* worker) noexcept nogil:
    """Whether a signal handler has raised. A long task asks now and then."""
    cdef Team* team = worker.team
    if load(&team.stopped):
        return True
    worker.checks += 1
    if worker.polls and worker.checks % CHECKS_PER_CLOCK_READING == 0 and now() > team.next_poll:
        with gil:
            store(&team.stopped, PyErr_CheckSignals())
        team.next_poll = now() + POLL_INTERVAL
    return load(&team.stopped)


cdef void work(Team* team, int rank) noexcept nogil:
    """Do one's own share, whose data this core may still have cached, then help the others."""
    cdef Worker* worker = &team.workers[rank]
    cdef Worker* owner
    cdef Py_ssize_t index
    cdef int offset
    for offset in range(team.size):
        owner = &team.workers[(rank + offset) % team.size]
        while not interrupted(worker):
            index = take_next(&owner.next_task)
            if index >= owner.end:
                break
            team.task(worker, index)


cdef void work_together(Team* team) noexcept nogil:
    cdef int rank
    for rank in prange(team.size, num_threads=team.size, schedule="static", chunksize=1):
        if rank == 0:
            team.began = now()
        work(team, rank)
        if rank == 0:
            team.finished = now()


cdef void work_without_pool(Team* team) noexcept nogil:
    # The workers of a nested team start with it and end with it.
    with parallel(num_threads=1):
        work_together(team)


cdef int raise_pending() except -1:
    return -1


cdef int run_tasks(
    Task task, void* context, Py_ssize_t count, size_t scratch, double cost
) except -1:
    """Run tasks 0 to count - 1, which cost that many nanoseconds in all."""
    cdef Team team = Team(task, NULL, pacer.claim(cost) if count > 1 else 1, 0, 0, 0, 0)
    cdef bint pooled = pacer.may_use_pool()
    cdef double start = now() if cost >= CHEAPEST_WITHOUT_GIL or team.size > 1 else 0, end = 0
    cdef Py_ssize_t share = (count + team.size - 1) // team.size
    cdef Worker* worker
    cdef int rank
    scratch = cache_aligned(scratch + sizeof(void*))
    try:
        team.workers = <Worker*>allocated(team.size * (sizeof(Worker) + scratch) + 64)
        team.next_poll = start + POLL_INTERVAL
        for rank in range(team.size):
            worker = &team.workers[rank]
            worker.team, worker.context, worker.checks = &team, context, 0
            worker.polls = rank == 0 and start > 0 and pacer.on_main_thread()
            worker.next_task, worker.end = rank * share, min(count, (rank + 1) * share)
            worker.scratch = <char*>cache_aligned(<size_t>(team.workers + team.size))
            worker.scratch += rank * scratch
            (<void**>worker.scratch)[0] = NULL
        if not start:
            work(&team, 0)
            return 0
        with nogil:
            if team.size == 1:
                work(&team, 0)
            elif pooled:
                work_together(&team)
            else:
                work_without_pool(&team)
            end = now()
        return raise_pending() if team.stopped else 0
    finally:
        PyMem_Free(team.workers)
        pacer.release(
            team.size, team.finished - team.began, end - start - (team.finished - team.began)
        )
