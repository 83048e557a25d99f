"""The formulas of the reductions: four kernels for each.

A state is up to three arrays, its fields, with an element for each of n results.
NAME_start(state) makes one that has seen nothing. NAME_fold(state, block) takes in a block of
shape (outer, rows, columns), for results of shape (outer, columns); its status is whether no later
element can matter. NAME_merge(state, later) takes in the state of the elements that follow, and
NAME_finish(totals, state) gives the results. The order of a float sum depends on the block's shape
alone, never on the width of the CPU's vectors.

A loop vectorises only if it has its pointers in locals, since a store might change `operands`.
"""

from libc.math cimport fabs, frexp, ldexp
from libc.stdint cimport int16_t, int64_t, uint64_t
from libc.string cimport memcpy, memset

from tensorops._core.kernels.signatures cimport Folding
from tensorops._core.kernels.sum_constants cimport HUGE_SCALE, HUGE_TERM, SUM_LANES
from tensorops._core.kernels.view cimport independent, view
from tensorops._core.scalar.arithmetic cimport fmax, fmin, maximum, minimum
from tensorops._core.scalar.numbers cimport (
    double_bits, infinity, nan, number, real, smallest_normal, unordered_sum_error,
    unsigned_integer,
)

cdef enum:
    EXTREME_LANES = 32
    SEARCH_LANES = 64
    SHORT_SEARCH = 12
    # The rows of a plain sum between compensations. float32 has bits to spare.
    FLOAT_PERIOD = 64
    DOUBLE_PERIOD = 8
    BYTE_PERIOD = 128  # so many fit in an int16
    FEWEST_BYTES = 32  # in a row, for which 16-bit sums pay
    BEYOND_ANY_EXPONENT = 4096

cdef enum:  # what a search for an extreme seeks
    SMALLEST = 0
    LARGEST = 1
    BUT_NAN = 2


cdef inline void* field(void* state, int index, Folding* f) noexcept nogil:
    return <char*>state + index * f.stride


