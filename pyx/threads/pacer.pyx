"""When threads pay, and when they are safe.

OpenMP keeps a pool of workers for each thread that starts a team, and a forked child inherits
the pool without the workers. So only the main thread of a process that was not forked uses a
pool, and ends it before a fork. Others start plain threads for each call: a new OpenMP team
spins until all its workers run, which takes a time slice if one starts on the caller's core.
"""

cimport cython

from tensorops._core.base.intrinsics cimport atomic_claim, atomic_load, atomic_store
from tensorops._core.threads.limits cimport thread_limit
from tensorops._core.base.system cimport (
    call_before_fork, end_openmp_pool, now, on_main_thread, process_id, startable_threads,
    usable_cores, was_forked,
)

cdef enum:
    STAYS_AWAKE = 1_000_000  # how long an idle pooled worker can be counted on to spin
    SURE_TO_GAIN = 60_000  # from awake workers. Shorter calls go by trials.
    WAKE_PRICE = 150_000
    WORK_FOR_A_NEW_THREAD = 200_000
    OTHERS_SPIN = 100_000_000  # how long a BLAS keeps its idle workers awake
    CROWDED_PRICE = 20_000_000  # some time slices, which it takes to get a core from them
    OTHERS_RETURN = 500_000_000  # for this long after, a new pool would likely be ended again
    LONG_WAIT = 500_000
    LONGEST_BACK_OFF = 1_000_000_000
    LEAST_PATIENCE = 4
    MOST_PATIENCE = 32
    CLEAN_REGIONS_TO_FORGIVE = 200


@cython.final
cdef class Pacer:
    """Hands out workers, to one call at a time."""

    def __init__(self):
        # A fork before this import may have left another library's pool.
        self.pool_process = 0 if was_forked() else process_id()
        self.pool_size, self.patience, self.trials = 1, LEAST_PATIENCE, Trials()

    cdef bint may_use_pool(self) noexcept nogil:
        return process_id() == self.pool_process and on_main_thread()

    cdef double price(self, double time, double cost) noexcept:
        """The least work for which a team pays, in a call that starts now.

        Sleeping workers are woken once a run of calls has taken as long as waking them.
        """
        cdef double waking = WAKE_PRICE if self.pool_size > 1 else 2 * WORK_FOR_A_NEW_THREAD
        if self.always:
            return 0
        if time < self.serial_until:
            return 1e300
        if time < self.crowded_until:
            return CROWDED_PRICE
        if time - self.last_active < STAYS_AWAKE:
            waking -= self.credit
        if self.trials.should_share(time, cost):
            return max(waking, <double>CHEAPEST_TO_SHARE)
        return max(waking, <double>SURE_TO_GAIN)

    cdef void note_alone(self, double start, double end) noexcept nogil:
        """Count a call that awake workers would have shared."""
        if end - start > CHEAPEST_TO_SHARE:
            self.credit *= start - self.last_active < STAYS_AWAKE
            self.credit += end - start
            self.last_active = end

    cdef int claim(self, double work, Py_ssize_t tasks, bint* pooled) except -1:
        """How many threads to use for work that is worth its price. If several, call release."""
        cdef long process = process_id()
        cdef Py_ssize_t holder = atomic_load(&self.team_held_in)
        if holder and holder != process:
            atomic_store(&self.team_held_in, 0)
        pooled[0] = process == self.pool_process and on_main_thread() and (
            not self.crowded_until or now() > self.crowded_until + OTHERS_RETURN
        )
        if pooled[0] and now() - self.cores_counted > STAYS_AWAKE:
            self.cores, self.cores_counted = usable_cores(), now()
        cdef int size = thread_limit(self.cores if pooled[0] else usable_cores())
        if not pooled[0] and not self.always:
            size = <int>min(<double>min(size, tasks), work / WORK_FOR_A_NEW_THREAD)
        if size <= 1 or not atomic_claim(&self.team_held_in, process):
            return 1
        if pooled[0] and size > self.pool_size:
            size = self.pool_size + startable_threads(size - self.pool_size)
        if pooled[0]:
            self.pool_size = size
        if size == 1:
            atomic_store(&self.team_held_in, 0)
        return size

    cdef void release(self, double worked, double waited) noexcept:
        """Stay serial for a while if the caller mostly waited, as it does on shared cores."""
        self.last_active, self.credit = now(), 2 * WORK_FOR_A_NEW_THREAD
        if waited > LONG_WAIT and waited > 4 * worked:
            self.serial_until = self.last_active + min(self.patience * waited, LONGEST_BACK_OFF)
            self.patience, self.clean_regions = min(2 * self.patience, MOST_PATIENCE), 0
        elif self.clean_regions < CLEAN_REGIONS_TO_FORGIVE:
            self.clean_regions += 1
        else:
            self.patience = LEAST_PATIENCE
        atomic_store(&self.team_held_in, 0)

    cdef void rest(self) noexcept nogil:
        """End the pool, whose idle workers spin on their cores for some milliseconds."""
        if self.pool_size > 1 and self.may_use_pool():
            end_openmp_pool()
            self.pool_size, self.credit = 1, 0

    cdef void make_way(self) noexcept nogil:
        """For another library's pool. Two that spin on the same cores would wait on each other."""
        if self.may_use_pool():
            self.rest()
            self.crowded_until = now() + OTHERS_SPIN


cdef void before_fork() noexcept nogil:
    pacer.rest()


pacer = PACER = Pacer()
call_before_fork(before_fork)
