"""The quantiles of one long lane, without a copy of it.

A sample gives each quantile a bracket that is all but sure to hold it. One pass counts what is
below the bracket and gathers what is inside, and the quantile is selected among those few.
"""

from cpython.mem cimport PyMem_Free
from libc.math cimport cbrt, sqrt
from libc.string cimport memcpy, memset

from tensorops._core.base.intrinsics cimport atomic_add
from tensorops._core.kernels.orders cimport Tally, count_nan, drop_nan, scrambled, select, sift
from tensorops._core.kernels.signatures cimport Address
from tensorops._core.plan.lanes cimport (
    Lanes, has_results, interpolated, load, lower_rank, write, write_nan,
)
from tensorops._core.scalar.numbers cimport infinity, real
from tensorops._core.base.system cimport allocated
from tensorops._core.threads.team cimport Worker, run_tasks

cdef enum:
    MOST_BRACKETS = 8  # each costs about an eighth of what selecting in a copy does
    BLOCK = 1024  # elements
    STRETCH = 16 * BLOCK  # of a task

cdef struct Bracket:
    double low, high
    Tally tally
    char* kept
    Py_ssize_t room

cdef struct Sifting:
    Lanes* lanes
    char* data
    Py_ssize_t missing
    Bracket[MOST_BRACKETS] brackets


cdef inline Py_ssize_t draw_sample(Sifting* sifting, real* sample, Py_ssize_t size) noexcept nogil:
    """An element from anywhere in each of so many parts. Return how many are not NaN."""
    cdef Lanes* lanes = sifting.lanes
    cdef Address[2] operands = [<char*>sample, <char*>(sample + size * (lanes.cast != NULL))]
    cdef double part = <double>lanes.length / size
    cdef Py_ssize_t i, index
    for i in range(size):
        index = min(<Py_ssize_t>((i + (scrambled(i) >> 40) / 2.0 ** 24) * part), lanes.length - 1)
        memcpy(
            operands[1] + i * lanes.itemsize, sifting.data + index * lanes.stride, lanes.itemsize
        )
    if lanes.cast != NULL:
        lanes.cast(operands, size, 0, NULL)
    return drop_nan(sample, size)


cdef inline Py_ssize_t set_bounds(
    Bracket* bracket, real* sample, Py_ssize_t size, double fraction, double deviations
) noexcept nogil:
    """Return how much of the sample they span."""
    cdef double margin = deviations * (sqrt(size * fraction * (1 - fraction)) + 2)
    cdef Py_ssize_t low = <Py_ssize_t>(size * fraction - margin) - 1
    cdef Py_ssize_t high = <Py_ssize_t>(size * fraction + margin)
    cdef Py_ssize_t[2] ranks = [max(low, 0), min(high, size - 1)]
    select(sample, size, ranks, 2 if size else 0)
    bracket.low = sample[low] if low >= 0 else -infinity[real](0)
    bracket.high = sample[high] if high < size else infinity[real](0)
    return high - low


cdef inline void sift_stretch(Sifting* sifting, Py_ssize_t task, real* scratch) noexcept nogil:
    cdef Lanes* lanes = sifting.lanes
    cdef Py_ssize_t start = task * STRETCH, stop = min(start + STRETCH, lanes.length)
    cdef Py_ssize_t missing = 0, n, k, count, place
    cdef Tally[MOST_BRACKETS] tallies
    cdef Bracket* bracket
    cdef real* block
    cdef real* kept = scratch + 2 * BLOCK
    memset(tallies, 0, sizeof(tallies))
    while start < stop:
        n, block = min(stop - start, BLOCK), <real*>(sifting.data + start * lanes.stride)
        if lanes.cast != NULL or lanes.stride != sizeof(real) or <size_t>block % sizeof(real):
            load(lanes, scratch, <char*>(scratch + BLOCK), <char*>block, 1, 0, n, lanes.stride)
            block = scratch
        missing += count_nan(block, n)
        for k in range(lanes.wanted):
            bracket = &sifting.brackets[k]
            count = sift(block, n, <real>bracket.low, <real>bracket.high, kept, &tallies[k])
            place = atomic_add(&bracket.tally.inside, count) if count else 0
            if place + count <= bracket.room:
                memcpy(<real*>bracket.kept + place, kept, count * sizeof(real))
        start += n
    atomic_add(&sifting.missing, missing)
    for k in range(lanes.wanted):
        atomic_add(&sifting.brackets[k].tally.from_low, tallies[k].from_low)
        atomic_add(&sifting.brackets[k].tally.at_low, tallies[k].at_low)
        atomic_add(&sifting.brackets[k].tally.at_high, tallies[k].at_high)


cdef inline void sifting_task(Worker* worker, Py_ssize_t task) noexcept nogil:
    if (<Sifting*>worker.context).lanes.in_double:
        sift_stretch(<Sifting*>worker.context, task, <double*>worker.scratch)
    else:
        sift_stretch(<Sifting*>worker.context, task, <float*>worker.scratch)


cdef inline bint find_pair(
    Bracket* bracket, Py_ssize_t rank, Py_ssize_t count, real* pair
) noexcept nogil:
    """The elements of that rank and the next, if the bracket holds them."""
    cdef Tally* tally = &bracket.tally
    cdef Py_ssize_t before = count - tally.from_low + tally.at_low, i  # the first that is kept
    cdef Py_ssize_t[2] ranks = [rank - before, min(rank + 1, count - 1) - before]
    if tally.inside > bracket.room or ranks[0] < -tally.at_low or (
        ranks[1] >= tally.inside + tally.at_high
    ):
        return False
    i = (ranks[0] < tally.inside) + (ranks[1] < tally.inside)
    select(<real*>bracket.kept, tally.inside, ranks, i)
    for i in range(2):
        pair[i] = <real>bracket.low if ranks[i] < 0 else (
            <real>bracket.high if ranks[i] >= tally.inside else (<real*>bracket.kept)[ranks[i]]
        )
    return True


cdef inline bint by_brackets(
    Lanes* lanes, char* data, char* out, double deviations, real like
) except -1:
    """Write the lane's results, unless a bracket misses."""
    cdef Py_ssize_t size = <Py_ssize_t>cbrt(<double>lanes.length * lanes.length), count, k
    cdef Sifting sifting
    cdef Bracket* bracket
    cdef real[2] pair
    cdef real* sample = <real*>allocated(2 * size * sizeof(real))
    memset(&sifting, 0, sizeof(sifting))
    sifting.lanes, sifting.data = lanes, data
    try:
        count = draw_sample(&sifting, sample, size)
        for k in range(lanes.wanted):
            bracket = &sifting.brackets[k]
            bracket.room = set_bounds(bracket, sample, count, lanes.fractions[k], deviations)
            bracket.room = BLOCK + bracket.room * (lanes.length // size) * 3 // 2
            bracket.kept = <char*>allocated(bracket.room * sizeof(real))
        run_tasks(
            sifting_task, &sifting, (lanes.length - 1) // STRETCH + 1, 3 * BLOCK * sizeof(real),
            lanes.length * (0.5 + lanes.wanted),
        )
        count = lanes.length - sifting.missing
        if not has_results(lanes, count):
            write_nan(lanes, out)
            return True
        for k in range(lanes.wanted):
            if not find_pair(&sifting.brackets[k], lower_rank(lanes, k, count), count, &pair[0]):
                return False
            write(lanes, out, k, interpolated(lanes, k, count, pair[0], pair[1]))
        return True
    finally:
        PyMem_Free(sample)
        for k in range(lanes.wanted):
            PyMem_Free(sifting.brackets[k].kept)
