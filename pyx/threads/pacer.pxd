from tensorops._core.threads.trials cimport Trials

# All times and costs are in nanoseconds. A cost is an estimate, which sizes tasks and may start
# a team at once; work that it underrates is timed, and gets its team a task later.
cdef enum:
    CHEAPEST_WITHOUT_GIL = 1000
    CHEAPEST_TO_SHARE = 7000

cdef extern from *:
    # Of a byte that a kernel uses in place, and of one that goes through a buffer.
    const double DIRECT_COST "0.008"
    const double MOVE_COST "0.04"


cdef class Pacer:
    cdef public bint always  # use every allowed thread, whatever it costs
    # Only the holder of the team changes the rest. Others read hints from it.
    cdef Py_ssize_t team_held_in  # a process, so that a fork forgets another thread's team
    cdef long pool_process  # the one that may keep a pool; 0 for none
    cdef int pool_size  # with the caller
    cdef double last_active, credit, serial_until, crowded_until
    cdef int cores  # the main thread's, as they were at this time
    cdef double cores_counted
    cdef int patience, clean_regions
    cdef Trials trials

    cdef double price(self, double time, double cost) noexcept
    cdef void note_alone(self, double start, double end) noexcept nogil
    cdef int claim(self, double work, Py_ssize_t tasks, bint* pooled) except -1
    cdef void release(self, double worked, double waited) noexcept
    cdef bint may_use_pool(self) noexcept nogil
    cdef void rest(self) noexcept nogil
    cdef void make_way(self) noexcept nogil


cdef Pacer pacer


cdef inline double task_cost(double total) noexcept:
    """Short enough to balance the threads, and long enough to hide handing tasks out."""
    return min(max(total / 256, 1500.0), 100_000.0)
