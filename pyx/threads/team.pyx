"""Run independent tasks on a team of threads. This is the only prange."""

from cpython.contextvars cimport PyContext_Copy, PyContext_CopyCurrent
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.ref cimport Py_XDECREF
from cython.parallel cimport prange

from tensorops._core.base.intrinsics cimport (
    CACHE_LINE, atomic_add, atomic_load, atomic_store, cache_aligned,
)
from tensorops._core.threads.pacer cimport CHEAPEST_WITHOUT_GIL, pacer
from tensorops._core.base.system cimport (
    allocated, get_float_mode, handles_signals, nap, now, run_with_helpers, set_float_mode,
)

cdef extern from "Python.h":
    # Declared not to raise: the exception waits in the thread's state until the team is done.
    int PyErr_CheckSignals() noexcept
    PyObject* PyObject_CallNoArgs(PyObject* callable) noexcept
    int PyContext_Enter(object variables) except -1
    int PyContext_Exit(object variables) except -1

    ctypedef struct Py_tss_t
    Py_tss_t* PyThread_tss_alloc() noexcept
    int PyThread_tss_create(Py_tss_t* key) noexcept
    void* PyThread_tss_get(Py_tss_t* key) noexcept
    int PyThread_tss_set(Py_tss_t* key, void* value) noexcept

cdef enum:  # in nanoseconds
    POLL_INTERVAL = 20_000_000
    COST_BETWEEN_CLOCK_READINGS = 100_000
    LONG_TASK = 2_000_000

cdef struct Room:  # for workers and their scratch space, which follow it
    size_t size

# For each thread, the room that it has reserved and is not using.
cdef Py_tss_t* reserves = PyThread_tss_alloc()
if reserves == NULL or PyThread_tss_create(reserves):
    raise MemoryError


cdef bint interrupted(Worker* worker, double cost) noexcept nogil:
    """Whether a signal handler has raised. A long task asks after each stretch of work."""
    cdef Team* team = worker.team
    worker.unclocked += cost
    if worker.polls and worker.unclocked >= COST_BETWEEN_CLOCK_READINGS:
        worker.unclocked = 0
        if now() > team.next_poll and not atomic_load(&team.stopped):
            with gil:
                atomic_store(&team.stopped, PyErr_CheckSignals())
            team.next_poll = now() + POLL_INTERVAL
    return atomic_load(&team.stopped)


cdef void work(Team* team, int rank) noexcept nogil:
    """Do one's own share, whose data this core may still have cached, then help the others."""
    cdef Worker* worker = &team.workers[rank]
    cdef Worker* owner
    cdef Py_ssize_t index
    cdef int offset
    for offset in range(team.size):
        owner = &team.workers[(rank + offset) % team.size]
        while not interrupted(worker, team.task_cost):
            index = atomic_add(&owner.next_task, 1)
            if index >= owner.end:
                break
            team.task(worker, index)


cdef void lead(Team* team) noexcept nogil:
    cdef PyObject* answer
    team.began = now()
    if team.meanwhile != NULL:
        with gil:
            answer = PyObject_CallNoArgs(team.meanwhile)
            atomic_store(&team.stopped, answer == NULL)
            Py_XDECREF(answer)
    work(team, 0)
    # Signals would wait for the end of the others' last tasks.
    while team.polls and team.task_cost > LONG_TASK and atomic_load(&team.working):
        interrupted(team.workers, LONG_TASK)
        nap()
    team.finished = now()


cdef void work_and_report(Team* team, int rank) noexcept with gil:
    """An exception lasts only as long as the thread's state, which this keeps."""
    try:
        variables = PyContext_Copy(<object>team.variables)  # which may hold the warnings' filters
        PyContext_Enter(variables)
        try:
            with nogil:
                work(team, rank)
            raise_any()
        finally:
            PyContext_Exit(variables)
    except BaseException as error:
        (<list>team.errors).append(error)


cdef void follow(Team* team, int rank) noexcept nogil:
    cdef FloatMode own  # which another library's teams expect to find again
    atomic_add(&team.working, 1)
    get_float_mode(&own)
    set_float_mode(&team.mode)
    if team.errors:
        work_and_report(team, rank)
    else:
        work(team, rank)
    set_float_mode(&own)
    atomic_add(&team.working, -1)


cdef void take_part(void* team, int rank) noexcept nogil:
    if rank == 0:
        lead(<Team*>team)
    else:
        follow(<Team*>team, rank)


cdef void work_with_pool(Team* team) noexcept nogil:
    cdef int rank
    for rank in prange(team.size, num_threads=team.size, schedule="static", chunksize=1):
        take_part(team, rank)


cdef double work_alone(Team* team, double start, double price) noexcept nogil:
    """Do tasks until the time that the rest would take is worth the price, and return that."""
    cdef Worker* worker = team.workers
    cdef Py_ssize_t done = 0
    cdef double rest
    while done < worker.end and not interrupted(worker, team.task_cost):
        team.task(worker, done)
        done = worker.next_task = done + 1
        if done & (done - 1) == 0 and done + 1 < worker.end:
            rest = (now() - start) / done * (worker.end - done)
            if rest >= price:
                return rest
    return 0


cdef inline size_t share_of_room(size_t scratch) noexcept:
    return cache_aligned(scratch + sizeof(void*))


