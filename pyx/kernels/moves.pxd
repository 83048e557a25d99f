"""Copies between strided memory and contiguous blocks. Any address may be unaligned.

Nothing is read before a grid's first element or after its last, and nothing is
written between its elements. Strides are in bytes. Many calls here differ only in
a constant: once inlined, each is a loop that the compiler can vectorise.
"""

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from tensorops._core.base.intrinsics cimport fetch_into_second_level
from tensorops._core.kernels.signatures cimport ADDRESS_OF_ZERO
from tensorops._core.scalar.numbers cimport unsigned_integer

cdef extern from * nogil:
    """
    #include <stdint.h>
    #include <string.h>
    #define BY_SIZE(f, size, x, y) \\
        (size == 1 ? f##8(x, y) : size == 2 ? f##16(x, y) : size == 4 ? f##32(x, y) : f##64(x, y))
    #ifdef __AVX2__
    #include <immintrin.h>
    typedef __m256i Lanes;
    #define load_lanes(first, second) _mm256_loadu2_m128i((void *) (second), (void *) (first))
    #define zip_low(x, y, size) BY_SIZE(_mm256_unpacklo_epi, size, x, y)
    #define zip_high(x, y, size) BY_SIZE(_mm256_unpackhi_epi, size, x, y)
    #else
    typedef unsigned char Lanes __attribute__((vector_size(16)));
    static inline Lanes load_lanes(const char *first, const char *second) {
        Lanes x;
        memcpy(&x, first, 16);
        return x;
    }
    #define ZIP_1(i, n) ((i) / n % 2 * 16 + (i) / n / 2 * n + (i) % n)
    #define ZIP_4(i, n) ZIP_1(i, n), ZIP_1(i + 1, n), ZIP_1(i + 2, n), ZIP_1(i + 3, n)
    #define ZIP_16(i, n) ZIP_4(i, n), ZIP_4(i + 4, n), ZIP_4(i + 8, n), ZIP_4(i + 12, n)
    #ifdef __clang__
    #define ZIP(x, y, i, size) __builtin_shufflevector(x, y, ZIP_16(i, size))
    #else
    #define ZIP(x, y, i, size) __builtin_shuffle(x, y, (Lanes) {ZIP_16(i, size)})
    #endif
    #define ZIP_FROM(i, x, y, size) (size == 1 ? ZIP(x, y, i, 1) : size == 2 ? ZIP(x, y, i, 2) \\
        : size == 4 ? ZIP(x, y, i, 4) : ZIP(x, y, i, 8))
    #define zip_low(x, y, size) ZIP_FROM(0, x, y, size)
    #define zip_high(x, y, size) ZIP_FROM(16, x, y, size)
    #endif
    typedef char Piece __attribute__((vector_size(sizeof(Lanes)), aligned(1)));
    #define store_lanes(to, x) (*(Piece *) (to) = (Piece) (x))
    #define copy_lanes(to, source) (*(Piece *) (to) = *(const Piece *) (source))
    #define SPLAT(type, x) \\
        (Lanes) ((type __attribute__((vector_size(sizeof(Lanes))))) {0} + (type) (x))
    #define splat(x) (sizeof(x) == 1 ? SPLAT(uint8_t, x) : sizeof(x) == 2 ? SPLAT(uint16_t, x) \\
        : sizeof(x) == 4 ? SPLAT(uint32_t, x) : SPLAT(uint64_t, x))
    #ifdef __AVX512BW__
    #define CAN_SPREAD 1
    #define spread_lane(to, source, order, mask) _mm512_mask_storeu_epi8(to, mask, \\
        _mm512_shuffle_epi8(_mm512_broadcast_i32x4(_mm_loadu_si128((void *) (source))), \\
                            _mm512_loadu_si512(order)))
    #else
    #define CAN_SPREAD 0
    #define spread_lane(to, source, order, mask) ((void) (order))
    #endif
    """
    ctypedef struct Lanes:  # a vector of one or two lanes of 16 bytes
        pass
    Lanes load_lanes(const char* first, const char* second) noexcept
    void store_lanes(char* to, Lanes x) noexcept
    void copy_lanes(char* to, const char* source) noexcept
    Lanes splat(...) noexcept
    # Alternate the items of x and y, from one half of each lane.
    Lanes zip_low(Lanes x, Lanes y, size_t size) noexcept
    Lanes zip_high(Lanes x, Lanes y, size_t size) noexcept
    # to[i] = source[order[i]], for those i below 64 whose bit is set in the mask.
    void spread_lane(char* to, const char* source, const uint8_t* order, uint64_t mask) noexcept
    const bint CAN_SPREAD

