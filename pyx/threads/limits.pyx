"""How many threads a call may use."""

from cpython.pythread cimport PyThread_get_thread_ident

from tensorops._core.base.system cimport openmp_limit, usable_cores

import contextlib
import contextvars
import operator
import os

from tensorops._core.base.cgroup import cpu_quota
from tensorops._core.base.system import THREAD_LIMIT

cdef enum:
    MOST_THREADS = 1024


cdef int checked(count) except -1:
    if not 1 <= operator.index(count) <= MOST_THREADS:
        raise ValueError(f"the number of threads must be from 1 to {MOST_THREADS}, got {count}")
    return count


cdef int from_environment() except -1:
    text = os.environ.get("TENSOROPS_NUM_THREADS")
    try:
        return checked(int(text)) if text else 0
    except ValueError as error:
        raise ImportError(f"TENSOROPS_NUM_THREADS is {text!r}: {error}") from None


# The count of a `with` block, and the thread that it is for: another may inherit the context.
cdef object override = contextvars.ContextVar("tensorops.threads", default=(0, 0))
cdef int process_count = from_environment()
cdef int quota = min(cpu_quota() or MOST_THREADS, MOST_THREADS)
cdef int ceiling = THREAD_LIMIT


cdef int thread_limit(int cores) except -1:
    count, thread = override.get()
    cdef int chosen = count if count and thread == PyThread_get_thread_ident() else process_count
    return min(chosen or min(openmp_limit(), cores, quota), ceiling)


def get_num_threads():
    """The most threads that a call from this thread will use.

    Returns
    -------
    int
        The count from `threads`, else from `set_num_threads`, else
        ``TENSOROPS_NUM_THREADS``, else OpenMP's limit capped by the CPU
        affinity and the cgroup quota. It is never above ``OMP_THREAD_LIMIT``,
        and always 1 in a build without OpenMP.
    """
    return thread_limit(usable_cores())


def set_num_threads(n):
    """Set the most threads that a call may use, for the whole process.

    Parameters
    ----------
    n : int
        From 1 to 1024. Other libraries keep their own counts.
    """
    global process_count
    process_count = checked(n)


@contextlib.contextmanager
def threads(n):
    """Set the most threads for calls inside a ``with`` block, in the calling thread or task.

    Parameters
    ----------
    n : int
        From 1 to 1024.
    """
    previous = override.get()
    override.set((checked(n), PyThread_get_thread_ident()))
    try:
        yield
    finally:
        override.set(previous)
