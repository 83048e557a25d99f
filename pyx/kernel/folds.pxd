"""The kernels of the reductions.

Each folds a block of shape (outer, rows, columns) into running totals of
shape (outer, columns). The order of a float sum depends on that shape alone,
never on the width of the CPU's vectors.
"""

from libc.stdint cimport uint64_t

from kernel.view cimport view
from scalar.arithmetic cimport maximum, minimum
from scalar.numbers cimport integer, number, real, unordered_sum_error

cdef enum:
    SUM_LANES = 16
    EXTREME_LANES = 32


cdef inline double sum_run(const real* x, Py_ssize_t n) noexcept nogil:
    cdef double[SUM_LANES] lanes
    cdef double rest = 0
    cdef Py_ssize_t i, lane, bulk = n - n % SUM_LANES
    for i in range(bulk, n):
        rest += x[i]
    if bulk == 0:
        return rest
    for lane in range(SUM_LANES):
        lanes[lane] = 0
    for i in range(bulk // SUM_LANES):
        for lane in range(SUM_LANES):
            lanes[lane] += x[i * SUM_LANES + lane]
    for lane in range(4):
        lanes[lane] = (lanes[lane] + lanes[lane + 4]) + (lanes[lane + 8] + lanes[lane + 12])
    return ((lanes[0] + lanes[1]) + (lanes[2] + lanes[3])) + rest


cdef inline void carry(double* totals, double* recent, Py_ssize_t n) noexcept nogil:
    """Move the recent sums into the totals, leaving behind just what that rounds away."""
    cdef double total, error
    cdef Py_ssize_t i
    for i in range(n):
        total = totals[i] + recent[i]
        error = unordered_sum_error(totals[i], recent[i], total)
        totals[i], recent[i] = total, error if error == error else 0


cdef inline void sum_floats(
    const real* x, double* totals, double* recent,
    Py_ssize_t outer, Py_ssize_t rows, Py_ssize_t columns, Py_ssize_t rows_before,
) noexcept nogil:
    """Compensated summation of short plain sums. The result is totals plus recent."""
    cdef const real[::1] xs = view(x, outer * rows * columns)
    cdef Py_ssize_t period = 64 if real is float else 8, o, row, i  # float32 has bits to spare
    if columns == 1 and rows > 1:
        if rows_before:
            carry(totals, recent, outer)
        for o in range(outer):
            recent[o] += sum_run(x + o * rows, rows)
        return
    for o in range(outer):
        for row in range(rows):
            if (rows_before + row) % period == period - 1:
                carry(totals + o * columns, recent + o * columns, columns)
            for i in range(columns):
                recent[o * columns + i] += xs[(o * rows + row) * columns + i]


cdef inline void sum_integers(
    const integer* x, uint64_t* totals, void* recent,
    Py_ssize_t outer, Py_ssize_t rows, Py_ssize_t columns, Py_ssize_t rows_before,
) noexcept nogil:
    cdef const integer[::1] xs = view(x, outer * rows * columns)
    cdef Py_ssize_t o, row, i
    cdef uint64_t total
    for o in range(outer):
        if columns == 1:
            total = totals[o]
            for i in range(o * rows, (o + 1) * rows):
                total += <uint64_t>xs[i]
            totals[o] = total
            continue
        for row in range(o * rows, (o + 1) * rows):
            for i in range(columns):
                totals[o * columns + i] += <uint64_t>xs[row * columns + i]


cdef inline number extreme(number x, number y, bint largest) noexcept nogil:
    return maximum(x, y) if largest else minimum(x, y)


cdef inline number extreme_of_run(
    const number* x, Py_ssize_t n, number best, bint largest
) noexcept nogil:
    cdef number[EXTREME_LANES] lanes
    cdef Py_ssize_t i, lane, bulk = 0
    # A compiler finds lanes by itself for integers only.
    if number in real and n >= 2 * EXTREME_LANES:
        bulk = n - n % EXTREME_LANES
        for lane in range(EXTREME_LANES):
            lanes[lane] = x[lane]
        for i in range(1, bulk // EXTREME_LANES):
            for lane in range(EXTREME_LANES):
                lanes[lane] = extreme(lanes[lane], x[i * EXTREME_LANES + lane], largest)
        for lane in range(16):
            lanes[lane] = extreme(lanes[lane], lanes[lane + 16], largest)
        for lane in range(8):
            lanes[lane] = extreme(lanes[lane], lanes[lane + 8], largest)
        for lane in range(8):
            best = extreme(best, lanes[lane], largest)
    for i in range(bulk, n):
        best = extreme(best, x[i], largest)
    return best


cdef inline void fold_extreme(
    const number* x, number* best,
    Py_ssize_t outer, Py_ssize_t rows, Py_ssize_t columns, bint largest,
) noexcept nogil:
    cdef const number[::1] xs = view(x, outer * rows * columns)
    cdef Py_ssize_t o, row, i
    for o in range(outer):
        if columns == 1:
            best[o] = extreme_of_run(x + o * rows, rows, best[o], largest)
            continue
        for row in range(o * rows, (o + 1) * rows):
            for i in range(columns):
                best[o * columns + i] = extreme(
                    best[o * columns + i], xs[row * columns + i], largest
                )


cdef inline void fold_min(
    const number* x, number* best, void* recent,
    Py_ssize_t outer, Py_ssize_t rows, Py_ssize_t columns, Py_ssize_t rows_before,
) noexcept nogil:
    fold_extreme(x, best, outer, rows, columns, False)


cdef inline void fold_max(
    const number* x, number* best, void* recent,
    Py_ssize_t outer, Py_ssize_t rows, Py_ssize_t columns, Py_ssize_t rows_before,
) noexcept nogil:
    fold_extreme(x, best, outer, rows, columns, True)
