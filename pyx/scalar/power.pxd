"""pow, as exp(y log x) with the logarithm carried to extra precision, and cbrt."""

from libc cimport math

from tensorops._core.scalar.derived cimport (
    cbrt_two, fine_log_tail, inverse_cbrt, ln2, ln2_lo, two_thirds, two_thirds_lo, wide_exp2_tail,
    wide_log2,
)
from tensorops._core.scalar.exponential cimport exp_domain, exp_pair, reduce_by_ln2, scale_widely
from tensorops._core.scalar.logarithm cimport log_is_rare, split, split_subnormal_too
from tensorops._core.scalar.numbers cimport (
    HAS_FMA, at_least, at_most, by_type, double_bits, fabs, float_bits, fma, has_sign, infinity,
    integer, nan, number, real, root, scale, shifter, sum_error, wider, with_sign,
)
from tensorops._core.scalar.rounding cimport round


cdef inline double narrow_log2(double k, double f) noexcept nogil:
    cdef double s = f / (2 + f)
    return fma(s, wide_log2(s * s), k)


cdef inline float narrow_exp2(double t) noexcept nogil:
    """2**t, for a t whose power is a normal double."""
    cdef double shifted = t + shifter(t), r = t - (shifted - shifter(t))
    return <float>scale(fma[double](r, wide_exp2_tail(r), 1), shifted)


cdef inline float narrow_power(double k, double f, double y) noexcept nogil:
    """(2**k (1 + f)) ** y, where double has all the extra precision that is needed."""
    return narrow_exp2(at_most[double](at_least[double](y * narrow_log2(k, f), -200), 200))


cdef inline double fine_log(double k, double f, double* lo) noexcept nogil:
    """k ln 2 + 2s + s**3 (2/3 + s*s P(s*s)) for s = f / (2 + f), in pairs, to about 65 bits."""
    cdef double d = 2 + f, inverse = 1 / d, s = f * inverse
    cdef double s_lo = fma(-s, f, fma[double](s, -2, f)) * inverse
    cdef double z = s * s, z_lo = fma(s + s, s_lo, fma(s, s, -z))
    cdef double cube = s * z, cube_lo = fma(s, z_lo, fma(s_lo, z, fma(s, z, -cube)))
    cdef double p = fine_log_tail(z), c = fma(z, p, two_thirds(f))
    cdef double c_lo = fma(z, p, two_thirds(f) - c) + fma(z_lo, p, two_thirds_lo(f))
    cdef double part = fma(cube, c, s + s)
    cdef double part_lo = fma(cube, c, (s + s) - part) + fma(
        cube, c_lo, fma(cube_lo, c, s_lo + s_lo)
    )
    cdef double whole = k * ln2(f), total = whole + part
    cdef double whole_lo = fma(k, ln2_lo(f), fma(k, ln2(f), -whole))
    lo[0] = sum_error(whole, part, total) + (whole_lo + part_lo)
    return total


cdef inline double times(double y, double logarithm, double log_lo, double* lo) noexcept nogil:
    """y (logarithm + log_lo), as a pair."""
    cdef double t = y * logarithm
    lo[0] = fma(y, log_lo, fma(y, logarithm, -t))
    return t


cdef inline double wide_power(double k, double f, double y) noexcept nogil:
    cdef double log_lo, t_lo, r, r_lo, unused
    cdef double logarithm = fine_log(k, f, &log_lo), t = times(y, logarithm, log_lo, &t_lo)
    cdef double shifted = reduce_by_ln2(exp_domain(t), &r, &r_lo)
    r_lo += t_lo if fabs(t) < 1000 else 0
    return scale_widely(exp_pair(r, r_lo, &unused), shifted)


cdef inline real power_of_parts(real k, real f, real y) noexcept nogil:
    if real is float:
        return narrow_power(k, f, y)
    else:
        return wide_power(k, f, y)


cdef inline real pow_half(real x) noexcept nogil:
    """sqrt, but for pow's answers at -0 and -inf."""
    cdef real result = root(x) + <real>0
    return infinity(x) if x == -infinity(x) else result


cdef inline real pow_cube(real x) noexcept nogil:
    """x*x as a pair, times x."""
    if not HAS_FMA:
        return <real>(<double>x * x * x if real is float else math.pow(x, 3))
    cdef real square = x * x, rest = fma(x, x, -square) * x
    # Far into overflow, the rest could be NaN or the opposite infinity.
    return fma(square, x, rest if square < by_type(x, 2.0 ** 90, 2.0 ** 700) else <real>0)


cdef inline real pow_fourth(real x) noexcept nogil:
    """x*x as a pair, squared."""
    if not HAS_FMA:
        return <real>(<double>x * x * x * x if real is float else math.pow(x, 4))
    cdef real square = x * x, rest = fma(x, x, -square) * (square + square)
    return fma(square, square, rest if square < by_type(x, 2.0 ** 66, 2.0 ** 514) else <real>0)


cdef inline real power_of_minus_one(real y) noexcept nogil:
    """1, -1 or NaN, for a finite y."""
    cdef real half = y * <real>0.5
    cdef real sign = <real>1 if round(half) == half else <real>-1
    return sign if round(y) == y else nan(y)


