from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

# All times and costs are in nanoseconds.
cdef enum:
    CHEAPEST_WITHOUT_GIL = 1000
    CHEAPEST_TO_SHARE = 6000

cdef extern from *:
    # Of a byte that a kernel uses in place, and of one that goes through a buffer.
    const double DIRECT_COST "0.008"
    const double MOVE_COST "0.04"


cdef class Pacer:
    cdef public bint always  # use every allowed thread, whatever it costs
    cdef bint busy, forked
    cdef unsigned long main_thread
    cdef double last_active, credit, wake_price, serial_until
    cdef int patience, clean_regions

    cdef bint on_main_thread(self) noexcept
    cdef bint may_use_pool(self) noexcept
    cdef int claim(self, double cost) except -1
    cdef void release(self, int workers, double worked, double waited) noexcept


cdef Pacer pacer


cdef inline double task_cost(double total) noexcept:
    """Short enough to balance the threads, and long enough to hide handing tasks out."""
    return min(max(total / 256, 2000.0), 100_000.0)


cdef inline double now() noexcept nogil:
    cdef timespec time
    clock_gettime(CLOCK_MONOTONIC, &time)
    return time.tv_sec * 1e9 + time.tv_nsec
