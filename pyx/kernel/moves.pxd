"""Copies between strided memory and contiguous blocks. Any address may be unaligned."""

from libc.stdint cimport uint16_t, uint32_t, uint64_t
from libc.stdlib cimport labs
from libc.string cimport memcpy

from scalar.numbers cimport unsigned_integer

cdef extern from * nogil:
    uint16_t __builtin_bswap16(uint16_t) noexcept
    uint32_t __builtin_bswap32(uint32_t) noexcept
    uint64_t __builtin_bswap64(uint64_t) noexcept
    void __builtin_prefetch(const void* address) noexcept

cdef enum:
    LINE = 64
    SIDE = 4
    ROWS_AHEAD = 4


cdef inline void prefetch_run(const char* start, Py_ssize_t size) noexcept nogil:
    cdef size_t line
    for line in range(<size_t>start // LINE, (<size_t>start + size - 1) // LINE + 1):
        __builtin_prefetch(<void*>(line * LINE))


cdef inline void move_grid(
    char* to, Py_ssize_t to_row, Py_ssize_t to_column,
    const char* source, Py_ssize_t source_row, Py_ssize_t source_column,
    Py_ssize_t rows, Py_ssize_t columns, size_t size,
) noexcept nogil:
    cdef Py_ssize_t row, column
    cdef uint64_t item = 0
    for row in range(rows):
        for column in range(columns):
            memcpy(&item, source + row * source_row + column * source_column, size)
            memcpy(to + row * to_row + column * to_column, &item, size)


cdef inline void copy_rows(
    char* to, Py_ssize_t to_row, const char* source, Py_ssize_t source_row,
    Py_ssize_t rows, Py_ssize_t size,
) noexcept nogil:
    cdef Py_ssize_t row
    for row in range(rows):
        if row + ROWS_AHEAD < rows:
            prefetch_run(source + (row + ROWS_AHEAD) * source_row, size)
            prefetch_run(to + (row + ROWS_AHEAD) * to_row, size)
        memcpy(to + row * to_row, source + row * source_row, size)


cdef inline void repeat_each(
    unsigned_integer* to, const char* source, Py_ssize_t rows, Py_ssize_t times
) noexcept nogil:
    cdef Py_ssize_t row, column
    cdef unsigned_integer item = 0
    for row in range(rows):
        memcpy(&item, source + row * sizeof(item), sizeof(item))
        for column in range(times):
            to[row * times + column] = item


cdef inline void transpose_square(
    unsigned_integer* block, Py_ssize_t width, const char* source, Py_ssize_t column
) noexcept nogil:
    # Small enough for a compiler to keep in registers and shuffle.
    cdef unsigned_integer[SIDE * SIDE] square, turned
    cdef Py_ssize_t i, j
    for j in range(SIDE):
        memcpy(square + j * SIDE, source + j * column, SIDE * sizeof(unsigned_integer))
    for j in range(SIDE):
        for i in range(SIDE):
            turned[i * SIDE + j] = square[j * SIDE + i]
    for i in range(SIDE):
        memcpy(<char*>block + i * width, turned + i * SIDE, SIDE * sizeof(unsigned_integer))


cdef inline void transpose(
    unsigned_integer* block, Py_ssize_t width, const char* source, Py_ssize_t column,
    Py_ssize_t rows, Py_ssize_t columns,
) noexcept nogil:
    """Gather contiguous columns, in squares of which the last in a line overlap."""
    cdef Py_ssize_t size = sizeof(unsigned_integer), top, left, i, j
    for j in range((columns - 1) // SIDE + 1):
        left = min(j * SIDE, columns - SIDE)
        for i in range(left + 2 * SIDE, left + 3 * SIDE):
            prefetch_run(source + i * column, rows * size)
        for i in range((rows - 1) // SIDE + 1):
            top = min(i * SIDE, rows - SIDE)
            transpose_square(
                <unsigned_integer*>(<char*>block + top * width) + left, width,
                source + top * size + left * column, column,
            )


cdef inline void gather(
    unsigned_integer* block, Py_ssize_t width, const char* source,
    Py_ssize_t row, Py_ssize_t column, Py_ssize_t rows, Py_ssize_t columns,
) noexcept nogil:
    # Each case repeats the general loop with constant strides, which lets it vectorise.
    cdef char* to = <char*>block
    cdef Py_ssize_t size = sizeof(unsigned_integer)
    cdef bint repeats = column == 0 and (rows == 1 or row == size and width == columns * size)
    if repeats and columns == 2:
        repeat_each(block, source, rows, 2)
    elif repeats and columns == 3:
        repeat_each(block, source, rows, 3)
    elif repeats and columns == 4:
        repeat_each(block, source, rows, 4)
    elif repeats and columns >= 8:
        repeat_each(block, source, rows, columns)
    elif row == size and labs(column) >= LINE and rows >= SIDE and columns >= SIDE:
        transpose(block, width, source, column, rows, columns)
    elif rows > columns and columns < 8 or 0 < labs(row) < labs(column) and rows >= 8:
        move_grid(to, size, width, source, column, row, columns, rows, size)
    elif column == size:
        copy_rows(to, width, source, row, rows, columns * size)
    elif column == -size:
        move_grid(to, width, size, source, row, -size, rows, columns, size)
    elif column == 2 * size:
        move_grid(to, width, size, source, row, 2 * size, rows, columns, size)
    elif column == 3 * size:
        move_grid(to, width, size, source, row, 3 * size, rows, columns, size)
    elif column == 4 * size:
        move_grid(to, width, size, source, row, 4 * size, rows, columns, size)
    else:
        move_grid(to, width, size, source, row, column, rows, columns, size)


cdef inline void scatter(
    const unsigned_integer* block, Py_ssize_t width, char* to, Py_ssize_t row, Py_ssize_t column,
    Py_ssize_t rows, Py_ssize_t columns,
) noexcept nogil:
    cdef const char* source = <const char*>block
    cdef Py_ssize_t size = sizeof(unsigned_integer)
    if rows > columns and columns < 8 or labs(row) < labs(column) and rows >= 8:
        move_grid(to, column, row, source, size, width, columns, rows, size)
    elif column == size:
        copy_rows(to, row, source, width, rows, columns * size)
    else:
        move_grid(to, row, column, source, width, size, rows, columns, size)


cdef inline int swap_bytes(
    const unsigned_integer* x, void* y, void* z, unsigned_integer* out, Py_ssize_t n, int scalars
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        if unsigned_integer is uint16_t:
            out[i] = __builtin_bswap16(x[i])
        elif unsigned_integer is uint32_t:
            out[i] = __builtin_bswap32(x[i])
        else:
            out[i] = __builtin_bswap64(x[i])
    return 0