cdef inline real float_power(real x, real y) noexcept nogil:
    """Any x and y, by C99's rules."""
    if not HAS_FMA:
        return <real>math.pow(x, y)
    cdef real k, a = fabs(x)
    cdef real f = split_subnormal_too(a, &k)
    cdef real result = power_of_parts(k, f, y)
    cdef real limit = infinity(x) if (a - <real>1) * with_sign[real](1, y) > 0 else <real>0
    cdef real half = y * <real>0.5
    cdef bint whole = round(y) == y, finite = a < infinity(x)
    result = result if (a > 0) & finite & (fabs(y) < infinity(x)) else limit
    result = <real>1 if a == 1 else result
    result = -result if has_sign(x) & whole & (round(half) != half) else result
    result = nan(x) if (x != x) | (y != y) | ((x < 0) & finite & (round(y) != y)) else result
    return <real>1 if (x == 1) | (y == 0) else result


cdef inline integer small_power(integer x, integer y) noexcept nogil:
    """x ** y for 0 <= y < 16, with no loop to stop vectorisation."""
    cdef integer one = 1, second = x * x, fourth = second * second, eighth = fourth * fourth
    cdef integer low = (x if y & 1 else one) * (second if y & 2 else one)
    cdef integer high = (fourth if y & 4 else one) * (eighth if y & 8 else one)
    return low * high


cdef inline bint is_special_exponent(real y) noexcept nogil:
    """True for 2, 3, 4, -1, 1/2 and what is not finite; a product is cheaper than comparisons."""
    cdef real u = fabs(y - <real>3)
    return not fabs(fma(u, u, -u) * fma[real](y, y + <real>0.5, -0.5)) > 0


cdef inline bint vanishes(real x, real y) noexcept nogil:
    """A positive power of +0, which is too common in images to be rare."""
    if real is float:
        return (float_bits(x) == 0) & (y > 0)
    else:
        return (double_bits(x) == 0) & (y > 0)


cdef inline bint pow_is_rare(number x, number y) noexcept nogil:
    cdef number k, reach
    if number in real:
        # |k| + 1/2 bounds |log2 x|, and so the result's exponent.
        split(fabs(x), &k)
        reach = fabs(y) * (fabs(k) + <number>0.5)
        return (log_is_rare(fabs(x)) | (reach > 1020)) & ~vanishes(x, y) | is_special_exponent(y)
    else:
        return (y >> 4) != 0


cdef inline double pow_halfway(number x, number y, double* lo) noexcept nogil:
    """The logarithm of |x|: to base 2 for a float, and as a pair for a double."""
    cdef number k, f
    if number in real:
        f = split(fabs(x), &k)
        return narrow_log2(k, f) if number is float else fine_log(k, f, lo)
    else:
        return 0


cdef inline number pow_usual(number x, number y, double logarithm, double* lo) noexcept nogil:
    cdef double shifted, t_lo, r, r_lo, unused
    cdef number size, sign, nonzero = <number>(x != 0)
    if number is float:
        size = narrow_exp2(y * nonzero * logarithm)
    elif number is double:
        shifted = reduce_by_ln2(times(y * nonzero, logarithm, lo[0], &t_lo), &r, &r_lo)
        size = scale(exp_pair(r, r_lo + t_lo, &unused), shifted)
    if number in real:
        sign = power_of_minus_one(y)
        return size * (sign if x < 0 else nonzero)
    else:
        return small_power(x, y)


cdef inline number pow(number x, number y) noexcept nogil:
    cdef number result = 1
    if number in real:
        # A scalar exponent among these takes a shortcut, which must give the same bits.
        result = float_power(x, y)
        result = pow_half(x) if y == 0.5 else result
        result = <number>1 / x if y == -1 else result
        result = pow_cube(x) if y == 3 else result
        result = pow_fourth(x) if y == 4 else result
        return x * x if y == 2 else result
    else:
        while y > 0:
            if y & 1:
                result *= x
            x *= x
            y >>= 1
        return result


cdef inline real cbrt(real x) noexcept nogil:
    """Newton's method on |x| = 8**n m. The last step's residual is exact, and so are cubes."""
    if not HAS_FMA:
        return <real>math.cbrtl(x)
    cdef real k, a = fabs(x), third = <real>1 / <real>3
    cdef real f = split_subnormal_too(a, &k)
    cdef real shifted = fma(k, third, shifter(x)), left = fma[real](shifted - shifter(x), -3, k)
    cdef real m = scale(<real>1 + f, left + shifter(x))
    # t is near 1 / cbrt(m), whose iteration needs no division.
    cdef real factor = cbrt_two(x) if left < 0 else <real>1
    cdef real t = inverse_cbrt(f) * (<real>1 / cbrt_two(x) if left > 0 else factor)
    if real is double:
        t = fma(t * third, fma[real](-m * t, t * t, 1), t)
    cdef real y = m * (t * t), square = y * y
    cdef real residual = fma(-fma(y, y, -square), y, fma(-square, y, m))
    cdef real result = with_sign(scale(fma(residual, t * t * third, y), shifted), x)
    return result if (a > 0) & (a < infinity(x)) else x
