"""The elementwise kernels that have no row in the op table: casts, select, clamp and lookups."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from tensorops._core.kernels.tables cimport look_up_in_registers
from tensorops._core.kernels.view cimport independent, view
from tensorops._core.scalar.arithmetic cimport maximum, minimum
from tensorops._core.scalar.conversion cimport (
    from_bfloat, from_half, round_integer_to_odd, round_to_odd, saturate, target, to_bfloat,
    to_half,
)
from tensorops._core.scalar.numbers cimport fabs, integer, number, real, unsigned_integer

ctypedef fused word:
    int32_t
    int64_t

cdef extern from * nogil:
    """
    #ifdef __AVX512F__
    #include <immintrin.h>
    #define HALF_LANES 16
    #define WIDEN(x, out) _mm512_storeu_ps(out, _mm512_cvtph_ps(_mm256_loadu_si256((void *) (x))))
    #define NARROW(x, out) \\
        _mm256_storeu_si256((void *) (out), _mm512_cvtps_ph(_mm512_loadu_ps(x), 0))
    #elif defined(__F16C__)
    #include <immintrin.h>
    #define HALF_LANES 8
    #define WIDEN(x, out) _mm256_storeu_ps(out, _mm256_cvtph_ps(_mm_loadu_si128((void *) (x))))
    #define NARROW(x, out) \\
        _mm_storeu_si128((void *) (out), _mm256_cvtps_ph(_mm256_loadu_ps(x), 0))
    #else
    #define HALF_LANES 1
    #define WIDEN(x, out)
    #define NARROW(x, out)
    #endif
    """
    enum: HALF_LANES  # how many float16 one instruction converts, or 1 without such instructions
    void WIDEN(const uint16_t* x, float* out) noexcept
    void NARROW(const float* x, uint16_t* out) noexcept
    uint16_t __builtin_bswap16(uint16_t) noexcept
    uint32_t __builtin_bswap32(uint32_t) noexcept
    uint64_t __builtin_bswap64(uint64_t) noexcept


cdef inline int cast(
    number** operands, Py_ssize_t n, int scalars, target* unused
) noexcept nogil:
    cdef const number[::1] xs = view(operands[1], n)
    cdef target[::1] outs = view(<target*>operands[0], n)
    cdef Py_ssize_t i
    for i in range(n):
        if number in real and target in integer:
            outs[i] = saturate(xs[i], <target>0)
        else:
            outs[i] = <target>xs[i]
    return 0


cdef inline int truncate(real** operands, Py_ssize_t n, int scalars, word* unused) noexcept nogil:
    """As x86-64 does it: what is out of range, or NaN, gives the lowest integer."""
    cdef const real[::1] xs = view(operands[1], n)
    cdef word[::1] outs = view(<word*>operands[0], n)
    cdef real top = <real>(1ULL << (8 * sizeof(word) - 1))
    cdef Py_ssize_t i
    for i in range(n):
        outs[i] = <word>(xs[i] if fabs(xs[i]) < top else -top)
    return 0


cdef inline int widen_half(
    uint16_t** operands, Py_ssize_t n, int scalars, void* unused
) noexcept nogil:
    cdef const uint16_t* x = operands[1]
    cdef float* out = <float*>operands[0]
    cdef Py_ssize_t i, bulk = n & -HALF_LANES if HALF_LANES > 1 else 0
    for i in range(bulk // HALF_LANES):
        WIDEN(x + i * HALF_LANES, out + i * HALF_LANES)
    independent()
    for i in range(bulk, n):
        out[i] = from_half(x[i])
    return 0


cdef inline int narrow_to_half(
    real** operands, Py_ssize_t n, int scalars, void* unused
) noexcept nogil:
    cdef const real* x = operands[1]
    cdef uint16_t* out = <uint16_t*>operands[0]
    cdef Py_ssize_t i, bulk = n & -HALF_LANES if HALF_LANES > 1 else 0
    if real is float:
        for i in range(bulk // HALF_LANES):
            NARROW(x + i * HALF_LANES, out + i * HALF_LANES)
        independent()
        for i in range(bulk, n):
            out[i] = to_half(x[i])
    else:
        independent()
        for i in range(n):
            out[i] = to_half(round_to_odd(x[i]))
    return 0


cdef inline int widen_bfloat(
    uint16_t** operands, Py_ssize_t n, int scalars, void* unused
) noexcept nogil:
    cdef const uint16_t[::1] xs = view(operands[1], n)
    cdef float[::1] outs = view(<float*>operands[0], n)
    cdef Py_ssize_t i
    independent()
    for i in range(n):
        outs[i] = from_bfloat(xs[i])
    return 0


cdef inline int narrow_to_bfloat(
    real** operands, Py_ssize_t n, int scalars, void* unused
) noexcept nogil:
    cdef const real[::1] xs = view(operands[1], n)
    cdef uint16_t[::1] outs = view(<uint16_t*>operands[0], n)
    cdef Py_ssize_t i
    independent()
    for i in range(n):
        outs[i] = to_bfloat(<float>xs[i] if real is float else round_to_odd(xs[i]))
    return 0


cdef inline int to_odd_float32(
    integer** operands, Py_ssize_t n, int scalars, void* unused
) noexcept nogil:
    """Floats that round on to a narrower one as the integers themselves would."""
    cdef const integer[::1] xs = view(operands[1], n)
    cdef float[::1] outs = view(<float*>operands[0], n)
    cdef Py_ssize_t i
    independent()
    for i in range(n):
        outs[i] = round_integer_to_odd(xs[i])
    return 0


cdef inline int join(
    real** operands, Py_ssize_t n, int scalars, void* unused
) noexcept nogil:
    """Complex numbers from their parts."""
    cdef const real[::1] xs = view(operands[1], n), ys = view(operands[2], n)
    cdef real[::1] outs = view(operands[0], 2 * n)
    cdef Py_ssize_t i
    independent()
    for i in range(n):
        outs[2 * i], outs[2 * i + 1] = xs[i], ys[i]
    return 0


cdef inline int swap_bytes(
    unsigned_integer** operands, Py_ssize_t n, int scalars, void* unused
) noexcept nogil:
    cdef const unsigned_integer[::1] xs = view(operands[1], n)
    cdef unsigned_integer[::1] outs = view(operands[0], n)
    cdef Py_ssize_t i
    for i in range(n):
        if unsigned_integer is uint16_t:
            outs[i] = __builtin_bswap16(xs[i])
        elif unsigned_integer is uint32_t:
            outs[i] = __builtin_bswap32(xs[i])
        else:
            outs[i] = __builtin_bswap64(xs[i])
    return 0


cdef inline int copy(
    unsigned_integer** operands, Py_ssize_t n, int scalars, void* unused
) noexcept nogil:
    cdef const unsigned_integer[::1] xs = view(operands[1], 1 if scalars else n)
    cdef unsigned_integer[::1] outs = view(operands[0], n)
    cdef unsigned_integer first = xs[0]
    cdef Py_ssize_t i
    if scalars:
        independent()
        for i in range(n):
            outs[i] = first
    else:
        independent()
        for i in range(n):
            outs[i] = xs[i]
    return 0


cdef inline int copy_wide(
    uint64_t** operands, Py_ssize_t n, int scalars, void* unused
) noexcept nogil:
    """Elements of sixteen bytes."""
    cdef uint64_t low = operands[1][0], high = operands[1][1]
    cdef uint64_t[::1] outs = view(operands[0], 2 * n)
    cdef Py_ssize_t i
    if not scalars:
        return copy[uint64_t](operands, 2 * n, 0, NULL)
    independent()
    for i in range(n):
        outs[2 * i], outs[2 * i + 1] = low, high
    return 0


cdef inline int select(
    unsigned_integer** operands, Py_ssize_t n, int scalars, void* unused
) noexcept nogil:
    cdef const unsigned_integer[::1] xs = view(operands[1], 1 if scalars == 1 else n)
    cdef const unsigned_integer[::1] ys = view(operands[2], 1 if scalars == 2 else n)
    cdef const uint8_t[::1] conditions = view(<uint8_t*>operands[3], n)
    cdef unsigned_integer[::1] outs = view(operands[0], n)
    cdef unsigned_integer a = xs[0], b = ys[0]
    cdef Py_ssize_t i
    if scalars == 1:
        independent()
        for i in range(n):
            outs[i] = choose(conditions[i], a, ys[i])
    elif scalars == 2:
        independent()
        for i in range(n):
            outs[i] = choose(conditions[i], xs[i], b)
    else:
        independent()
        for i in range(n):
            outs[i] = choose(conditions[i], xs[i], ys[i])
    return 0


cdef inline int select_wide(
    uint64_t** operands, Py_ssize_t n, int scalars, void* unused
) noexcept nogil:
    """Elements of sixteen bytes, none of them a scalar."""
    cdef const uint64_t[::1] xs = view(operands[1], 2 * n), ys = view(operands[2], 2 * n)
    cdef const uint8_t[::1] conditions = view(<uint8_t*>operands[3], n)
    cdef uint64_t[::1] outs = view(operands[0], 2 * n)
    cdef Py_ssize_t i
    independent()
    for i in range(n):
        outs[2 * i] = choose(conditions[i], xs[2 * i], ys[2 * i])
        outs[2 * i + 1] = choose(conditions[i], xs[2 * i + 1], ys[2 * i + 1])
    return 0


cdef inline unsigned_integer choose(
    uint8_t condition, unsigned_integer x, unsigned_integer y
) noexcept nogil:
    # Masks, since a compiler may turn a select into a branch or a masked load.
    cdef unsigned_integer mask = -<unsigned_integer>(condition != 0)
    return (x & mask) | (y & ~mask)


cdef inline int clamp(
    number** operands, Py_ssize_t n, int scalars, void* unused
) noexcept nogil:
    """Between two scalars."""
    cdef const number[::1] xs = view(operands[1], n)
    cdef number[::1] outs = view(operands[0], n)
    cdef number low = operands[2][0], high = operands[3][0], lift = 0, raised
    cdef Py_ssize_t i
    if number in real:
        if low != low or high != high or high == 0:
            independent()
            for i in range(n):
                outs[i] = minimum(maximum(xs[i], low), high)
            return 0
        # Adding -0 changes nothing, and adding +0 changes only -0.
        lift = low if low == 0 else <number>-0.0
    independent()
    for i in range(n):
        raised = (low if low > xs[i] else xs[i]) + lift
        outs[i] = high if high < raised else raised
    return 0


cdef inline int look_up(
    unsigned_integer** operands, Py_ssize_t n, int scalars, void* unused
) noexcept nogil:
    """Of int64 indices, a table and its length. An index outside it reads the last entry."""
    cdef uint64_t length = (<uint64_t*>operands[3])[0], index
    cdef const int64_t[::1] indices = view(<int64_t*>operands[1], n)
    cdef const unsigned_integer[::1] entries = view(operands[2], length)
    cdef unsigned_integer[::1] outs = view(operands[0], n)
    cdef Py_ssize_t i
    for i in range(n):
        index = indices[i] + (length if indices[i] < 0 else 0)
        outs[i] = entries[min(index, length - 1)]
    return 0


cdef inline int look_up_by_byte(
    unsigned_integer** operands, Py_ssize_t n, int scalars, void* unused
) noexcept nogil:
    """Of uint8 indices, and a table with an entry for each."""
    cdef const uint8_t[::1] indices = view(<uint8_t*>operands[1], n)
    cdef const unsigned_integer[::1] entries = view(operands[2], 256)
    cdef unsigned_integer[::1] outs = view(operands[0], n)
    cdef Py_ssize_t i, done = look_up_in_registers(
        operands[2], sizeof(unsigned_integer), <uint8_t*>operands[1], operands[0], n
    )
    independent()
    for i in range(done, n):
        outs[i] = entries[indices[i]]
    return 0
