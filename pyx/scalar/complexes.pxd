"""Complex arithmetic on the parts of x = a + bi and y = c + di.

Errors are bounded relative to the result's modulus, so a part that is far
smaller than the other may be less accurate than a real result would be.
"""

from libc cimport math
from libc.stdint cimport uint32_t, uint64_t

cimport tensorops._core.scalar.arc as arc
cimport tensorops._core.scalar.exponential as exponential
cimport tensorops._core.scalar.logarithm as logarithm
cimport tensorops._core.scalar.trigonometric as trigonometric
from tensorops._core.scalar.derived cimport (
    cos_tail, half_pi, half_pi_lo, half_pi_lowest, sin_tail, two_over_pi,
)
from tensorops._core.scalar.numbers cimport (
    HAS_FMA, at_least, at_most, by_type, double_bits, double_from, fabs, float_bits, float_from,
    fma, infinity, real, root, scale, shifter, smallest_normal, unordered_sum_error, with_sign,
)


cdef inline real real_part(real a, real b) noexcept nogil:
    return a


cdef inline real imag_part(real a, real b) noexcept nogil:
    return b


cdef inline real angle(real a, real b) noexcept nogil:
    return arc.atan2(b, a)


cdef inline bint eq(real a, real b, real c, real d) noexcept nogil:
    return (a == c) & (b == d)


cdef inline bint ne(real a, real b, real c, real d) noexcept nogil:
    return (a != c) | (b != d)


cdef inline bint isnan(real a, real b) noexcept nogil:
    return (a != a) | (b != b)


cdef inline bint isinf(real a, real b) noexcept nogil:
    return (fabs(a) == infinity(a)) | (fabs(b) == infinity(a))


cdef inline bint isfinite(real a, real b) noexcept nogil:
    return (fabs(a) < infinity(a)) & (fabs(b) < infinity(a))


cdef inline bint is_zero(real a, real b) noexcept nogil:
    return fabs(a) + fabs(b) == 0


cdef inline void positive(real a, real b, real* re, real* im) noexcept nogil:
    re[0], im[0] = a, b


cdef inline void neg(real a, real b, real* re, real* im) noexcept nogil:
    re[0], im[0] = -a, -b


cdef inline void conj(real a, real b, real* re, real* im) noexcept nogil:
    re[0], im[0] = a, -b


cdef inline void add(real a, real b, real c, real d, real* re, real* im) noexcept nogil:
    re[0], im[0] = a + c, b + d


cdef inline void sub(real a, real b, real c, real d, real* re, real* im) noexcept nogil:
    re[0], im[0] = a - c, b - d


cdef inline real multiply_add(real x, real y, real z) noexcept nogil:
    return fma(x, y, z) if HAS_FMA else x * y + z


cdef inline void mul(real a, real b, real c, real d, real* re, real* im) noexcept nogil:
    re[0], im[0] = multiply_add(a, c, -(b * d)), multiply_add(a, d, b * c)


cdef inline void square(real a, real b, real* re, real* im) noexcept nogil:
    mul(a, b, a, b, re, im)


cdef inline void unless(bint zero, real a, real b, real* re, real* im) noexcept nogil:
    re[0] = <real>0 if zero else a
    im[0] = <real>0 if zero else b


cdef inline void mul_no_nan(real a, real b, real c, real d, real* re, real* im) noexcept nogil:
    cdef real p, q
    mul(a, b, c, d, &p, &q)
    unless(is_zero(c, d), p, q, re, im)


cdef inline bint is_tiny(real a, real b) noexcept nogil:
    """Whether a product of two such numbers might underflow. NaN is neither tiny nor huge."""
    return fabs(a) + fabs(b) < by_type(a, 2.0 ** -50, 2.0 ** -400)


cdef inline bint is_huge(real a, real b) noexcept nogil:
    return fabs(a) + fabs(b) > by_type(a, 2.0 ** 50, 2.0 ** 400)


cdef inline real by_size(real a, real b, real tiny, real moderate, real huge) noexcept nogil:
    cdef real unless_huge = tiny if is_tiny(a, b) else moderate
    return huge if is_huge(a, b) else unless_huge


cdef inline real stretch(real like) noexcept nogil:
    """A power of two that makes tiny numbers safe to multiply, as its inverse does huge ones."""
    return by_type(like, 2.0 ** 90, 2.0 ** 600)


cdef inline real moderator(real a, real b) noexcept nogil:
    return by_size[real](a, b, stretch(a), 1, <real>1 / stretch(a))


cdef inline bint div_is_rare(real a, real b, real c, real d) noexcept nogil:
    return is_huge(a, b) | (is_tiny(a, b) ^ is_zero(a, b)) | is_huge(c, d) | is_tiny(c, d)


