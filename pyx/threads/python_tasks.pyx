"""Share calls of a Python function among the threads. It gains while those release the GIL."""

from tensorops._core.base.intrinsics cimport atomic_store
from tensorops._core.threads.team cimport Task, Worker, run_tasks


cdef void call_task(Worker* worker, Py_ssize_t index) noexcept with gil:
    function, errors = <tuple>worker.context
    try:
        function(index)
    except BaseException as error:
        errors.append(error)
        atomic_store(&worker.next_task, worker.end)


def share_calls(function, Py_ssize_t count, double cost):
    """Call it with each number below the count, which takes about so many nanoseconds in all.

    Each call has the caller's context. Return the errors, after which some may not have been made.
    """
    cdef list errors = []
    context = function, errors
    run_tasks(<Task>call_task, <void*>context, count, 0, cost, False, None, errors)
    return errors
