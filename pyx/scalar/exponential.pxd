"""exp, and the functions made from it.

All start from x = k ln 2 + r with |r| <= ln 2 / 2, and a polynomial for
e**r - 1 - r. docs/numerics.md has the measured errors.
"""

from libc cimport math

from tensorops._core.scalar.derived cimport (
    erf_tail, erfc_exponent, exp2_tail, exp_tail, ln2, ln2_lo, log2_e, plain_exp_tail,
)
from tensorops._core.scalar.numbers cimport (
    HAS_FMA, at_least, at_most, by_type, divide_pairs, fabs, fma, real, scale, shifter,
    sum_error, two_to, wider, with_sign,
)


cdef inline real reduce_by_ln2(real x, real* r, real* r_lo) noexcept nogil:
    """Return k + shifter. The first step cancels, so r is exact."""
    cdef real shifted = fma(x, log2_e(x), shifter(x))
    cdef real k = shifted - shifter(x)
    r[0] = fma(k, -ln2(x), x)
    r_lo[0] = k * -ln2_lo(x)
    return shifted


cdef inline real exp_rest(real r, real r_lo) noexcept nogil:
    """e**(r + r_lo) - 1 - r."""
    cdef real whole = r + r_lo
    return fma(whole * whole, exp_tail(whole), r_lo)


cdef inline real exp_pair(real r, real r_lo, real* lo) noexcept nogil:
    """e**(r + r_lo) as the result plus lo."""
    cdef real head = <real>1 + r
    cdef real rest = sum_error[real](1, r, head) + exp_rest(r, r_lo)
    cdef real total = head + rest
    lo[0] = sum_error(head, rest, total)
    return total


cdef inline real exp_domain(real x) noexcept nogil:
    """x, brought in to where exp has only just reached 0 or infinity."""
    return at_most(at_least(x, by_type(x, -105, -746)), by_type(x, 89, 710))


cdef inline real scale_widely(real x, real shifted) noexcept nogil:
    """x * 2**k in two steps, so that the result may be subnormal or overflow."""
    cdef real k = shifted - shifter(x)
    cdef real half_shifted = fma[real](k, 0.5, shifter(x))
    cdef real half = half_shifted - shifter(x)
    return x * scale[real](1, half_shifted) * scale[real](1, shifted - half)


cdef inline real exp_of_fraction(real x, real* shifted) noexcept nogil:
    """e**x / 2**k. Rounding r, and the step before last, cost under a fifth of an ULP each."""
    cdef real r, unused
    shifted[0] = reduce_by_ln2(x, &r, &unused)
    r = fma(shifted[0] - shifter(x), -ln2_lo(x), r)
    return fma[real](fma[real](plain_exp_tail(r), r, 1), r, 1)


cdef inline bint exp_is_rare(real x) noexcept nogil:
    return not fabs(x) < by_type(x, 87, 708)


cdef inline real exp_usual(real x) noexcept nogil:
    cdef real shifted
    cdef real power = exp_of_fraction(x, &shifted)
    return scale(power, shifted)


cdef inline real exp(real x) noexcept nogil:
    if not HAS_FMA:
        return <real>math.exp(x)
    cdef real shifted
    cdef real power = exp_of_fraction(exp_domain(x), &shifted)
    return scale_widely(power, shifted)


cdef inline real exp2_of_fraction(real x, real* shifted) noexcept nogil:
    """2**(x - k) for the nearest whole k, which is exactly 1 if x is whole."""
    shifted[0] = x + shifter(x)
    cdef real r = x - (shifted[0] - shifter(x))
    return fma[real](r, exp2_tail(r), 1)


cdef inline bint exp2_is_rare(real x) noexcept nogil:
    return not fabs(x) < by_type(x, 125, 1021)


cdef inline real exp2_usual(real x) noexcept nogil:
    cdef real shifted
    cdef real power = exp2_of_fraction(x, &shifted)
    return scale(power, shifted)


cdef inline real exp2(real x) noexcept nogil:
    if not HAS_FMA:
        return <real>math.exp2(x)
    cdef real shifted, limit = by_type(x, 152, 1077)
    cdef real power = exp2_of_fraction(at_most(at_least(x, -limit), limit), &shifted)
    return scale_widely(power, shifted)


cdef inline real expm1(real x) noexcept nogil:
    """(2**k - 1 + 2**k r) + 2**k rest, halved on the way so that 2**k cannot overflow."""
    if not HAS_FMA:
        return <real>wider(math.expm1, x)
    cdef real r, r_lo
    cdef real shifted = reduce_by_ln2(exp_domain(at_least[real](x, -40)), &r, &r_lo)
    cdef real half_power = scale[real](0.5, shifted)
    cdef real half = fma(half_power, exp_rest(r, r_lo), fma(half_power, r, half_power - <real>0.5))
    return x if fabs(x) < <real>(2.0 ** -60) else half + half


cdef inline real sigmoid(real x) noexcept nogil:
    """1 / (1 + e) or e / (1 + e) for e = exp(-|x|), held as a pair."""
    if not HAS_FMA:
        return <real>(1 / (1 + math.expl(-x)))
    cdef real r, r_lo, e_lo
    cdef real shifted = reduce_by_ln2(exp_domain(-fabs(x)), &r, &r_lo)
    cdef real e = exp_pair(r, r_lo, &e_lo)
    cdef real power = two_to(at_least[real](shifted - shifter(x), -60))
    cdef real small = e * power, total = <real>1 + small
    cdef real total_lo = fma(e_lo, power, sum_error[real](1, small, total))
    cdef real ratio = divide_pairs(
        e if x < 0 else <real>1, e_lo if x < 0 else <real>0, total, total_lo
    )
    return scale_widely(ratio, shifted if x < 0 else shifter(x))


cdef inline real erf(real x) noexcept nogil:
    """An odd polynomial below 1; above, 1 - exp(P(|x| - 1))."""
    if not HAS_FMA:
        return <real>wider(math.erf, x)
    cdef real a = at_most(fabs(x), by_type(x, 4, 6))
    cdef real near = fma(a, erf_tail(a * a), a)
    cdef real far = <real>1 - exp_usual(erfc_exponent(a - <real>1))
    return with_sign(far if a >= 1 else near, x)