cdef inline void div_usual(real a, real b, real c, real d, real* re, real* im) noexcept nogil:
    """Two divisions, since a shared reciprocal would spoil quotients that are exact."""
    # Making y's larger part positive changes only the signs of zeros, to those that NumPy gives.
    cdef real sign = with_sign[real](1, d if fabs(d) > fabs(c) else c)
    cdef real norm = multiply_add(c, c, d * d) * sign
    c, d = c * sign, d * sign
    re[0], im[0] = multiply_add(a, c, b * d) / norm, multiply_add(b, c, -(a * d)) / norm


cdef inline void div(real a, real b, real c, real d, real* re, real* im) noexcept nogil:
    """div_usual on moderated operands. An infinite y is a unit on its axis, moderated by 0."""
    cdef real p, q, inf = infinity(a)
    cdef real x_factor = moderator(a, b), y_factor = moderator(c, d)
    cdef real x_undo = by_size[real](a, b, <real>1 / stretch(a), 1, stretch(a))
    y_factor = <real>0 if isinf(c, d) else y_factor
    # With two infinite parts y has no direction: d becomes NaN, and so does the quotient.
    cdef real near_c = with_sign[real](1, c) if fabs(c) == inf else c * y_factor
    cdef real near_d = with_sign[real](1, d) if fabs(d) - fabs(c) == inf else d * y_factor
    div_usual(a * x_factor, b * x_factor, near_c, near_d, &p, &q)
    # Factors that cancel are left out, as the first alone could overflow or underflow.
    cdef real first = <real>1 if x_factor == y_factor else y_factor
    cdef real second = <real>1 if x_factor == y_factor else x_undo
    re[0] = a * inf if is_zero(c, d) else p * first * second
    im[0] = b * inf if is_zero(c, d) else q * first * second


cdef inline bint div_no_nan_is_rare(real a, real b, real c, real d) noexcept nogil:
    return div_is_rare(a, b, c, d) & (not is_zero(c, d))


cdef inline void div_no_nan_usual(
    real a, real b, real c, real d, real* re, real* im
) noexcept nogil:
    cdef real p, q
    div_usual(a, b, c, d, &p, &q)
    unless(is_zero(c, d), p, q, re, im)


cdef inline void div_no_nan(real a, real b, real c, real d, real* re, real* im) noexcept nogil:
    cdef real p, q
    div(a, b, c, d, &p, &q)
    unless(is_zero(c, d), p, q, re, im)


cdef inline bint reciprocal_is_rare(real a, real b) noexcept nogil:
    return div_is_rare[real](1, 0, a, b)


cdef inline void reciprocal_usual(real a, real b, real* re, real* im) noexcept nogil:
    div_usual[real](1, 0, a, b, re, im)


cdef inline void reciprocal(real a, real b, real* re, real* im) noexcept nogil:
    div[real](1, 0, a, b, re, im)


cdef inline real unit_near(real a, real b, real* inverse, real* unit_root) noexcept nogil:
    """A power of four near |x|, made of its exponent's upper bits, which costs no selects."""
    cdef uint32_t narrow
    cdef uint64_t wide
    if real is float:
        narrow = (float_bits(fabs(a) + fabs(b)) & 0xf0U << 23) | 7U << 23
        inverse[0] = float_from(2 * float_bits(1) - narrow)
        unit_root[0] = float_from((float_bits(1) + narrow) >> 1)
        return float_from(narrow)
    else:
        wide = (double_bits(fabs(a) + fabs(b)) & 0x7f0ULL << 52) | 7ULL << 52
        inverse[0] = double_from(2 * double_bits(1) - wide)
        unit_root[0] = double_from((double_bits(1) + wide) >> 1)
        return double_from(wide)


cdef inline real moderate_abs(real a, real b) noexcept nogil:
    return root(multiply_add(a, a, b * b))


cdef inline real abs(real a, real b) noexcept nogil:
    cdef real inverse, unused
    cdef real unit = unit_near(a, b, &inverse, &unused)
    cdef real length = moderate_abs(a * inverse, b * inverse) * unit
    return infinity(a) if isinf(a, b) else length


cdef inline void sqrt(real a, real b, real* re, real* im) noexcept nogil:
    """The larger part is sqrt((|a| + |x|) / 2), which cannot cancel; the other follows from b."""
    cdef real inverse, unit_root, inf = infinity(a)
    unit_near(a, b, &inverse, &unit_root)
    cdef real p = fabs(a) * inverse
    cdef real large = root((p + moderate_abs(p, b * inverse)) * <real>0.5) * unit_root
    large = inf if isinf(a, b) else large
    # The floor serves x = 0 alone, as every other root is far above it.
    cdef real small = fabs(b) / at_least(large + large, smallest_normal(a))
    small = inf if fabs(b) == inf else small
    re[0] = small if a < 0 else large
    im[0] = with_sign(large if a < 0 else small, b)