cdef inline size_t room_size(int workers, size_t scratch) noexcept:
    return sizeof(Room) + workers * (sizeof(Worker) + share_of_room(scratch)) + CACHE_LINE


cdef Room* room_for_one(size_t scratch) except NULL:
    cdef Room* room = <Room*>allocated(room_size(1, scratch))
    room.size = room_size(1, scratch)
    return room


cdef void* reserve_scratch(size_t scratch) except? NULL:
    """Until end_reserve, which takes the result, this thread's calls cannot run out of memory."""
    cdef void* outer = PyThread_tss_get(reserves)
    cdef Room* room = room_for_one(scratch)
    if PyThread_tss_set(reserves, room):
        PyMem_Free(room)
        raise MemoryError
    return outer


cdef void end_reserve(void* outer) noexcept:
    PyMem_Free(PyThread_tss_get(reserves))
    PyThread_tss_set(reserves, outer)


cdef void recruit(
    Team* team, Room* room, int size, void* context, Py_ssize_t first, Py_ssize_t count,
    size_t scratch,
) noexcept:
    """Share out the tasks from the first on."""
    cdef Py_ssize_t share = (count + size - 1) // size
    cdef Worker* worker
    cdef int rank
    team.workers, team.size = <Worker*>(room + 1), size
    cdef char* spaces = <char*>cache_aligned(<size_t>(team.workers + size))
    for rank in range(size):
        worker = &team.workers[rank]
        worker.team, worker.context, worker.unclocked = team, context, 0
        worker.polls = team.polls and rank == 0
        worker.next_task, worker.end = max(rank * share, first), min(count, (rank + 1) * share)
        worker.scratch = spaces + rank * share_of_room(scratch)
        (<void**>worker.scratch)[0] = NULL


cdef int raise_pending() except -1:
    return -1


cdef int run_tasks(
    Task task, void* context, Py_ssize_t count, size_t scratch, double cost, bint must_end=False,
    object meanwhile=None, list errors=None,
) except -1:
    """Run tasks 0 to count - 1, which are thought to cost that many nanoseconds in all.

    Signal handlers run meanwhile, and may stop the tasks, unless those `must_end`. If workers
    help, the caller may call `meanwhile` before it joins them. A MemoryError comes before the
    first task or not at all. Exceptions that tasks leave on the workers go into `errors`.
    """
    cdef Team team
    cdef double start, price, rest = max(cost, 1.0)  # the time of the tasks that are left
    cdef Py_ssize_t first = 0
    cdef bint pooled = False
    cdef int size = 1
    team.task, team.task_cost, team.polls = task, cost / max(count, 1), False
    team.stopped = team.working = 0
    team.errors = NULL if errors is None else <PyObject*>errors
    variables = None if errors is None else PyContext_CopyCurrent()
    team.variables = <PyObject*>variables
    cdef Room* reserve = <Room*>PyThread_tss_get(reserves)
    cdef Room* room = reserve
    if reserve != NULL and reserve.size >= room_size(1, scratch):
        PyThread_tss_set(reserves, NULL)  # a signal handler may run tasks too
    else:
        room = room_for_one(scratch)
    try:
        if cost < CHEAPEST_WITHOUT_GIL and not pacer.always:
            recruit(&team, room, 1, context, 0, count, scratch)
            work(&team, 0)
            return 0
        if not must_end and PyErr_CheckSignals():  # for many passes, each too short to poll
            return raise_pending()
        # Python ends any other thread that asks for the GIL at exit, and its helpers would go on
        # using its stack.
        start, team.polls = now(), not must_end and handles_signals()
        team.meanwhile = <PyObject*>meanwhile if team.polls and meanwhile is not None else NULL
        team.next_poll, price = start + POLL_INTERVAL, pacer.price(start, cost)
        if cost < price or count == 1:
            recruit(&team, room, 1, context, 0, count, scratch)
            with nogil:
                rest = work_alone(&team, start, price)
            first = team.workers.next_task
        if rest:
            size = pacer.claim(rest, count - first, &pooled)
        if size == 1 or not share_out(&team, size, context, first, count, scratch, pooled):
            if rest:
                recruit(&team, room, 1, context, first, count, scratch)
                with nogil:
                    work(&team, 0)
            pacer.note_alone(start, now())
        return raise_pending() if team.stopped else 0
    finally:
        if room == reserve:
            PyThread_tss_set(reserves, reserve)
        else:
            PyMem_Free(room)


cdef bint share_out(
    Team* team, int size, void* context, Py_ssize_t first, Py_ssize_t count, size_t scratch,
    bint pooled,
) noexcept:
    """Return whether there was room for the team."""
    cdef double start = now(), end = start
    cdef Room* room = <Room*>PyMem_Malloc(room_size(size, scratch))
    cdef bint has_room = room != NULL
    team.began = team.finished = start
    if has_room:
        recruit(team, room, size, context, first, count, scratch)
        get_float_mode(&team.mode)
        with nogil:
            if pooled:
                work_with_pool(team)
            else:
                run_with_helpers(take_part, team, size - 1)
            end = now()
    PyMem_Free(room)
    pacer.release(team.finished - team.began, end - start - (team.finished - team.began))
    return has_room
