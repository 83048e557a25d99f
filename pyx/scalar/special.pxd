"""erfc, logit, and the activation functions.

Their tails keep full relative accuracy, so every factor is held as a pair,
and the power of two comes last in case the result is subnormal.
"""

from libc cimport math

from tensorops._core.scalar.derived cimport erf_tail, erfc_ratio, sqrt_half, sqrt_half_lo
from tensorops._core.scalar.exponential cimport exp_pair, reduce_by_ln2, scale_widely
from tensorops._core.scalar.logarithm cimport (
    log_parts, logaddexp, split_subnormal_too, with_special_values,
)
from tensorops._core.scalar.numbers cimport (
    HAS_FMA, at_least, at_most, by_type, divide_pairs, fabs, fma, real, shifter, sum_error, two_to,
    wider, with_sign,
)


cdef inline real erfc_near(real x, real x_lo, real factor) noexcept nogil:
    """factor * erfc(x + x_lo) for |x| < 3/4, from erf's polynomial."""
    cdef real head = <real>1 - x
    # x_lo is so small that a rough slope will do.
    cdef real rest = fma(-x, erf_tail(x * x), fma[real](x_lo, -0.75, sum_error[real](1, -x, head)))
    return fma(factor, head, factor * rest)


cdef inline real erfc_far(real a, real a_lo, real factor) noexcept nogil:
    """factor * erfc(a + a_lo) for a >= 3/4, as exp(-a*a) (1 + P((a - 3) / (a + 3))) / (2a + 1)."""
    cdef real r, r_lo, e_lo, square = a * a
    cdef real shifted = reduce_by_ln2(-square, &r, &r_lo)
    cdef real e = exp_pair(r, r_lo - fma(a + a, a_lo, fma(a, a, -square)), &e_lo)
    cdef real p = erfc_ratio((a - <real>3) / (a + <real>3))
    cdef real m = fma(e, p, e), m_lo = fma(e, p, e - m) + fma(e_lo, p, e_lo)
    cdef real n = factor * m, n_lo = fma(factor, m_lo, fma(factor, m, -n))
    cdef real d = fma[real](a, 2, 1), d_lo = fma[real](a_lo, 2, sum_error[real](a + a, 1, d))
    return scale_widely(divide_pairs(n, n_lo, d, d_lo), shifted)


cdef inline real erfc_times(real x, real x_lo, real factor) noexcept nogil:
    """factor * erfc(x + x_lo), where erfc(-a) = 2 - erfc(a)."""
    cdef real a = fabs(at_most(at_least[real](x, -6), by_type(x, 10.5, 27.5)))
    cdef real far = erfc_far(a, -x_lo if x < 0 else x_lo, factor)
    far = fma[real](factor, 2, -far) if x < 0 else far
    return erfc_near(x, x_lo, factor) if a < <real>0.75 else far


cdef inline real erfc(real x) noexcept nogil:
    if not HAS_FMA:
        return <real>wider(math.erfc, x)
    return erfc_times[real](x, 0, 1)


cdef inline real gelu(real x) noexcept nogil:
    """x/2 erfc(-x / sqrt(2))."""
    cdef real c = at_most[real](at_least[real](x, -40), 40)
    if not HAS_FMA:
        return x if x > 40 else <real>gelu_by_libm(c)
    cdef real z = c * -sqrt_half(x)
    cdef real z_lo = fma(c, -sqrt_half_lo(x), fma(c, -sqrt_half(x), -z))
    return x if x > 40 else with_sign(erfc_times(z, z_lo, <real>0.5 * c), x)


cdef inline long double gelu_by_libm(double x) noexcept nogil:
    """erfc magnifies its argument's rounding beyond long double's spare bits, so undo that."""
    # The heads are short, so their product is exact.
    cdef long double head = <float>sqrt_half(x), x_head = <float>x
    cdef long double tail = (sqrt_half(x) - head) + sqrt_half_lo(x)
    cdef long double large = -x_head * head, small = (x_head - x) * head - x * tail
    cdef long double z = large + small, z_lo = (large - z) + small
    return x * (math.erfcl(z) - z_lo * math.M_2_SQRTPI * math.expl(-z * z)) / 2


cdef inline real logit(real x) noexcept nogil:
    """log(x / (1 - x)), with the ratio as a pair."""
    cdef long double wide = x
    if not HAS_FMA:
        if x < 0.25:
            return <real>math.logl(wide / (1 - wide))
        return <real>math.log1pl((2 * wide - 1) / (1 - wide))
    cdef real k, tail, d = <real>1 - x, q = x / d
    cdef real rest = fma(-q, sum_error[real](1, -x, d), fma(-q, d, x))
    cdef real f = split_subnormal_too(q, &k)
    cdef real head = log_parts(k, f, &tail)
    return with_special_values(q, head + (tail + rest / x))


cdef inline real softplus(real x) noexcept nogil:
    return logaddexp[real](x, 0)


cdef inline real silu(real x) noexcept nogil:
    """x / (1 + e) or x e / (1 + e) for e = exp(-|x|)."""
    cdef real c = at_most[real](at_least(x, by_type(x, -110, -755)), 40)
    if not HAS_FMA:
        return x if x > 40 else <real>(c / (1 + math.expl(-c)))
    cdef real r, r_lo, e_lo
    cdef real shifted = reduce_by_ln2(-fabs(c), &r, &r_lo)
    cdef real e = exp_pair(r, r_lo, &e_lo)
    cdef real power = two_to(at_least[real](shifted - shifter(x), -60))
    cdef real small = e * power, total = <real>1 + small
    cdef real total_lo = fma(e_lo, power, sum_error[real](1, small, total))
    cdef real n = c * e, n_lo = fma(c, e_lo, fma(c, e, -n))
    cdef real ratio = divide_pairs(n if x < 0 else c, n_lo if x < 0 else <real>0, total, total_lo)
    cdef real result = scale_widely(ratio, shifted if x < 0 else shifter(x))
    return x if x > 40 else with_sign(result, x)
