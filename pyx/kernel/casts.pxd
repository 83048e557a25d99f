"""The kernels that have no row in the op table: casts, copy, select and clamp."""

from libc.stdint cimport uint8_t, uint16_t

from kernel.view cimport view
from scalar.arithmetic cimport maximum, minimum
from scalar.conversion cimport from_half, round_to_odd, saturate, target, to_half
from scalar.numbers cimport integer, number, real, unsigned_integer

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


cdef inline int cast(
    const number* x, void* y, void* z, target* out, Py_ssize_t n, int scalars
) noexcept nogil:
    cdef const number[::1] xs = view(x, n)
    cdef target[::1] outs = view(out, n)
    cdef Py_ssize_t i
    for i in range(n):
        if number in real and target in integer:
            outs[i] = saturate(xs[i], <target>0)
        else:
            outs[i] = <target>xs[i]
    return 0


cdef inline int widen_half(
    const uint16_t* x, void* y, void* z, float* out, Py_ssize_t n, int scalars
) noexcept nogil:
    cdef Py_ssize_t i, bulk = n & -HALF_LANES if HALF_LANES > 1 else 0
    for i in range(bulk // HALF_LANES):
        WIDEN(x + i * HALF_LANES, out + i * HALF_LANES)
    for i in range(bulk, n):
        out[i] = from_half(x[i])
    return 0


cdef inline int narrow_to_half(
    const real* x, void* y, void* z, uint16_t* out, Py_ssize_t n, int scalars
) noexcept nogil:
    cdef Py_ssize_t i, bulk = n & -HALF_LANES if HALF_LANES > 1 else 0
    if real is float:
        for i in range(bulk // HALF_LANES):
            NARROW(x + i * HALF_LANES, out + i * HALF_LANES)
        for i in range(bulk, n):
            out[i] = to_half(x[i])
    else:
        for i in range(n):
            out[i] = to_half(round_to_odd(x[i]))
    return 0


cdef inline int copy(
    const unsigned_integer* x, void* y, void* z, unsigned_integer* out, Py_ssize_t n, int scalars
) noexcept nogil:
    cdef const unsigned_integer[::1] xs = view(x, 1 if scalars else n)
    cdef unsigned_integer[::1] outs = view(out, n)
    cdef unsigned_integer first = xs[0]
    cdef Py_ssize_t i
    if scalars:
        for i in range(n):
            outs[i] = first
    else:
        for i in range(n):
            outs[i] = xs[i]
    return 0


cdef inline int select(
    const unsigned_integer* x, const unsigned_integer* y, const uint8_t* condition,
    unsigned_integer* out, Py_ssize_t n, int scalars,
) noexcept nogil:
    cdef const unsigned_integer[::1] xs = view(x, 1 if scalars == 1 else n)
    cdef const unsigned_integer[::1] ys = view(y, 1 if scalars == 2 else n)
    cdef const uint8_t[::1] conditions = view(condition, n)
    cdef unsigned_integer[::1] outs = view(out, n)
    cdef unsigned_integer a = xs[0], b = ys[0]
    cdef Py_ssize_t i
    if scalars == 1:
        for i in range(n):
            outs[i] = choose(conditions[i], a, ys[i])
    elif scalars == 2:
        for i in range(n):
            outs[i] = choose(conditions[i], xs[i], b)
    else:
        for i in range(n):
            outs[i] = choose(conditions[i], xs[i], ys[i])
    return 0


cdef inline unsigned_integer choose(
    uint8_t condition, unsigned_integer x, unsigned_integer y
) noexcept nogil:
    # Masks, since a compiler may turn a select into a branch or a masked load.
    cdef unsigned_integer mask = -<unsigned_integer>(condition != 0)
    return (x & mask) | (y & ~mask)


cdef inline int clamp(
    const number* x, const number* y, const number* z, number* out, Py_ssize_t n, int scalars
) noexcept nogil:
    """Between the scalars y and z."""
    cdef const number[::1] xs = view(x, n)
    cdef number[::1] outs = view(out, n)
    cdef number low = y[0], high = z[0], lift = 0, raised
    cdef Py_ssize_t i
    if number in real:
        if low != low or high != high or high == 0:
            for i in range(n):
                outs[i] = minimum(maximum(xs[i], low), high)
            return 0
        # Adding -0 changes nothing, and adding +0 changes only -0.
        lift = low if low == 0 else <number>-0.0
    for i in range(n):
        raised = (low if low > xs[i] else xs[i]) + lift
        outs[i] = high if high < raised else raised
    return 0
