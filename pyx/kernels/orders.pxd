"""Putting numbers in order, wholly or in part. Only the counts and `sift` take NaN."""

from libc.stdint cimport int32_t, uint64_t
from libc.stdlib cimport qsort

from tensorops._core.kernels.view cimport independent, view
from tensorops._core.scalar.numbers cimport infinity, real

cdef enum:
    FEW = 8  # which are sorted, not partitioned
    DEEPEST = 96

ctypedef int (*Comparison)(const void* a, const void* b) noexcept nogil

cdef struct Tally:  # of the elements that a bracket has seen
    Py_ssize_t from_low  # those not below it
    Py_ssize_t at_low, inside, at_high


cdef inline uint64_t scrambled(uint64_t seed) noexcept nogil:
    """Positions that no pattern in the data is likely to share."""
    seed = (seed + 1) * 0x9e3779b97f4a7c15ULL
    seed = (seed ^ seed >> 32) * 0x9e3779b97f4a7c15ULL
    return seed ^ seed >> 29


cdef inline Py_ssize_t count_nan(const real* x, Py_ssize_t n) noexcept nogil:
    cdef const real[::1] xs = view(x, n)
    cdef Py_ssize_t count = 0, i
    for i in range(n):
        count += xs[i] != xs[i]
    return count


cdef inline Py_ssize_t drop_nan(real* x, Py_ssize_t n) noexcept nogil:
    """Move the other elements to the front, and return their count."""
    cdef real[::1] xs = view(x, n)
    cdef Py_ssize_t count = 0, i
    cdef real value
    if not count_nan(x, n):
        return n
    for i in range(n):
        value = xs[count] = xs[i]
        count += value == value
    return count


cdef inline void sort_columns(
    real* x, Py_ssize_t rows, Py_ssize_t columns, int32_t* counts
) noexcept nogil:
    """By Batcher's network, which does the same to every column and so vectorises.

    NaN sorts last, as infinity. `counts` gets how many other elements each column has.
    """
    cdef real[::1] xs = view(x, rows * columns)
    cdef Py_ssize_t top = 1, bit, span, distance, side, row, i
    cdef real a, b
    for i in range(columns):
        counts[i] = 0
    for row in range(rows):
        independent()
        for i in range(columns):
            a = xs[row * columns + i]
            counts[i] += a == a
            xs[row * columns + i] = a if a < infinity(a) else infinity(a)
    while 2 * top < rows:
        top *= 2
    bit = top
    while bit:
        span, distance, side = top, bit, 0
        while distance:
            for row in range(rows - distance):
                if row & bit == side:
                    independent()
                    for i in range(row * columns, (row + 1) * columns):
                        a, b = xs[i], xs[i + distance * columns]
                        xs[i] = a if a < b else b
                        xs[i + distance * columns] = a if a > b else b
            span, distance, side = span // 2, span - bit, bit
        bit //= 2


cdef inline int compare(const real* a, const real* b) noexcept nogil:
    return (a[0] > b[0]) - (a[0] < b[0])


cdef inline void sort_few(real* x, Py_ssize_t n) noexcept nogil:
    """Insertion, carried to the end so that no branch depends on the data."""
    cdef real[::1] xs = view(x, n)
    cdef Py_ssize_t i, j
    cdef real rising, other
    for i in range(1, n):
        rising = xs[i]
        for j in range(i):
            other = xs[j]
            xs[j] = other if other < rising else rising
            rising = other if other > rising else rising
        xs[i] = rising


cdef inline Py_ssize_t partition(real* x, Py_ssize_t n, real pivot, bint or_equal) noexcept nogil:
    """Move what is below the pivot to the front, without a branch, and return its count."""
    cdef real[::1] xs = view(x, n)
    cdef Py_ssize_t count = 0, i
    cdef real value
    for i in range(n):
        value = xs[i]
        xs[i] = xs[count]
        xs[count] = value
        count += value <= pivot if or_equal else value < pivot
    return count


cdef inline real pivot_of(const real* x, Py_ssize_t n) noexcept nogil:
    """The median of three elements from anywhere."""
    cdef uint64_t bits = scrambled(n), reach = min(n, 1 << 21), stretch = n // reach
    cdef real a = x[((bits & 0x1fffff) * reach >> 21) * stretch]
    cdef real b = x[((bits >> 21 & 0x1fffff) * reach >> 21) * stretch]
    cdef real c = x[((bits >> 42 & 0x1fffff) * reach >> 21) * stretch]
    return max(min(a, b), min(max(a, b), c))


cdef inline bint is_sorted(const real* x, Py_ssize_t n) noexcept nogil:
    cdef const real[::1] xs = view(x, n)
    cdef Py_ssize_t i
    for i in range(1, n):
        if xs[i] < xs[i - 1]:
            return False
    return True


cdef inline void select(
    real* x, Py_ssize_t n, const Py_ssize_t* ranks, Py_ssize_t count
) noexcept nogil:
    """Put the element of each rank, which ascend, where sorting would."""
    cdef Py_ssize_t start = 0, stop = n, split, depth = 0, patience = 0
    cdef Py_ssize_t[DEEPEST] stops  # of the parts to the right that may hold later ranks
    cdef const Py_ssize_t* end = ranks + count
    cdef real pivot
    if is_sorted(x, n):
        return
    # The elements that may be partitioned: some times what a whole sort would take.
    split = n
    while split:
        patience, split = patience + 4 * n, split // 2
    while ranks < end:
        if ranks[0] < start:
            ranks += 1
        elif ranks[0] >= stop:
            depth -= 1
            start, stop = stop, stops[depth]
        elif stop - start <= FEW:
            sort_few(x + start, stop - start)
            start = stop
        elif patience < 0 or depth == DEEPEST:  # the pivots have been bad too often
            qsort(x + start, stop - start, sizeof(real), <Comparison>compare[real])
            start = stop
        else:
            patience -= stop - start
            pivot = pivot_of(x + start, stop - start)
            split = start + partition(x + start, stop - start, pivot, False)
            if split == start:  # it is the least, so its ties are in place
                start += partition(x + start, stop - start, pivot, True)
            else:
                stops[depth], stop = stop, split
                depth += 1


cdef inline Py_ssize_t sift(
    const real* x, Py_ssize_t n, real low, real high, real* kept, Tally* tally
) noexcept nogil:
    """Copy out what is strictly between the bounds, and return its count. Tally the rest."""
    cdef const real[::1] xs = view(x, n)
    cdef real[::1] keeps = view(kept, n)
    cdef Py_ssize_t near = 0, inside = 0, from_low = 0, at_low = 0, i
    cdef real value
    for i in range(n):
        value = keeps[near] = xs[i]
        from_low += value >= low
        near += (value >= low) & (high >= value)
    for i in range(near):
        value = keeps[inside] = keeps[i]
        at_low += value <= low
        inside += (value > low) & (high > value)
    tally.from_low += from_low
    tally.at_low += at_low
    tally.at_high += near - inside - at_low
    return inside