cdef inline real square_error(real x) noexcept nogil:
    """What rounding took from x * x. Without fma, x is split into halves that multiply exactly."""
    if HAS_FMA:
        return fma(x, x, -(x * x))
    cdef real spread = x * by_type(x, 2.0 ** 12 + 1, 2.0 ** 27 + 1)
    cdef real head = spread - (spread - x), tail = x - head
    return ((head * head - x * x) + (head + head) * tail) + tail * tail


cdef inline void log(real a, real b, real* re, real* im) noexcept nogil:
    """Half the logarithm of a*a + b*b, held as a pair because it cancels near the unit circle."""
    cdef real factor = moderator(a, b), shift = by_type(a, 2 * 90, 2 * 600)
    cdef real doublings = by_size[real](a, b, -shift, 0, shift)
    cdef real p = a * factor, q = b * factor, norm = p * p + q * q, twice
    cdef real norm_lo = unordered_sum_error(p * p, q * q, norm) + (
        square_error(p) + square_error(q)
    )
    if HAS_FMA:
        twice = logarithm.log_of_pair(norm, norm_lo, doublings)
    else:
        twice = <real>(math.log(norm) + norm_lo / norm + doublings * math.M_LN2)
    twice = -infinity(a) if norm == 0 else twice
    re[0], im[0] = infinity(a) if isinf(a, b) else twice * <real>0.5, angle(a, b)


cdef inline void turn(real shifted, real a, real b, real* re, real* im) noexcept nogil:
    """x * i**n for shifted = n + shifter: an odd n swaps the parts, and two bits give the signs."""
    cdef uint32_t narrow, narrow_swap
    cdef uint64_t wide, wide_swap
    if real is float:
        narrow = float_bits(shifted)
        narrow_swap = (float_bits(a) ^ float_bits(b)) & -(narrow & 1U)
        re[0] = float_from(float_bits(a) ^ narrow_swap ^ ((narrow + 1U) >> 1 << 31))
        im[0] = float_from(float_bits(b) ^ narrow_swap ^ (narrow >> 1 << 31))
    else:
        wide = double_bits(shifted)
        wide_swap = (double_bits(a) ^ double_bits(b)) & -(wide & 1U)
        re[0] = double_from(double_bits(a) ^ wide_swap ^ ((wide + 1U) >> 1 << 63))
        im[0] = double_from(double_bits(b) ^ wide_swap ^ (wide >> 1 << 63))


cdef inline bint is_moderate_angle(real b) noexcept nogil:
    return fabs(b) <= by_type(b, 2.0 ** 20, 2.0 ** 28)


cdef inline void cosine_and_sine(real b, real* cosine, real* sine) noexcept nogil:
    """For a moderate angle. The bound on the modulus leaves room to do without wider types."""
    cdef real shifted = fma(b, two_over_pi(b), shifter(b)), n = shifted - shifter(b)
    cdef real r = fma(n, -half_pi_lowest(b), fma(n, -half_pi_lo(b), fma(n, -half_pi(b), b)))
    cdef real z = r * r
    turn(
        shifted, fma[real](z, fma[real](z, cos_tail(z), -0.5), 1), fma(r * z, sin_tail(z), r),
        cosine, sine,
    )


cdef inline bint exp_nears_overflow(real a) noexcept nogil:
    return a > by_type(a, 88, 709)


cdef inline bint exp_is_rare(real a, real b) noexcept nogil:
    return exp_nears_overflow(a) | (not is_moderate_angle(b))


cdef inline void exp_usual(real a, real b, real* re, real* im) noexcept nogil:
    cdef real cosine, sine, modulus = exponential.exp(a)
    cosine_and_sine(b, &cosine, &sine)
    re[0], im[0] = modulus * cosine, b if b == 0 else modulus * sine


cdef inline real exp_times(real a, real factor) noexcept nogil:
    """exp(a) * factor, which may be finite although exp(a) is not."""
    if not exp_nears_overflow(a):
        return exponential.exp(a) * factor
    # Beyond this limit the smallest factor overflows too.
    a = at_most(a, by_type(a, 200, 1460))
    if not HAS_FMA:
        return <real>(math.expl(a) * factor)
    cdef real r, r_lo, lead = 100  # doublings made first, which keep a subnormal factor's bits
    cdef real shifted = exponential.reduce_by_ln2(a, &r, &r_lo)
    cdef real head = scale(<real>1 + (r + exponential.exp_rest(r, r_lo)), lead + shifter(a))
    return exponential.scale_widely(head * factor, shifted - lead)


cdef inline void exp(real a, real b, real* re, real* im) noexcept nogil:
    cdef real cosine, sine
    if HAS_FMA and is_moderate_angle(b):
        cosine_and_sine(b, &cosine, &sine)
    else:
        cosine, sine = trigonometric.cos(b), trigonometric.sin(b)
    if fabs(a) == infinity(a) and not fabs(b) < infinity(b):
        re[0] = a if a > 0 else <real>0
        im[0] = sine if a > 0 else with_sign[real](0, b)
    else:
        re[0], im[0] = exp_times(a, cosine), b if b == 0 else exp_times(a, sine)
