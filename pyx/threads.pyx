"""How many threads a call may use."""

import contextlib
import operator
import os
import threading

from tensorops._core.cgroup import cpu_quota

cdef extern from *:
    """
    #ifdef _OPENMP
    #include <omp.h>
    #define HAS_OPENMP 1
    #else
    #define HAS_OPENMP 0
    #define omp_get_max_threads() 1
    #define omp_get_num_procs() 1
    #endif
    """
    const bint HAS_OPENMP
    int omp_get_max_threads()
    int omp_get_num_procs()

cdef enum:
    # OpenMP ends the process if it cannot start a thread.
    MOST_THREADS = 1024

OPENMP = HAS_OPENMP


class Override(threading.local):
    count = 0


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


cdef object override = Override()
cdef int process_count = from_environment()
cdef int quota = min(cpu_quota() or MOST_THREADS, MOST_THREADS)


cpdef int get_num_threads() except -1:
    """The most threads that a call from this thread will use.

    Returns
    -------
    int
        The count from `threads`, else from `set_num_threads`, else
        ``TENSOROPS_NUM_THREADS``, else OpenMP's limit capped by the CPU
        affinity and the cgroup quota. Always 1 in a build without OpenMP.
    """
    if not HAS_OPENMP:
        return 1
    cdef int chosen = override.count or process_count
    return chosen or min(omp_get_max_threads(), omp_get_num_procs(), quota)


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
    """Set the most threads that the calling thread's calls may use, inside a ``with`` block.

    Parameters
    ----------
    n : int
        From 1 to 1024.
    """
    previous, override.count = override.count, checked(n)
    try:
        yield
    finally:
        override.count = previous
