"""The hyperbolic functions, from exp's reduction, and their inverses, from log."""

from libc cimport math

from tensorops._core.scalar.derived cimport cosh_tail, sinh_tail
from tensorops._core.scalar.exponential cimport exp_rest, reduce_by_ln2
from tensorops._core.scalar.logarithm cimport log_of_pair
from tensorops._core.scalar.numbers cimport (
    HAS_FMA, at_least, at_most, by_type, fabs, fma, infinity, is_negligible, nan, real, root,
    scale, shifter, sum_error, two_to, unordered_sum_error, wider, with_sign,
)


cdef inline real exp_plus_inverse(real x, real sign) noexcept nogil:
    """(e**|x| + sign e**-|x|) / 2 as a cosh(r) + b sinh(r), with no division."""
    cdef real r, r_lo
    cdef real shifted = reduce_by_ln2(at_most(fabs(x), by_type(x, 90, 711)), &r, &r_lo)
    # A quarter of the result, so that 2**k cannot overflow.
    cdef real up = scale[real](0.125, shifted)
    cdef real down = sign * two_to(at_least[real](shifter(x) - shifted - <real>3, -100))
    cdef real a = up + down, b = up - down
    cdef real whole = r + r_lo, z = whole * whole
    cdef real odd = fma(b, fma(whole * z, sinh_tail(z), r_lo), sum_error(up, down, a))
    cdef real rest = fma(a, z * cosh_tail(z), odd)
    return <real>4 * (fma(b, r, a) + rest)


cdef inline real sinh(real x) noexcept nogil:
    if not HAS_FMA:
        return <real>wider(math.sinh, x)
    cdef real result = with_sign(exp_plus_inverse[real](x, -1), x)
    return x if is_negligible(x) else result


cdef inline real cosh(real x) noexcept nogil:
    if not HAS_FMA:
        return <real>wider(math.cosh, x)
    return exp_plus_inverse[real](x, 1)


cdef inline real tanh(real x) noexcept nogil:
    """t / (t + 2) for t = expm1(2|x|), corrected so that rounding t + 2 costs nothing."""
    if not HAS_FMA:
        return <real>wider(math.tanh, x)
    cdef real r, r_lo
    cdef real a = at_most(fabs(x), by_type(x, 10, 20))
    cdef real power = scale[real](1, reduce_by_ln2(a + a, &r, &r_lo))
    cdef real t = fma(power, exp_rest(r, r_lo), fma(power, r, power - <real>1))
    cdef real inverse = <real>1 / (t + <real>2), q = t * inverse
    return with_sign(fma(fma(-q, t, fma[real](q, -2, t)), inverse, q), x)


cdef inline real log_with_root(real a, real offset) noexcept nogil:
    """log(a + sqrt(a*a + offset)) in pairs; for a huge a that is log(2a)."""
    cdef bint huge = a > <real>(2.0 ** 30)
    cdef real square = a * a, w = fma(a, a, offset), near = square + offset
    cdef real w_lo = (near - w) + (unordered_sum_error(square, offset, near) + fma(a, a, -square))
    cdef real s = root(w)
    cdef real s_lo = (fma(-s, s, w) + w_lo) / at_least[real](s + s, 2.0 ** -60)
    cdef real total = a + s
    cdef real total_lo = unordered_sum_error(a, s, total) + s_lo
    cdef real result = log_of_pair(
        a if huge else total, <real>0 if huge else total_lo, <real>1 if huge else <real>0
    )
    return result if a < infinity(a) else a


cdef inline real asinh(real x) noexcept nogil:
    if not HAS_FMA:
        return <real>wider(math.asinh, x)
    cdef real result = with_sign(log_with_root[real](fabs(x), 1), x)
    return x if is_negligible(x) else result


cdef inline real acosh(real x) noexcept nogil:
    if not HAS_FMA:
        return <real>wider(math.acosh, x)
    cdef real result = log_with_root[real](x, -1)
    return nan(x) if x < 1 else result


cdef inline real atanh(real x) noexcept nogil:
    """log((1 + a) / (1 - a)) / 2, with the ratio as a pair."""
    if not HAS_FMA:
        return <real>wider(math.atanh, x)
    cdef real a = fabs(x), n = <real>1 + a, d = <real>1 - a
    cdef real inverse = <real>1 / d, q = n * inverse
    cdef real lo = fma(-q, sum_error[real](1, -a, d), sum_error[real](1, a, n))
    cdef real result = <real>0.5 * log_of_pair[real](q, (fma(-q, d, n) + lo) * inverse, 0)
    cdef real edge = infinity(x) if a == 1 else nan(x)
    result = with_sign(result if a < 1 else edge, x)
    return x if is_negligible(x) else result
