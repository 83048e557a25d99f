"""The fused types, and the primitives that every formula is written with.

Cython types a literal as double, also when it picks a specialisation. So
formulas cast their literals to ``<real>``, or name the type: ``fma[real]``.
"""

from libc cimport math
from libc.stdint cimport (
    int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t,
)
from libc.string cimport memcpy

ctypedef fused real:
    float
    double

ctypedef fused unsigned_integer:
    uint8_t
    uint16_t
    uint32_t
    uint64_t

ctypedef fused integer:
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t
    uint32_t
    uint64_t

ctypedef fused number:
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t
    uint32_t
    uint64_t
    float
    double

cdef extern from * nogil:
    """
    #include <math.h>
    #if defined(__x86_64__) && !defined(__FMA__)
    #define HAS_FMA 0
    #else
    #define HAS_FMA 1
    #endif
    #define WIDER(f, x) (sizeof(x) == 4 ? f(x) : (double) f##l(x))
    """
    # Without the instruction fma is far slower than libm, so formulas call libm instead.
    const bint HAS_FMA
    # A libm function in the next wider type, for those whose own error is over our bound.
    double wider "WIDER"(...) noexcept


cdef inline uint32_t float_bits(float x) noexcept nogil:
    cdef uint32_t bits = 0
    memcpy(&bits, &x, 4)
    return bits


cdef inline float float_from(uint32_t bits) noexcept nogil:
    cdef float x = 0
    memcpy(&x, &bits, 4)
    return x


cdef inline uint64_t double_bits(double x) noexcept nogil:
    cdef uint64_t bits = 0
    memcpy(&bits, &x, 8)
    return bits


cdef inline double double_from(uint64_t bits) noexcept nogil:
    cdef double x = 0
    memcpy(&x, &bits, 8)
    return x


cdef inline real by_type(real like, double if_float, double if_double) noexcept nogil:
    return <real>(if_float if real is float else if_double)


cdef inline real infinity(real like) noexcept nogil:
    return <real>math.INFINITY


cdef inline real nan(real like) noexcept nogil:
    return <real>math.NAN


cdef inline real smallest_normal(real like) noexcept nogil:
    return by_type(like, 2.0 ** -126, 2.0 ** -1022)


cdef inline bint is_negligible(real x) noexcept nogil:
    """Whether x*x vanishes beside 1, so that sinh(x) and its like round to x."""
    return fabs(x) < by_type(x, 2.0 ** -13, 2.0 ** -28)


cdef inline real fma(real a, real b, real c) noexcept nogil:
    if real is float:
        return math.fmaf(a, b, c)
    else:
        return math.fma(a, b, c)


cdef inline real fabs(real x) noexcept nogil:
    if real is float:
        return math.fabsf(x)
    else:
        return math.fabs(x)


cdef inline real root(real x) noexcept nogil:
    if real is float:
        return math.sqrtf(x)
    else:
        return math.sqrt(x)


cdef inline real with_sign(real magnitude, real sign) noexcept nogil:
    if real is float:
        return math.copysignf(magnitude, sign)
    else:
        return math.copysign(magnitude, sign)


cdef inline bint has_sign(real x) noexcept nogil:
    return with_sign[real](1, x) < 0


cdef inline real at_most(real x, real limit) noexcept nogil:
    """A NaN x stays NaN, here and in at_least."""
    return limit if limit < x else x


cdef inline real at_least(real x, real limit) noexcept nogil:
    return limit if limit > x else x


cdef inline real shifter(real like) noexcept nogil:
    """Adding this rounds a number to a whole one, which lands in the low bits of the sum."""
    return by_type(like, 1.5 * 2.0 ** 23, 1.5 * 2.0 ** 52)


cdef inline real scale(real x, real shifted) noexcept nogil:
    """x * 2**k for shifted = k + shifter, where x and the result are normal."""
    if real is float:
        return float_from(float_bits(x) + (float_bits(shifted) << 23))
    else:
        return double_from(double_bits(x) + (double_bits(shifted) << 52))


cdef inline real two_to(real k) noexcept nogil:
    return scale[real](1, k + shifter(k))


cdef inline real sum_error(real a, real b, real total) noexcept nogil:
    """What rounding took from total = a + b, given |a| >= |b| or an exact sum."""
    return (a - total) + b


cdef inline real unordered_sum_error(real a, real b, real total) noexcept nogil:
    cdef real b_part = total - a
    return (a - (total - b_part)) + (b - b_part)


cdef inline real divide_pairs(real n, real n_lo, real d, real d_lo) noexcept nogil:
    """(n + n_lo) / (d + d_lo) with one rounding, where each _lo is about an ULP."""
    cdef real inverse = <real>1 / d
    cdef real q = n * inverse
    return fma(fma(-q, d, n) + fma(-q, d_lo, n_lo), inverse, q)
