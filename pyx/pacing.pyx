"""When threads pay, and when they are safe. The GIL guards this state.

OpenMP keeps a pool of workers for each thread that starts a team, and a forked
child inherits the pool without the workers. So only the main thread of a
process that was not forked uses a pool. Others start workers for each call.
"""

cimport cython
from cpython.pythread cimport PyThread_get_thread_ident

from tensorops._core.threads cimport get_num_threads

import os
import threading

cdef enum:
    STAYS_AWAKE = 1_000_000  # how long an idle pooled worker can be counted on to spin
    WAKE_PRICE = 150_000
    FIRST_WAKE_PRICE = 1_000_000
    WORK_FOR_A_NEW_THREAD = 200_000
    LONG_WAIT = 500_000
    LONGEST_BACK_OFF = 1_000_000_000
    LEAST_PATIENCE = 4
    MOST_PATIENCE = 32
    CLEAN_REGIONS_TO_FORGIVE = 200
    FORKED_WITHOUT_EXEC = 0x40  # Linux's PF_FORKNOEXEC


cdef bint was_forked() except -1:
    """Whether the fork came before this import; another library may have left a pool."""
    try:
        with open("/proc/self/stat", "rb") as file:
            return int(file.read().rpartition(b")")[2].split()[6]) & FORKED_WITHOUT_EXEC
    except OSError:
        return False


@cython.final
cdef class Pacer:
    """Hands out workers, to one call at a time."""

    def __init__(self):
        self.forked, self.main_thread = was_forked(), threading.main_thread().ident
        self.wake_price, self.patience = FIRST_WAKE_PRICE, LEAST_PATIENCE

    def after_fork(self):
        self.forked, self.busy, self.main_thread = True, False, PyThread_get_thread_ident()

    cdef bint on_main_thread(self) noexcept:
        return <unsigned long>PyThread_get_thread_ident() == self.main_thread

    cdef bint may_use_pool(self) noexcept:
        return self.on_main_thread() and not self.forked

    cdef int claim(self, double cost) except -1:
        """How many workers to use for this much work. Call release afterwards."""
        if self.busy or cost < CHEAPEST_TO_SHARE and not self.always:
            return 1
        cdef int workers = get_num_threads()
        cdef double time = now()
        if self.always:
            pass
        elif time < self.serial_until:
            workers = 1
        elif self.may_use_pool():
            # Sleeping workers are woken once a run of calls has cost as much as waking them.
            self.credit = cost + (self.credit if time - self.last_active < STAYS_AWAKE else 0)
            self.last_active = time + cost
            workers = workers if self.credit >= self.wake_price else 1
        else:
            workers = <int>max(1.0, min(<double>workers, cost / WORK_FOR_A_NEW_THREAD))
        self.busy = self.busy or workers > 1
        return workers

    cdef void release(self, int workers, double worked, double waited) noexcept:
        """Stay serial for a while if the caller mostly waited, as it does on shared cores."""
        if workers == 1:
            return
        self.busy, self.last_active, self.wake_price = False, now(), WAKE_PRICE
        if waited > LONG_WAIT and waited > 4 * worked:
            self.serial_until = self.last_active + min(self.patience * waited, LONGEST_BACK_OFF)
            self.patience, self.clean_regions = min(2 * self.patience, MOST_PATIENCE), 0
        elif self.clean_regions < CLEAN_REGIONS_TO_FORGIVE:
            self.clean_regions += 1
        else:
            self.patience = LEAST_PATIENCE


pacer = PACER = Pacer()
os.register_at_fork(after_in_child=pacer.after_fork)