cdef inline double sum_run(
    const real* x, Py_ssize_t n, Py_ssize_t step, double scale
) noexcept nogil:
    cdef double[SUM_LANES] lanes
    cdef double rest = 0
    cdef Py_ssize_t i, lane, bulk = n - n % SUM_LANES
    for i in range(bulk, n):
        rest += x[i * step] * scale
    if bulk == 0:
        return rest
    for lane in range(SUM_LANES):
        lanes[lane] = 0
    for i in range(bulk // SUM_LANES):
        for lane in range(SUM_LANES):
            lanes[lane] += x[(i * SUM_LANES + lane) * step] * scale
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


cdef inline void sum_short_rows(
    const real* x, double* recent, Py_ssize_t outer, Py_ssize_t rows
) noexcept nogil:
    """What sum_run gives for each, in a loop that vectorises across them if rows is a constant."""
    cdef Py_ssize_t o, i
    cdef double total
    for o in range(outer):
        total = 0
        for i in range(rows):
            total += x[o * rows + i]
        recent[o] += total


cdef inline void sum_floats(const real* x, double* totals, Folding f) noexcept nogil:
    """Compensated summation of short plain sums. The fields are totals, recent and huge sums."""
    cdef double* recent = <double*>field(totals, 1, &f)
    cdef double* huge = <double*>field(totals, 2, &f)
    cdef Py_ssize_t period = FLOAT_PERIOD if real is float else DOUBLE_PERIOD, o, row, first, since
    if f.columns == 1 and f.rows > 1:
        if f.rows_before:
            carry(totals, recent, f.outer)
        if f.pitch:
            sum_transposed(x, recent, f)
        elif f.rows == 2:
            sum_short_rows(x, recent, f.outer, 2)
        elif f.rows == 3:
            sum_short_rows(x, recent, f.outer, 3)
        elif f.rows == 4:
            sum_short_rows(x, recent, f.outer, 4)
        elif f.rows < SUM_LANES:
            sum_across_rows(x, recent, f.outer, f.rows)
        else:
            for o in range(f.outer):
                recent[o] += sum_run(x + o * f.rows, f.rows, 1, 1)
        if real is double:
            redo_huge_sums(x, recent, huge, f.outer, f.rows, f.pitch)
        return
    for o in range(f.outer):
        first, row = o * f.columns, 0
        while row < f.rows:
            since = (f.rows_before + row + 1) % period
            if since == 0:
                carry(totals + first, recent + first, f.columns)
            row += add_rows(
                x + (o * f.rows + row) * f.columns, recent + first, huge + first,
                min(f.rows - row, period - since), f.columns,
            )


cdef inline Py_ssize_t add_rows(
    const real* x, double* recent, double* huge, Py_ssize_t rows, Py_ssize_t n
) noexcept nogil:
    """Add some of the rows, in order, and return how many. Several spare trips to the sums."""
    cdef Py_ssize_t i
    if real is float:
        if rows >= 4:
            independent()
            for i in range(n):
                recent[i] = recent[i] + x[i] + x[n + i] + x[2 * n + i] + x[3 * n + i]
            return 4
        if rows >= 2:
            independent()
            for i in range(n):
                recent[i] = recent[i] + x[i] + x[n + i]
            return 2
    add_row(x, recent, huge, n)
    return 1


cdef inline void redo_huge_sums(
    const double* x, double* recent, double* huge, Py_ssize_t outer, Py_ssize_t rows,
    Py_ssize_t pitch,
) noexcept nogil:
    cdef int64_t usual = 0
    cdef Py_ssize_t o
    for o in range(outer):
        usual += fabs(recent[o]) < HUGE_TERM
    for o in range(outer if usual < outer else 0):
        if not fabs(recent[o]) < HUGE_TERM:
            recent[o] = 0
            if huge[o] == huge[o]:
                huge[o] += sum_run(x + o, rows, pitch, 1 / HUGE_SCALE) if pitch else (
                    sum_run(x + o * rows, rows, 1, 1 / HUGE_SCALE)
                )


cdef inline void add_row(const real* x, double* recent, double* huge, Py_ssize_t n) noexcept nogil:
    """No recent sum is huge beforehand, so one more term cannot make it overflow."""
    cdef const real[::1] xs = view(x, n)
    # Adding this to a huge number's bits, or a NaN's, carries into the sign.
    cdef uint64_t headroom = (1ULL << 63) - double_bits(HUGE_TERM), flips = 0
    cdef double total
    cdef Py_ssize_t i
    for i in range(n):
        total = recent[i] + xs[i]
        recent[i] = total
        if real is double:
            flips |= (double_bits(total) + headroom) ^ double_bits(total)
    for i in range(n if flips >> 63 else 0):
        total = 0 if fabs(recent[i]) < HUGE_TERM else recent[i]
        huge[i] += total / HUGE_SCALE
        recent[i] = recent[i] if fabs(recent[i]) < HUGE_TERM else 0


cdef inline void sum_across_rows(
    const real* x, double* recent, Py_ssize_t outer, Py_ssize_t rows
) noexcept nogil:
    """The same for any length, with a lane for each row."""
    cdef double[SUM_LANES] lanes
    cdef Py_ssize_t group, first, lane, i, bulk = outer - outer % SUM_LANES
    for group in range(bulk // SUM_LANES):
        first = group * SUM_LANES
        for lane in range(SUM_LANES):
            lanes[lane] = 0
        for i in range(rows):
            for lane in range(SUM_LANES):
                lanes[lane] += x[(first + lane) * rows + i]
        for lane in range(SUM_LANES):
            recent[first + lane] += lanes[lane]
    sum_short_rows(x + bulk * rows, recent + bulk, outer - bulk, rows)


cdef inline void sum_lane(
    const real* x, double* sums, Py_ssize_t n, Py_ssize_t count, Py_ssize_t step
) noexcept nogil:
    """Of `count` runs of n elements, in order."""
    cdef Py_ssize_t i
    for i in range(n):
        sums[i] = 0
    for _ in range(count // 4):
        independent()
        for i in range(n):
            sums[i] = sums[i] + x[i] + x[step + i] + x[2 * step + i] + x[3 * step + i]
        x += 4 * step
    for _ in range(count & 3):
        independent()
        for i in range(n):
            sums[i] += x[i]
        x += step


cdef inline void add_to(double* sums, const double* terms, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    independent()
    for i in range(n):
        sums[i] += terms[i]


cdef inline void sum_transposed(const real* x, double* recent, Folding f) noexcept nogil:
    """What sum_run gives for each, a lane at a time. A stack adds them up in the same pairs."""
    cdef Py_ssize_t rounds = f.rows // SUM_LANES, level = f.stride // sizeof(double), leaf, pairs
    cdef double* top = f.spare
    for leaf in range(SUM_LANES if rounds else 0):
        sum_lane(
            x + (leaf % 4 * 4 + leaf // 4) * f.pitch, top, f.outer, rounds, SUM_LANES * f.pitch
        )
        pairs = leaf
        while pairs & 1:
            add_to(top - level, top, f.outer)
            top, pairs = top - level, pairs >> 1
        top += level
    sum_lane(x + rounds * SUM_LANES * f.pitch, top, f.outer, f.rows % SUM_LANES, f.pitch)
    if rounds:
        add_to(f.spare, top, f.outer)
    add_to(recent, f.spare, f.outer)


cdef inline uint64_t sum_of_bytes(const number* x, Py_ssize_t n) noexcept nogil:
    """By way of 16-bit sums, of which a vector holds four times as many."""
    cdef uint64_t total = 0
    cdef Py_ssize_t part, i
    cdef int16_t recent
    for part in range((n - 1) // BYTE_PERIOD + 1):
        recent = 0
        for i in range(part * BYTE_PERIOD, min((part + 1) * BYTE_PERIOD, n)):
            recent += <int16_t>x[i]
        total += <uint64_t>recent
    return total


cdef inline bint has_short_sums(number** operands, Folding* f) noexcept nogil:
    """Whether the second field holds each column's recent bytes, summed in 16 bits."""
    return sizeof(number) == 1 and f.columns >= FEWEST_BYTES


cdef inline void sum_columns_of_bytes(const number* x, uint64_t* totals, Folding f) noexcept nogil:
    cdef int16_t* recent = <int16_t*>field(totals, 1, &f)
    cdef Py_ssize_t n = f.columns, o, row, i
    for o in range(f.outer):
        for row in range(f.rows):
            independent()
            for i in range(n):
                recent[o * n + i] += <int16_t>x[(o * f.rows + row) * n + i]
            if (f.rows_before + row + 1) % BYTE_PERIOD == 0:
                carry_shorts(totals + o * n, recent + o * n, n)


cdef inline void carry_shorts(uint64_t* totals, int16_t* recent, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    independent()
    for i in range(n):
        totals[i], recent[i] = totals[i] + <uint64_t>recent[i], 0


cdef inline int sum_start(number** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    memset(operands[0], 0, 8 * n)
    memset(field(operands[0], 1, f), 0, 8 * n)
    if number is double:
        memset(field(operands[0], 2, f), 0, 8 * n)
    return 0


cdef inline int sum_fold(number** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    cdef const number[::1] xs = view(operands[1], f.outer * f.rows * f.columns)
    cdef uint64_t* totals = <uint64_t*>operands[0]
    cdef Py_ssize_t rows = f.rows, columns = f.columns, o, row, i
    cdef uint64_t total
    if number in real:
        sum_floats(operands[1], <double*>operands[0], f[0])
    elif has_short_sums(operands, f):
        sum_columns_of_bytes(operands[1], totals, f[0])
    elif sizeof(number) == 1 and columns == 1 and rows >= FEWEST_BYTES:
        for o in range(f.outer):
            totals[o] += sum_of_bytes(operands[1] + o * rows, rows)
    else:
        for o in range(f.outer):
            if columns == 1:
                total = totals[o]
                for i in range(o * rows, (o + 1) * rows):
                    total += <uint64_t>xs[i]
                totals[o] = total
                continue
            for row in range(o * rows, (o + 1) * rows):
                for i in range(columns):
                    totals[o * columns + i] += <uint64_t>xs[row * columns + i]
    return 0


cdef inline int sum_merge(number** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    """As a float64 sum takes in a row."""
    cdef double* recent = <double*>field(operands[0], 1, f)
    cdef double* later_recent = <double*>field(operands[1], 1, f)
    cdef double* huge = <double*>field(operands[0], 2, f)
    cdef double* later_huge = <double*>field(operands[1], 2, f)
    cdef void* totals = operands[0]
    cdef void* later = operands[1]
    cdef Py_ssize_t i
    if number in real and f.rows_before % DOUBLE_PERIOD == DOUBLE_PERIOD - 1:
        carry(<double*>totals, recent, n)
    if has_short_sums(operands, f):
        carry_shorts(<uint64_t*>later, <int16_t*>later_recent, n)
    for i in range(n):
        if number in real:
            recent[i] += (<double*>later)[i] + later_recent[i]
        else:
            (<uint64_t*>totals)[i] += (<uint64_t*>later)[i]
        if number is double:
            huge[i] += later_huge[i]
    return 0


cdef inline void divide_sums(real** operands, Py_ssize_t n, double by, Folding* f) noexcept nogil:
    cdef double* results = <double*>operands[0]
    cdef double* totals = <double*>operands[1]
    cdef double* recent = <double*>field(totals, 1, f)
    cdef double* huge = <double*>field(totals, 2, f)
    cdef int64_t found = 0
    cdef Py_ssize_t i
    for i in range(n):
        results[i] = (totals[i] + recent[i]) / by
        if real is double:
            found += huge[i] != 0
    for i in range(n if found else 0):
        if huge[i] != 0:
            results[i] = (huge[i] + (totals[i] + recent[i]) / HUGE_SCALE) / by * HUGE_SCALE


cdef inline int sum_finish(number** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    if number in real:
        divide_sums(operands, n, 1, f)
    else:
        if has_short_sums(operands, f):
            carry_shorts(<uint64_t*>operands[1], <int16_t*>field(operands[1], 1, f), n)
        memcpy(operands[0], operands[1], 8 * n)
    return 0


cdef inline int mean_start(real** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    return sum_start(operands, n, 0, f)


cdef inline int mean_fold(real** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    return sum_fold(operands, n, 0, f)


cdef inline int mean_merge(real** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    return sum_merge(operands, n, 0, f)


cdef inline int mean_finish(real** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    divide_sums(operands, n, f.count, f)
    return 0


cdef inline bint leaves_range(double a, double b) noexcept nogil:
    """Whether their product overflows or underflows."""
    cdef double size = fabs(a * b), top = infinity(a)
    return (
        (size < smallest_normal(a)) & (a != 0) & (b != 0)
        | (size == top) & (fabs(a) != top) & (fabs(b) != top)
    )


cdef inline double scaled_product(double a, double b, int64_t* exponent) noexcept nogil:
    """The product of the fractions, which rounds as that of the numbers does."""
    cdef int of_a = 0, of_b = 0
    cdef double product = frexp(a, &of_a) * frexp(b, &of_b)
    exponent[0] += <int64_t>of_a + of_b
    return product


cdef inline double multiply_run(
    const real* x, Py_ssize_t n, double product, int64_t* exponent
) noexcept nogil:
    cdef double size
    cdef Py_ssize_t i
    for i in range(n):
        size = fabs(product * x[i])
        if smallest_normal(size) <= size < infinity(size) or not leaves_range(product, x[i]):
            product *= x[i]
        else:
            product = scaled_product(product, x[i], exponent)
    return product


cdef inline void multiply_row(
    const real* x, double* products, int64_t* exponents, Py_ssize_t n
) noexcept nogil:
    cdef const real[::1] xs = view(x, n)
    cdef int64_t leaving = 0
    cdef Py_ssize_t i
    for i in range(n):
        leaving += leaves_range(products[i], xs[i])
    if leaving:
        for i in range(n):
            products[i] = scaled_product(products[i], xs[i], exponents + i)
    else:
        for i in range(n):
            products[i] *= xs[i]


cdef inline int prod_start(number** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    """A product of floats has a power of two as its second field, so it never leaves the range."""
    cdef void* products = operands[0]
    cdef Py_ssize_t i
    for i in range(n):
        if number in real:
            (<double*>products)[i] = 1
        else:
            (<uint64_t*>products)[i] = 1
    if number in real:
        memset(field(products, 1, f), 0, 8 * n)
    return 0


cdef inline int prod_fold(number** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    """In order, as NumPy's."""
    cdef const number[::1] xs = view(operands[1], f.outer * f.rows * f.columns)
    cdef double* floats = <double*>operands[0]
    cdef uint64_t* integers = <uint64_t*>operands[0]
    cdef int64_t* exponents = <int64_t*>field(floats, 1, f)
    cdef Py_ssize_t rows = f.rows, columns = f.columns, o, row, i
    for o in range(f.outer):
        if number in real:
            if columns == 1:
                floats[o] = multiply_run(operands[1] + o * rows, rows, floats[o], exponents + o)
                continue
        for row in range(o * rows, (o + 1) * rows):
            if number in real:
                i = o * columns
                multiply_row(operands[1] + row * columns, floats + i, exponents + i, columns)
            else:
                for i in range(columns):
                    integers[o * columns + i] *= <uint64_t>xs[row * columns + i]
    return 0


cdef inline int prod_merge(number** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    cdef void* products = operands[0]
    cdef void* later = operands[1]
    cdef int64_t* exponents = <int64_t*>field(products, 1, f)
    cdef int64_t* later_exponents = <int64_t*>field(later, 1, f)
    cdef Py_ssize_t i
    if number in real:
        multiply_row(<double*>later, <double*>products, exponents, n)
    for i in range(n):
        if number in real:
            exponents[i] += later_exponents[i]
        else:
            (<uint64_t*>products)[i] *= (<uint64_t*>later)[i]
    return 0


cdef inline int prod_finish(number** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    cdef double* results = <double*>operands[0]
    cdef int64_t* exponents = <int64_t*>field(operands[1], 1, f)
    cdef int64_t limit = BEYOND_ANY_EXPONENT
    cdef Py_ssize_t i
    memcpy(results, operands[1], 8 * n)
    if number in real:
        for i in range(n):
            if exponents[i]:
                results[i] = ldexp(results[i], <int>min(max(exponents[i], -limit), limit))
    return 0


cdef inline number extreme(number x, number y, int seeks) noexcept nogil:
    if seeks & BUT_NAN:
        return fmax(x, y) if seeks & LARGEST else fmin(x, y)
    return maximum(x, y) if seeks & LARGEST else minimum(x, y)


cdef inline number larger(number x, number y, int seeks) noexcept nogil:
    """One instruction, which ignores the sign of zero, and gives y if either is NaN."""
    return x if (x > y if seeks & LARGEST else x < y) else y


cdef inline number worst(number like, int seeks) noexcept nogil:
    cdef number lowest
    if number in real:
        return -infinity(like) if seeks & LARGEST else infinity(like)
    else:
        lowest = 0 if number in unsigned_integer else <number>(1ULL << (8 * sizeof(number) - 1))
        return lowest if seeks & LARGEST else <number>~lowest


cdef inline number exact_extreme(
    const number* x, Py_ssize_t n, number best, int seeks
) noexcept nogil:
    cdef number[SUM_LANES] lanes
    cdef Py_ssize_t i, lane, bulk = 0
    # A compiler finds lanes by itself for integers only.
    if number in real and n >= 2 * SUM_LANES:
        bulk = n - n % SUM_LANES
        for lane in range(SUM_LANES):
            lanes[lane] = best
        for i in range(bulk // SUM_LANES):
            for lane in range(SUM_LANES):
                lanes[lane] = extreme(lanes[lane], x[i * SUM_LANES + lane], seeks)
        for lane in range(SUM_LANES):
            best = extreme(best, lanes[lane], seeks)
    for i in range(bulk, n):
        best = extreme(best, x[i], seeks)
    return best


cdef inline number extreme_of_run(
    const number* x, Py_ssize_t n, number best, int seeks
) noexcept nogil:
    """Floats take the exact way only if the result is a zero, or NaN may have a say in it."""
    cdef number[EXTREME_LANES] lanes, sums
    cdef const number* part
    cdef Py_ssize_t i, lane
    if number in real and n >= EXTREME_LANES:
        for lane in range(EXTREME_LANES):
            lanes[lane], sums[lane] = worst(best, seeks), 0
        # The last part overlaps the one before. Taken first, it would upset the CPU's prefetching.
        for i in range((n - 1) // EXTREME_LANES + 1):
            part = x + min(i * EXTREME_LANES, n - EXTREME_LANES)
            for lane in range(EXTREME_LANES):
                lanes[lane] = larger(part[lane], lanes[lane], seeks)
                sums[lane] += part[lane]
        halve(&lanes[0], &sums[0], EXTREME_LANES // 2, seeks)
        halve(&lanes[0], &sums[0], EXTREME_LANES // 4, seeks)
        halve(&lanes[0], &sums[0], EXTREME_LANES // 8, seeks)
        for lane in range(1, EXTREME_LANES // 8):
            lanes[0] = larger(lanes[lane], lanes[0], seeks)
            sums[0] += sums[lane]
        if lanes[0] != 0 and (
            lanes[0] != worst(best, seeks) if seeks & BUT_NAN else sums[0] == sums[0]
        ):
            return extreme(best, lanes[0], seeks)
    return exact_extreme(x, n, best, seeks)


cdef inline void halve(number* lanes, number* sums, int half, int seeks) noexcept nogil:
    cdef int lane
    for lane in range(half):
        lanes[lane] = larger(lanes[lane + half], lanes[lane], seeks)
        sums[lane] += sums[lane + half]


cdef inline int start_extreme(number* best, Py_ssize_t n, int seeks) noexcept nogil:
    cdef number start = worst(best[0], seeks)
    cdef Py_ssize_t i
    if number in real and seeks & BUT_NAN:
        start = nan(start)
    for i in range(n):
        best[i] = start
    return 0


cdef inline void extreme_across_rows(
    const number* x, number* best, Py_ssize_t outer, Py_ssize_t rows, int seeks
) noexcept nogil:
    cdef Py_ssize_t o, i
    for i in range(rows):
        for o in range(outer):
            best[o] = extreme(best[o], x[o * rows + i], seeks)


cdef inline int fold_extreme(number** operands, Folding f, int seeks) noexcept nogil:
    cdef const number[::1] xs = view(operands[1], f.outer * f.rows * f.columns)
    cdef number* best = operands[0]
    cdef Py_ssize_t o, row, i
    if number in real and f.columns == 1 and f.rows < EXTREME_LANES and f.outer >= 8:
        extreme_across_rows(operands[1], best, f.outer, f.rows, seeks)
        return 0
    for o in range(f.outer):
        if f.columns == 1:
            best[o] = extreme_of_run(operands[1] + o * f.rows, f.rows, best[o], seeks)
            continue
        for row in range(o * f.rows, (o + 1) * f.rows):
            for i in range(f.columns):
                best[o * f.columns + i] = extreme(
                    best[o * f.columns + i], xs[row * f.columns + i], seeks
                )
    return 0


cdef inline int merge_extreme(number** operands, Py_ssize_t n, int seeks) noexcept nogil:
    cdef number* best = operands[0]
    cdef number* later = operands[1]
    cdef Py_ssize_t i
    for i in range(n):
        best[i] = extreme(best[i], later[i], seeks)
    return 0


cdef inline int min_start(number** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    return start_extreme(operands[0], n, SMALLEST)


cdef inline int min_fold(number** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    return fold_extreme(operands, f[0], SMALLEST)


cdef inline int min_merge(number** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    return merge_extreme(operands, n, SMALLEST)


cdef inline int min_finish(number** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    memcpy(operands[0], operands[1], sizeof(number) * n)
    return 0


cdef inline int max_start(number** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    return start_extreme(operands[0], n, LARGEST)


cdef inline int max_fold(number** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    return fold_extreme(operands, f[0], LARGEST)


cdef inline int max_merge(number** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    return merge_extreme(operands, n, LARGEST)


cdef inline int max_finish(number** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    return min_finish(operands, n, 0, f)


cdef inline int nanmin_start(real** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    return start_extreme(operands[0], n, SMALLEST | BUT_NAN)


cdef inline int nanmin_fold(real** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    return fold_extreme(operands, f[0], SMALLEST | BUT_NAN)


cdef inline int nanmin_merge(real** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    return merge_extreme(operands, n, SMALLEST | BUT_NAN)


cdef inline int nanmin_finish(real** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    return min_finish(operands, n, 0, f)


cdef inline int nanmax_start(real** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    return start_extreme(operands[0], n, LARGEST | BUT_NAN)


cdef inline int nanmax_fold(real** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    return fold_extreme(operands, f[0], LARGEST | BUT_NAN)


cdef inline int nanmax_merge(real** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    return merge_extreme(operands, n, LARGEST | BUT_NAN)


cdef inline int nanmax_finish(real** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    return min_finish(operands, n, 0, f)


cdef inline bint are_all(const number* truths, Py_ssize_t n, bint wanted) noexcept nogil:
    """With no early exit, so that it vectorises."""
    cdef number others = 0
    cdef Py_ssize_t i
    for i in range(n):
        others = maximum(others, <number>((truths[i] != 0) != wanted))
    return others == 0


cdef inline int any_start(number** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    return max_start(operands, n, 0, f)


cdef inline int any_fold(number** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    max_fold(operands, n, 0, f)
    return are_all(operands[0], n, True)


cdef inline int any_merge(number** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    return max_merge(operands, n, 0, f)


cdef inline int any_finish(number** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    return max_finish(operands, n, 0, f)


cdef inline int all_start(number** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    return min_start(operands, n, 0, f)


cdef inline int all_fold(number** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    min_fold(operands, n, 0, f)
    return are_all(operands[0], n, False)


cdef inline int all_merge(number** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    return min_merge(operands, n, 0, f)


cdef inline int all_finish(number** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    return min_finish(operands, n, 0, f)


cdef inline bint beats(number x, number best, int seeks) noexcept nogil:
    """Whether x takes the place of an earlier element. The first NaN stays."""
    return (best == best) & ((x > best if seeks & LARGEST else x < best) | (x != x))


cdef inline int first_in_part(const number* x, int n, number value) noexcept nogil:
    cdef int first = n - 1, i
    for i in range(n):
        first = min(first, i if (x[i] == value) | (x[i] != x[i]) else n)
    return first


cdef inline int64_t first_of(const number* x, Py_ssize_t n, number value) noexcept nogil:
    """The index of the value, or of the first NaN. Another thread may have removed it."""
    cdef Py_ssize_t start = 0, i
    cdef int found = False
    if n < SEARCH_LANES:
        while start < n - 1 and x[start] != value and x[start] == x[start]:
            start += 1
        return start
    while start < n - SEARCH_LANES:
        for i in range(start, start + SEARCH_LANES):
            found |= (x[i] == value) | (x[i] != x[i])
        if found:
            break
        start = min(start + SEARCH_LANES, n - SEARCH_LANES)
    return start + first_in_part(x + start, SEARCH_LANES, value)


cdef inline int start_index(number* best, Py_ssize_t n, Folding* f, int seeks) noexcept nogil:
    """The fields are the best value, its index, and in the first element the rows seen."""
    memset(field(best, 1, f), 0, 8 * n)
    memset(field(best, 2, f), 0, 8)
    return start_extreme(best, n, seeks)


cdef inline int fold_index(number** operands, Folding f, int seeks) noexcept nogil:
    cdef const number[::1] xs = view(operands[1], f.outer * f.rows * f.columns)
    cdef number* best = operands[0]
    cdef int64_t* index = <int64_t*>field(best, 1, &f)
    cdef const number* run
    cdef Py_ssize_t o, row, i
    cdef number x
    cdef bint better
    for o in range(f.outer):
        if f.columns == 1 and f.rows < SHORT_SEARCH:  # with no branch, which would be a guess
            x, i = best[o], index[o] - f.rows_before
            for row in range(f.rows):
                i += beats(xs[o * f.rows + row], x, seeks) * (row - i)
                x = extreme(x, xs[o * f.rows + row], seeks)
            best[o], index[o] = x, f.rows_before + i
            continue
        if f.columns == 1:
            run = operands[1] + o * f.rows
            x = extreme_of_run(run, f.rows, run[0], seeks)
            if beats(x, best[o], seeks):
                best[o], index[o] = x, f.rows_before + first_of(run, f.rows, x)
            continue
        for row in range(f.rows):
            for i in range(o * f.columns, (o + 1) * f.columns):
                x = xs[(o * (f.rows - 1) + row) * f.columns + i]
                better = beats(x, best[i], seeks)
                best[i] = x if better else best[i]
                index[i] = f.rows_before + row if better else index[i]
    (<int64_t*>field(best, 2, &f))[0] += f.rows
    return 0


cdef inline int merge_index(
    number** operands, Py_ssize_t n, Folding* f, int seeks
) noexcept nogil:
    cdef number* best = operands[0]
    cdef number* later = operands[1]
    cdef int64_t* index = <int64_t*>field(best, 1, f)
    cdef int64_t* later_index = <int64_t*>field(later, 1, f)
    cdef int64_t* seen = <int64_t*>field(best, 2, f)
    cdef Py_ssize_t rows_before = seen[0], i
    cdef bint better
    for i in range(n):
        better = beats(later[i], best[i], seeks)
        best[i] = later[i] if better else best[i]
        index[i] = rows_before + later_index[i] if better else index[i]
    seen[0] += (<int64_t*>field(later, 2, f))[0]
    return 0


cdef inline int argmin_start(number** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    return start_index(operands[0], n, f, SMALLEST)


cdef inline int argmin_fold(number** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    return fold_index(operands, f[0], SMALLEST)


cdef inline int argmin_merge(number** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    return merge_index(operands, n, f, SMALLEST)


cdef inline int argmin_finish(number** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    memcpy(operands[0], field(operands[1], 1, f), 8 * n)
    return 0


cdef inline int argmax_start(number** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    return start_index(operands[0], n, f, LARGEST)


cdef inline int argmax_fold(number** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    return fold_index(operands, f[0], LARGEST)


cdef inline int argmax_merge(number** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    return merge_index(operands, n, f, LARGEST)


cdef inline int argmax_finish(number** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    return argmin_finish(operands, n, 0, f)
