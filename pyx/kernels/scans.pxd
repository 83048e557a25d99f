"""Running totals, in NumPy's order. The result may be the input."""

from tensorops._core.kernels.view cimport independent, view
from tensorops._core.scalar.numbers cimport number

cdef enum Join:
    ADD, MULTIPLY, MINIMUM, MAXIMUM

cdef enum:
    ROWS_IN_STEP = 4  # each waits for its own last total, so together they fill the pipeline


cdef inline number joined(Join join, number total, number x) noexcept nogil:
    if join == ADD:
        return total + x
    if join == MULTIPLY:
        return total * x
    if join == MINIMUM:
        x = total if total < x else x
    else:
        x = total if total > x else x
    return total if total != total else x


cdef inline void scan_rows(
    Join join, const number* x, number* out, Py_ssize_t rows, Py_ssize_t length
) noexcept nogil:
    """Along each of the rows, which lie end to end."""
    cdef const number[::1] xs = view(x, rows * length)
    cdef number[::1] outs = view(out, rows * length)
    cdef Py_ssize_t start = 0, i, j, k, m
    cdef number a, b, c, d
    while start + ROWS_IN_STEP * length <= rows * length:
        j, k, m = start + length, start + 2 * length, start + 3 * length
        a, b, c, d = xs[start], xs[j], xs[k], xs[m]
        outs[start], outs[j], outs[k], outs[m] = a, b, c, d
        for i in range(1, length):
            a, b = joined(join, a, xs[start + i]), joined(join, b, xs[j + i])
            c, d = joined(join, c, xs[k + i]), joined(join, d, xs[m + i])
            outs[start + i], outs[j + i], outs[k + i], outs[m + i] = a, b, c, d
        start += ROWS_IN_STEP * length
    while start < rows * length:
        a = outs[start] = xs[start]
        for i in range(start + 1, start + length):
            a = outs[i] = joined(join, a, xs[i])
        start += length


cdef inline void scan_columns(
    Join join, const number* x, number* out, Py_ssize_t length, Py_ssize_t columns, Py_ssize_t pitch
) noexcept nogil:
    """Down each of the columns, whose rows are `pitch` elements apart."""
    cdef const number[::1] xs = view(x, (length - 1) * pitch + columns)
    cdef number[::1] outs = view(out, (length - 1) * pitch + columns)
    cdef Py_ssize_t row, i
    independent()
    for i in range(columns):
        outs[i] = xs[i]
    for row in range(1, length):
        independent()
        for i in range(row * pitch, row * pitch + columns):
            outs[i] = joined(join, outs[i - pitch], xs[i])