cdef enum:
    LANE = 16
    LINE = 64
    WIDE = 16
    LONG_ROW = 16384  # bytes; below, the `rep movsb` of libc's memcpy is slower than a loop
    FAR = 1024  # the stride from which the CPU's own prefetching falls behind
    ROWS_AHEAD = 4
    TRANSPOSE_AHEAD = 32  # runs; many more, and those a power of two apart evict each other
    PATTERN = 256  # the bytes to which a short row is repeated before it is copied as one

# One side of a copy.
cdef struct Grid:
    char* data
    Py_ssize_t row
    Py_ssize_t column

ctypedef void (*GridCopy)(
    const Grid*, const Grid*, Py_ssize_t, Py_ssize_t, const void*
) noexcept nogil
ctypedef void (*RowCopy)(
    char*, Py_ssize_t, const char*, Py_ssize_t, Py_ssize_t, Py_ssize_t
) noexcept nogil


cdef inline void* out_of_line(void* function) noexcept nogil:
    """Hide which function this is, so that its callers share one copy."""
    cdef volatile size_t address = <size_t>function
    return <void*>address


cdef inline Py_ssize_t span(Py_ssize_t stride) noexcept nogil:
    return max(stride, -stride)


cdef inline void prefetch_run(const char* start, Py_ssize_t size) noexcept nogil:
    cdef size_t line = <size_t>start & -LINE
    while line < <size_t>start + size:
        fetch_into_second_level(<void*>line)
        line += LINE


cdef inline void copy_item(char* to, const char* source, unsigned_integer item) noexcept nogil:
    memcpy(&item, source, sizeof(item))
    memcpy(to, &item, sizeof(item))


cdef inline void copy_pair(char* to, const char* source, Py_ssize_t second) noexcept nogil:
    copy_lanes(to, source)
    copy_lanes(to + second, source + second)


cdef inline void copy_ends(
    char* to, Py_ssize_t to_row, const char* source, Py_ssize_t source_row,
    Py_ssize_t rows, Py_ssize_t size, Py_ssize_t piece,
) noexcept nogil:
    """Rows of one to two pieces, as a first and a last piece that may overlap."""
    for _ in range(rows):
        memcpy(to, source, piece)
        memcpy(to + size - piece, source + size - piece, piece)
        to += to_row
        source += source_row


cdef inline void copy_rows_inline(
    char* to, Py_ssize_t to_row, const char* source, Py_ssize_t source_row,
    Py_ssize_t rows, Py_ssize_t size,
) noexcept nogil:
    cdef Py_ssize_t row, i, vector = sizeof(Lanes), pair = 2 * vector
    cdef bint far_source = span(source_row) >= FAR, far_target = span(to_row) >= FAR
    if size <= 2:
        copy_ends(to, to_row, source, source_row, rows, size, 1)
    elif size <= 4:
        copy_ends(to, to_row, source, source_row, rows, size, 2)
    elif size <= 8:
        copy_ends(to, to_row, source, source_row, rows, size, 4)
    elif size <= 16:
        copy_ends(to, to_row, source, source_row, rows, size, 8)
    elif size <= 32:
        copy_ends(to, to_row, source, source_row, rows, size, 16)
    elif size <= pair:
        for _ in range(rows):
            copy_pair(to, source, size - vector)
            to += to_row
            source += source_row
    else:
        for row in range(rows):
            if far_source and row + ROWS_AHEAD < rows:
                prefetch_run(source + ROWS_AHEAD * source_row, size)
            if far_target and row + ROWS_AHEAD < rows:
                prefetch_run(to + ROWS_AHEAD * to_row, size)
            if size >= LONG_ROW:
                memcpy(to, source, size)
            else:
                i = 0
                while i + pair < size:
                    copy_pair(to + i, source + i, vector)
                    i += pair
                if size - i > vector:
                    copy_lanes(to + i, source + i)
                copy_lanes(to + size - vector, source + size - vector)
            to += to_row
            source += source_row


