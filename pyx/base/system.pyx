"""All that depends on the operating system, and on the OpenMP runtime."""

from cpython.pythread cimport PyThread_get_thread_ident

import os
import re
import threading

cdef extern from "system.h" nogil:
    const bint HAS_OPENMP
    void os_start() noexcept
    double os_now() noexcept
    void os_nap() noexcept
    void* os_map(size_t size) noexcept
    void os_unmap(void* start, size_t size) noexcept
    void* os_remap(void* start, size_t size, size_t new_size) noexcept
    void os_keep_freed(int largest, int total) noexcept
    void os_prefer_huge_pages(void* start, size_t size) noexcept
    long os_process_id() noexcept
    bint os_on_main_thread() noexcept
    void os_before_fork(void (*handler)() noexcept nogil) noexcept
    int os_run_with_helpers(
        Role role, void* context, int wanted, size_t stack, bint release
    ) noexcept
    int os_try_threads(int wanted, size_t stack) noexcept
    int omp_get_max_threads() noexcept
    int omp_get_num_procs() noexcept
    int omp_get_thread_limit() noexcept
    void omp_end_pool() noexcept

cdef enum:
    FORKED_WITHOUT_EXEC = 0x40  # Linux's PF_FORKNOEXEC


cdef size_t workers_stack_size() except? 0:
    """The bytes that OpenMP was told to give each worker, or 0 for the default."""
    text = os.environ.get("OMP_STACKSIZE") or os.environ.get("GOMP_STACKSIZE", "")
    found = re.fullmatch(r"\s*(\d+)\s*([bkmg]?)\s*", text.lower())
    return min(int(found[1]) << 10 * "bkmg".index(found[2] or "k"), 2 ** 62) if found else 0


OPENMP = HAS_OPENMP
THREAD_LIMIT = omp_get_thread_limit()  # which no team can exceed
cdef size_t stack_size = workers_stack_size()
cdef size_t pythons_main_thread = threading.main_thread().ident
os_start()


cdef double now() noexcept nogil:
    """Nanoseconds on a clock that never goes back."""
    return os_now()


cdef void nap() noexcept nogil:
    """Let other threads run for a moment."""
    os_nap()


cdef void* map_pages(size_t size) noexcept nogil:
    """Zeroed memory that starts on a page, or null."""
    return os_map(size)


cdef void unmap_pages(void* start, size_t size) noexcept nogil:
    os_unmap(start, size)


cdef void* remap_pages(void* start, size_t size, size_t new_size) noexcept nogil:
    """The same pages, and more or fewer; or null, if they are as they were."""
    return os_remap(start, size, new_size)


def keep_freed_memory():
    """Let malloc keep what NumPy's own temporaries free, unless the user has tuned it."""
    if not any([name.startswith(("MALLOC_", "GLIBC_TUNABLES")) for name in os.environ]):
        os_keep_freed(32 << 20, 256 << 20)


cdef void prefer_huge_pages(void* start, size_t size) noexcept nogil:
    os_prefer_huge_pages(start, size)


cdef long process_id() noexcept nogil:
    return os_process_id()


cdef bint on_main_thread() noexcept nogil:
    """As the system sees it, since gevent changes Python's idea of threads."""
    return os_on_main_thread()


cdef bint handles_signals() noexcept:
    """The main thread does, but to an embedded Python that may not be the system's."""
    return <size_t>PyThread_get_thread_ident() == pythons_main_thread or os_on_main_thread()


cdef bint was_forked() except -1:
    """Whether this process is a fork that has not run a new program since."""
    if not hasattr(os, "fork"):
        return False
    try:
        # The main thread's own file, since QEMU makes up /proc/self/stat with no flags in it.
        with open(f"/proc/self/task/{os.getpid()}/stat", "rb") as file:
            return int(file.read().rpartition(b")")[2].split()[6]) & FORKED_WITHOUT_EXEC
    except OSError:
        return False


cdef void call_before_fork(void (*handler)() noexcept nogil) noexcept:
    """On the forking thread, for forks from C too."""
    os_before_fork(handler)


cdef int startable_threads(int wanted) noexcept nogil:
    """How many more threads the system grants now. OpenMP would end the process at a refusal."""
    cdef int granted = os_try_threads(wanted, stack_size)
    # At the limit, what the runtime needs besides stacks must still find room.
    return granted if granted == wanted else max(granted - 1, 0)


cdef void run_with_helpers(Role role, void* context, int helpers) noexcept nogil:
    """Rank 0 is the caller. The others are new threads, and those that are refused do not run."""
    os_run_with_helpers(role, context, helpers, stack_size, False)


cdef int openmp_limit() noexcept nogil:
    """The calling thread's."""
    return omp_get_max_threads()


cdef int usable_cores() noexcept nogil:
    """By the calling thread's CPU affinity."""
    return omp_get_num_procs()


cdef void end_openmp_pool() noexcept nogil:
    """End the calling thread's idle workers. The next team starts new ones."""
    omp_end_pool()
