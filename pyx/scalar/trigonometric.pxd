"""sin, cos and tan.

float32 sin and cos compute in double, with one polynomial over half a turn.
The others reduce to a quarter turn as a pair. Huge angles take a scalar
reduction of our own, since libm's bits vary from one machine to the next.
"""

from libc cimport math
from libc.stdint cimport int64_t, uint64_t

from tensorops._core.scalar.derived cimport (
    TWO_OVER_PI_WORDS, cos_tail, half_pi, half_pi_lo, half_pi_lowest, sin_tail, tan_tail,
    two_over_pi, wide_sin_tail,
)
from tensorops._core.scalar.numbers cimport (
    HAS_FMA, by_type, double_bits, double_from, fabs, float_bits, fma, infinity, real, shifter,
    sum_error, wider,
)

cdef extern from *:
    ctypedef unsigned long long uint128_t "unsigned __int128"

cdef enum:
    # Beyond this, glibc's double functions can be far off near multiples of pi/2.
    LIBM_REDUCES_WELL = 65536

cdef struct Angle:  # quarters * pi/2 + r + r_lo
    uint64_t quarters
    double r
    double r_lo


cdef inline bint is_huge(real x) noexcept nogil:
    return (fabs(x) > <real>(2.0 ** 28)) & (fabs(x) < infinity(x))


cdef inline real reduce_by_half_pi(real x, real* r, real* r_lo) noexcept nogil:
    """Return the number of quarter turns plus shifter."""
    cdef real shifted = fma(x, two_over_pi(x), shifter(x)), n = shifted - shifter(x)
    cdef real exact = fma(n, -half_pi(x), x), step = n * -half_pi_lo(x)
    cdef real step_lo = fma(n, -half_pi_lowest(x), fma(n, -half_pi_lo(x), -step))
    r[0] = exact + step
    r_lo[0] = sum_error(exact, step, r[0]) + step_lo
    return shifted


cdef inline Angle reduce_moderate(double x) noexcept nogil:
    cdef double r, r_lo
    cdef double shifted = reduce_by_half_pi(x, &r, &r_lo)
    return Angle(double_bits(shifted), r, r_lo)


cdef inline uint64_t two_over_pi_bits(int position) noexcept nogil:
    cdef const uint64_t* word = TWO_OVER_PI_WORDS + position // 64
    return <uint64_t>(((<uint128_t>word[0] << 64) | word[1]) >> (64 - position % 64))


cdef inline Angle reduce_huge(double x) noexcept nogil:
    """Payne and Hanek's method: only 192 bits of 2/pi bear on x * 2/pi modulo 4."""
    cdef uint64_t bits = double_bits(fabs(x))
    cdef uint128_t mantissa = (bits & 0xfffffffffffffULL) | (1ULL << 52)
    cdef int position = <int>(bits >> 52) - 1075 + 126
    # Quarter turns in fixed point, with 126 bits of fraction.
    cdef uint128_t turns = (
        ((mantissa * two_over_pi_bits(position)) << 64)
        + mantissa * two_over_pi_bits(position + 64)
        + ((mantissa * two_over_pi_bits(position + 128)) >> 64)
    )
    if x < 0:
        turns = -turns
    cdef uint64_t quarters = <uint64_t>((turns + (<uint128_t>1 << 125)) >> 126)
    # The signed fraction, in three pieces that each fit a double.
    turns <<= 2
    cdef double top = <double>(<int64_t>(turns >> 64) >> 20) * 2.0 ** -44
    cdef double middle = <double>(<uint64_t>(turns >> 42) & 0x3ffffffffffULL) * 2.0 ** -86
    cdef double bottom = <double>(<uint64_t>turns & 0x3ffffffffffULL) * 2.0 ** -128
    cdef double upper = top + middle, lower = sum_error(top, middle, upper) + bottom
    cdef double f = upper + lower, f_lo = sum_error(upper, lower, f)
    cdef double r = f * half_pi(x)
    return Angle(quarters, r, fma(f, half_pi(x), -r) + fma(f, half_pi_lo(x), f_lo * half_pi(x)))


cdef inline double sine_rest(Angle angle) noexcept nogil:
    """sin(r + r_lo) - r."""
    cdef double z = angle.r * angle.r
    return fma(angle.r * z, sin_tail(z), angle.r_lo * fma[double](z, -0.5, 1))


cdef inline double cosine_parts(Angle angle, double* rest) noexcept nogil:
    """cos(r + r_lo) as the result plus rest."""
    cdef double z = angle.r * angle.r, half = -0.5 * angle.r
    cdef double head = fma[double](half, angle.r, 1)
    cdef double head_lo = fma(half, angle.r, 1 - head)
    rest[0] = fma(z * z, cos_tail(z), fma(-angle.r, angle.r_lo, head_lo))
    return head