cdef inline void copy_rows(
    char* to, Py_ssize_t to_row, const char* source, Py_ssize_t source_row,
    Py_ssize_t rows, Py_ssize_t size,
) noexcept nogil:
    (<RowCopy>out_of_line(<void*>copy_rows_inline))(to, to_row, source, source_row, rows, size)


cdef inline void repeat_first_row(
    char* block, Py_ssize_t width, Py_ssize_t rows, Py_ssize_t size
) noexcept nogil:
    cdef Py_ssize_t group = 1
    if width == size:
        while group * size < PATTERN and 2 * group <= rows:
            copy_rows(block + group * size, 0, block, 0, 1, group * size)
            group *= 2
    copy_rows(block + group * width, group * width, block, 0, rows // group - 1, group * size)
    if rows % group:
        copy_rows(block + (rows - rows % group) * size, 0, block, 0, 1, rows % group * size)


cdef inline void copy_items(
    Grid to, Grid source, Py_ssize_t rows, Py_ssize_t columns, size_t size
) noexcept nogil:
    """Any strides, an item at a time."""
    cdef char* target
    cdef const char* item
    cdef Py_ssize_t row, k
    for row in range(rows):
        target, item = to.data + row * to.row, source.data + row * source.row
        for _ in range(columns // 4):
            for k in range(4):
                memcpy(target + k * to.column, item + k * source.column, size)
            target += 4 * to.column
            item += 4 * source.column
        for k in range(columns & 3):
            memcpy(target + k * to.column, item + k * source.column, size)


cdef inline void pick(
    Grid to, Grid source, Py_ssize_t rows, Py_ssize_t columns, Py_ssize_t step,
    unsigned_integer like,
) noexcept nogil:
    """Contiguous rows from items that are `step` items apart."""
    cdef Py_ssize_t size = sizeof(like), i
    for _ in range(rows):
        for i in range(columns):
            copy_item(to.data + i * size, source.data + i * step * size, like)
        to.data += to.row
        source.data += source.row


cdef inline void spread(
    Grid to, Grid source, Py_ssize_t rows, Py_ssize_t columns, Py_ssize_t size
) noexcept nogil:
    """The reverse of pick, for steps of 2 to 4, by stores whose masks leave out the gaps."""
    cdef uint8_t[LINE] order
    cdef uint64_t mask = 0
    cdef Py_ssize_t items = LANE // size, i, byte
    for i in range(LINE):
        order[i] = 0
    for i in range(items):
        mask |= ((1ULL << size) - 1) << (i * to.column)
        for byte in range(size):
            order[i * to.column + byte] = i * size + byte
    for _ in range(rows):
        i = 0
        while i < columns:
            i = min(i, columns - items)
            spread_lane(to.data + i * to.column, source.data + i * size, order, mask)
            i += items
        to.data += to.row
        source.data += source.row


cdef inline void split(
    Grid to, const char* source, Py_ssize_t channels, Py_ssize_t n, unsigned_integer like
) noexcept nogil:
    """A row for each channel of n packed pixels."""
    cdef Py_ssize_t size = sizeof(like), i, k
    for i in range(n):
        for k in range(channels):
            copy_item(to.data + k * to.row + i * size, source + (i * channels + k) * size, like)


cdef inline void join(
    char* to, const char* source, Py_ssize_t plane, Py_ssize_t n, Py_ssize_t channels,
    unsigned_integer like,
) noexcept nogil:
    """The reverse of split."""
    cdef unsigned_integer[4] pixel
    cdef Py_ssize_t size = sizeof(like), i, k
    for i in range(n):
        for k in range(channels):
            memcpy(&like, source + k * plane + i * size, size)
            pixel[k] = like
        for k in range(channels):
            like = pixel[k]
            memcpy(to + (i * channels + k) * size, &like, size)


cdef inline void repeat_each(
    Grid to, Grid source, Py_ssize_t rows, Py_ssize_t columns, unsigned_integer item
) noexcept nogil:
    """Fill each row with its item. Rows shorter than a vector must have no gaps between them."""
    cdef Py_ssize_t vector = sizeof(Lanes), size = columns * sizeof(item), row, i, bulk = rows
    cdef Lanes filled
    cdef char* start
    if size < vector:
        # A store runs on into the next rows, which are written after it.
        bulk = max(rows - (vector - 1) // size, 0)
    if size <= vector:
        for row in range(bulk):
            memcpy(&item, source.data + row * source.row, sizeof(item))
            store_lanes(to.data + row * to.row, splat(item))
        for i in range(bulk * columns, rows * columns):
            copy_item(to.data + i * sizeof(item), source.data + i // columns * source.row, item)
        return
    for row in range(rows):
        memcpy(&item, source.data + row * source.row, sizeof(item))
        filled = splat(item)
        start, i = to.data + row * to.row, size - vector
        store_lanes(start, filled)
        while i > vector:
            store_lanes(start + i, filled)
            store_lanes(start + i - vector, filled)
            i -= 2 * vector
        if i > 0:
            store_lanes(start + i, filled)


cdef inline void zip_halves(
    Lanes* to, const Lanes* source, Py_ssize_t side, size_t size
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(side // 2):
        to[2 * i] = zip_low(source[i], source[i + side // 2], size)
        to[2 * i + 1] = zip_high(source[i], source[i + side // 2], size)


cdef inline void transpose_patch(
    Grid to, Grid source, Py_ssize_t top, Py_ssize_t left, Py_ssize_t size
) noexcept nogil:
    """A square in each lane. Zipping its halves log2(side) times transposes it."""
    cdef Lanes[LANE] even, odd
    cdef Py_ssize_t side = LANE // size, i
    cdef const char* first = source.data + top * size + left * source.column
    cdef char* target = to.data + top * to.row + left * size
    for i in range(side):
        even[i] = load_lanes(first + i * source.column, first + (i + side) * source.column)
    zip_halves(odd, even, side, size)
    if side >= 4:
        zip_halves(even, odd, side, size)
    if side >= 8:
        zip_halves(odd, even, side, size)
    if side >= 16:
        zip_halves(even, odd, side, size)
    for i in range(side):
        store_lanes(target + i * to.row, even[i] if side == 4 or side == 16 else odd[i])


cdef inline void transpose(
    Grid to, Grid source, Py_ssize_t rows, Py_ssize_t columns, Py_ssize_t size
) noexcept nogil:
    """Contiguous rows from contiguous columns, in patches of which the last in a line overlap."""
    cdef Py_ssize_t height = LANE // size, width = sizeof(Lanes) // size, top = 0, left = 0, i
    # Finish with each cache line of the more scattered side, or of the one with shorter runs.
    if columns >= rows if min(span(source.column), span(to.row)) >= FAR else (
        span(source.column) >= span(to.row)
    ):
        while left < columns:
            left, top = min(left, columns - width), 0
            if span(source.column) >= FAR:
                for i in range(left + TRANSPOSE_AHEAD, left + TRANSPOSE_AHEAD + width):
                    prefetch_run(source.data + i * source.column, rows * size)
            while top < rows - height:
                transpose_patch(to, source, top, left, size)
                top += height
            transpose_patch(to, source, rows - height, left, size)
            left += width
        return
    while top < rows:
        top, left = min(top, rows - height), 0
        if span(to.row) >= FAR:
            for i in range(top + TRANSPOSE_AHEAD, top + TRANSPOSE_AHEAD + height):
                prefetch_run(to.data + i * to.row, columns * size)
        while left < columns - width:
            transpose_patch(to, source, top, left, size)
            left += width
        transpose_patch(to, source, top, columns - width, size)
        top += height


cdef inline void flip(
    Grid* to, Grid* source, Py_ssize_t* rows, Py_ssize_t* columns
) noexcept nogil:
    """Describe the same copy with rows and columns exchanged."""
    to.row, to.column = to.column, to.row
    source.row, source.column = source.column, source.row
    rows[0], columns[0] = columns[0], rows[0]


cdef inline void mirror(Grid* grid, Py_ssize_t columns) noexcept nogil:
    grid.data += (columns - 1) * grid.column
    grid.column = -grid.column


cdef inline bint runs_better_flipped(
    Grid to, Grid source, Py_ssize_t rows, Py_ssize_t columns
) noexcept nogil:
    """The inner loop should not be very short, and should take the smaller steps."""
    if min(rows, columns) < 8:
        return rows > columns
    return max(span(to.row), span(source.row)) < max(span(to.column), span(source.column))


cdef inline bint fill_rows(
    Grid to, Grid source, Py_ssize_t rows, Py_ssize_t columns, unsigned_integer like
) noexcept nogil:
    """Copy to contiguous rows, if there is a way that suits their shape. Return whether so."""
    cdef Py_ssize_t size = sizeof(like), vector = sizeof(Lanes)
    cdef bint packed = to.row == columns * size, crosswise = source.row == size
    if source.column == size:
        copy_rows(to.data, to.row, source.data, source.row, rows, columns * size)
    elif crosswise and packed and columns == 2 and source.column == 0:
        join(to.data, source.data, 0, rows, 2, like)
    elif crosswise and packed and columns == 3 and source.column == 0:
        join(to.data, source.data, 0, rows, 3, like)
    elif crosswise and packed and columns == 4 and source.column == 0:
        join(to.data, source.data, 0, rows, 4, like)
    elif crosswise and packed and columns == 2:
        join(to.data, source.data, source.column, rows, 2, like)
    elif crosswise and packed and columns == 3:
        join(to.data, source.data, source.column, rows, 3, like)
    elif crosswise and packed and columns == 4:
        join(to.data, source.data, source.column, rows, 4, like)
    elif source.column == 0 and (packed or columns * size >= vector):
        repeat_each(to, source, rows, columns, like)
    elif crosswise and rows == 2 and source.column == 2 * size:
        split(to, source.data, 2, columns, like)
    elif crosswise and rows == 3 and source.column == 3 * size:
        split(to, source.data, 3, columns, like)
    elif crosswise and rows == 4 and source.column == 4 * size:
        split(to, source.data, 4, columns, like)
    elif crosswise and rows * size >= LANE and columns * size >= vector:
        transpose(to, source, rows, columns, size)
    elif columns < 8:
        return False
    elif source.column == -size:
        pick(to, source, rows, columns, -1, like)
    elif source.column == 2 * size:
        pick(to, source, rows, columns, 2, like)
    elif source.column == 3 * size:
        pick(to, source, rows, columns, 3, like)
    elif source.column == 4 * size:
        pick(to, source, rows, columns, 4, like)
    else:
        return False
    return True


cdef inline void copy_grid(
    Grid to, Grid source, Py_ssize_t rows, Py_ssize_t columns, unsigned_integer like
) noexcept nogil:
    cdef Py_ssize_t size = sizeof(like)
    if rows > 1 and (columns == 1 or to.row == size and to.column != size):
        flip(&to, &source, &rows, &columns)
    if to.column == -size:
        mirror(&to, columns)
        mirror(&source, columns)
    if to.column == size and fill_rows(to, source, rows, columns, like):
        return
    if runs_better_flipped(to, source, rows, columns):
        flip(&to, &source, &rows, &columns)
    # For larger items a masked store is no faster than the plain ones that it replaces.
    if (
        CAN_SPREAD and size <= 2 and source.column == size and columns >= LINE
        and size < to.column <= 4 * size
    ):
        spread(to, source, rows, columns, size)
    else:
        copy_items(to, source, rows, columns, size)


cdef inline void move(
    const Grid* to, const Grid* source, Py_ssize_t rows, Py_ssize_t columns,
    const unsigned_integer* like,
) noexcept nogil:
    """copy_grid with one signature for every item size."""
    copy_grid(to[0], source[0], rows, columns, <unsigned_integer>0)


cdef inline void gather(
    unsigned_integer* block, Py_ssize_t width, const char* source,
    Py_ssize_t row, Py_ssize_t column, Py_ssize_t rows, Py_ssize_t columns,
) noexcept nogil:
    cdef Py_ssize_t size = sizeof(unsigned_integer)
    cdef Grid packed = Grid(<char*>block, width, size), grid = Grid(<char*>source, row, column)
    cdef bint repeats = row == 0 and rows > 1
    (<GridCopy>out_of_line(<void*>move[unsigned_integer]))(
        &packed, &grid, 1 if repeats else rows, columns, NULL
    )
    if repeats:
        repeat_first_row(<char*>block, width, rows, columns * size)


cdef inline void scatter(
    const unsigned_integer* block, Py_ssize_t width, char* to, Py_ssize_t row, Py_ssize_t column,
    Py_ssize_t rows, Py_ssize_t columns,
) noexcept nogil:
    cdef Py_ssize_t size = sizeof(unsigned_integer)
    cdef Grid packed = Grid(<char*>block, width, size), grid = Grid(to, row, column)
    (<GridCopy>out_of_line(<void*>move[unsigned_integer]))(&grid, &packed, rows, columns, NULL)


cdef inline void count(
    char* block, Py_ssize_t width, const char* source,
    Py_ssize_t row, Py_ssize_t column, Py_ssize_t rows, Py_ssize_t columns,
) noexcept nogil:
    """A gather of int64 that reads nothing, since each element's address tells its value."""
    cdef int64_t size = sizeof(int64_t), step = column // size, value
    cdef int64_t* out
    cdef Py_ssize_t i, j
    for i in range(rows):
        out = <int64_t*>(block + i * width)
        value = (<Py_ssize_t>source + i * row - ADDRESS_OF_ZERO) // size
        for j in range(columns):
            out[j] = value
            value += step


cdef inline void move_wide(
    Grid to, Grid source, Py_ssize_t rows, Py_ssize_t columns
) noexcept nogil:
    if to.column == WIDE and source.column == WIDE:
        copy_rows(to.data, to.row, source.data, source.row, rows, columns * WIDE)
        return
    if runs_better_flipped(to, source, rows, columns):
        flip(&to, &source, &rows, &columns)
    copy_items(to, source, rows, columns, WIDE)


cdef inline void gather_wide(
    char* block, Py_ssize_t width, const char* source,
    Py_ssize_t row, Py_ssize_t column, Py_ssize_t rows, Py_ssize_t columns,
) noexcept nogil:
    move_wide(Grid(block, width, WIDE), Grid(<char*>source, row, column), rows, columns)


cdef inline void scatter_wide(
    const char* block, Py_ssize_t width, char* to, Py_ssize_t row, Py_ssize_t column,
    Py_ssize_t rows, Py_ssize_t columns,
) noexcept nogil:
    move_wide(Grid(to, row, column), Grid(<char*>block, width, WIDE), rows, columns)