cdef inline double negate_if_odd(double x, uint64_t count) noexcept nogil:
    return double_from(double_bits(x) ^ (count << 63))


cdef inline double odd_or_even(uint64_t count, double odd, double even) noexcept nogil:
    cdef uint64_t mask = -(count & 1)
    return double_from((double_bits(odd) & mask) | (double_bits(even) & ~mask))


cdef inline double sine_of(Angle angle, uint64_t more_quarters) noexcept nogil:
    cdef uint64_t quarters = angle.quarters + more_quarters
    cdef double rest
    cdef double head = cosine_parts(angle, &rest)
    cdef double value = odd_or_even(quarters, head + rest, angle.r + sine_rest(angle))
    return negate_if_odd(value, quarters >> 1)


cdef inline real tangent_near(real r, real r_lo, real* turned) noexcept nogil:
    """tan(r + r_lo); turned is the tangent a quarter turn on, which is -1 over that."""
    cdef real z = r * r, rest = fma(r * z, tan_tail(z), fma(r_lo, z, r_lo))
    cdef real t = r + rest, inverse = <real>-1 / t
    cdef real residual = fma(sum_error(r, rest, t), inverse, fma[real](t, inverse, 1))
    turned[0] = fma(residual, inverse, inverse)
    return t


cdef inline double tangent_of(Angle angle) noexcept nogil:
    cdef double turned
    cdef double t = tangent_near(angle.r, angle.r_lo, &turned)
    return odd_or_even(angle.quarters, turned, t)


cdef inline float narrow_tangent(float x) noexcept nogil:
    """Wholly in float32, whose three parts of pi/2 are enough for angles up to 2**17."""
    cdef float r, r_lo, turned
    cdef float shifted = reduce_by_half_pi(x, &r, &r_lo)
    cdef float t = tangent_near(r, r_lo, &turned)
    return turned if float_bits(shifted) & 1 else t


cdef inline double wide_sine_after(double x, double quarters) noexcept nogil:
    """sin(x - quarters * pi/2), which is within a quarter turn of 0, to float32's needs."""
    cdef double r = fma(quarters, -half_pi_lo(x), fma(quarters, -half_pi(x), x)), z = r * r
    return r * fma[double](z, wide_sin_tail(z), 1)


cdef inline double wide_sine(double x) noexcept nogil:
    cdef double shifted = fma(x, 0.5 * two_over_pi(x), shifter(x))
    cdef double quarters = fma[double](shifted, 2, -2 * shifter(x))
    return negate_if_odd(wide_sine_after(x, quarters), double_bits(shifted))


cdef inline double wide_cosine(double x) noexcept nogil:
    cdef double shifted = fma[double](x, 0.5 * two_over_pi(x), 0.5) + shifter(x)
    cdef double quarters = fma[double](shifted - shifter(x), 2, -1)
    return negate_if_odd(wide_sine_after(x, quarters), double_bits(shifted))


cdef inline bint sin_is_rare(real x) noexcept nogil:
    return fabs(x) > <real>(2.0 ** 28)


cdef inline real sin_usual(real x) noexcept nogil:
    if real is float:
        return <float>wide_sine(x)
    else:
        return x if x == 0 else sine_of(reduce_moderate(x), 0)


cdef inline real sin(real x) noexcept nogil:
    if not HAS_FMA:
        return <real>(math.sin(x) if fabs(x) < LIBM_REDUCES_WELL else wider(math.sin, x))
    return <real>sine_of(reduce_huge(x), 0) if is_huge(x) else sin_usual(x)


cdef inline bint cos_is_rare(real x) noexcept nogil:
    return sin_is_rare(x)


cdef inline real cos_usual(real x) noexcept nogil:
    if real is float:
        return <float>wide_cosine(x)
    else:
        return sine_of(reduce_moderate(x), 1)


cdef inline real cos(real x) noexcept nogil:
    if not HAS_FMA:
        return <real>(math.cos(x) if fabs(x) < LIBM_REDUCES_WELL else wider(math.cos, x))
    return <real>sine_of(reduce_huge(x), 1) if is_huge(x) else cos_usual(x)


cdef inline bint tan_is_rare(real x) noexcept nogil:
    return fabs(x) > by_type(x, 2.0 ** 17, 2.0 ** 28)


cdef inline real tan_usual(real x) noexcept nogil:
    cdef real result
    if real is float:
        result = narrow_tangent(x)
    else:
        result = tangent_of(reduce_moderate(x))
    return x if x == 0 else result


cdef inline real tan(real x) noexcept nogil:
    if not HAS_FMA:
        return <real>(math.tan(x) if fabs(x) < LIBM_REDUCES_WELL else wider(math.tan, x))
    if not tan_is_rare(x):
        return tan_usual(x)
    return <real>tangent_of(reduce_huge(x) if is_huge(x) else reduce_moderate(x))
