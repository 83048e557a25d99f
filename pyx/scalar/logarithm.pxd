"""log, and the functions made from it.

With x = 2**k (1 + f), sqrt(1/2) <= 1 + f < sqrt(2) and s = f / (2 + f),
log(1 + f) = 2 atanh(s) = f - s (f - s*s P(s*s)).
"""

from libc cimport math
from libc.stdint cimport int32_t, uint32_t, uint64_t

from tensorops._core.scalar.derived cimport (
    ln2, ln2_lo, log2_e, log2_e_lo, log10_e, log10_e_lo, log_tail, narrow_log_tail,
)
from tensorops._core.scalar.exponential cimport exp_domain, exp_pair, reduce_by_ln2, scale_widely
from tensorops._core.scalar.numbers cimport (
    HAS_FMA, double_bits, double_from, fabs, float_bits, float_from, fma, infinity, nan, real,
    smallest_normal, sum_error, unordered_sum_error, wider,
)


cdef inline real split(real x, real* k) noexcept nogil:
    """Return f and set k, for a positive normal x."""
    cdef uint32_t narrow
    cdef uint64_t wide
    # The offset makes the exponent field step at sqrt(1/2), not at 1.
    if real is float:
        narrow = float_bits(x) - float_bits(<float>math.M_SQRT1_2)
        k[0] = <real>(<int32_t>narrow >> 23)
        return float_from((narrow & 0x7fffffU) + float_bits(<float>math.M_SQRT1_2)) - <real>1
    else:
        wide = double_bits(x) + (double_bits(1) - double_bits(math.M_SQRT1_2))
        # AVX2 cannot convert int64, so place the field in the low bits of 2**52.
        k[0] = double_from((wide >> 52) | double_bits(2.0 ** 52)) - (2.0 ** 52 + 1023)
        return double_from((wide & 0xfffffffffffffULL) + double_bits(math.M_SQRT1_2)) - 1


cdef inline real split_subnormal_too(real x, real* k) noexcept nogil:
    cdef bint subnormal = x < smallest_normal(x)
    cdef real f = split(x * (<real>(2.0 ** 54) if subnormal else <real>1), k)
    k[0] -= <real>54 if subnormal else <real>0
    return f


cdef inline real log_parts(real k, real f, real* tail) noexcept nogil:
    """k ln 2 + log(1 + f) as the result plus tail, which is at most a quarter of it."""
    cdef real s = f / (<real>2 + f), z = s * s
    cdef real head = fma(k, ln2(f), f)
    cdef real head_lo = fma(k, ln2_lo(f), fma(k, ln2(f), -head) + f)
    tail[0] = fma(s, fma(z, log_tail(z), -f), head_lo)
    return head


cdef inline real log_of_pair(real x, real x_lo, real doublings) noexcept nogil:
    """log((x + x_lo) * 2**doublings), for a positive normal x."""
    cdef real k, tail
    cdef real f = split(x, &k)
    cdef real head = log_parts(k + doublings, f, &tail)
    return head + (tail + x_lo / x)


cdef inline real with_special_values(real x, real logarithm) noexcept nogil:
    """The logarithm where x is positive and finite, and C99's answer elsewhere."""
    cdef real result = logarithm if x < infinity(x) else x
    result = -infinity(x) if x == 0 else result
    return nan(x) if x < 0 else result


cdef inline bint log_is_rare(real x) noexcept nogil:
    return not ((x >= smallest_normal(x)) & (x < infinity(x)))


cdef inline real log_of_parts(real k, real f) noexcept nogil:
    """k ln 2 + log(1 + f). For float32, a polynomial in f is short enough to beat the division."""
    cdef real head, tail
    if real is float:
        return fma(k, ln2(f), fma(f * narrow_log_tail(f), f, f))
    else:
        head = log_parts(k, f, &tail)
        return head + tail


cdef inline real log_usual(real x) noexcept nogil:
    cdef real k
    cdef real f = split(x, &k)
    return log_of_parts(k, f)


cdef inline real log_pair(real x, real* lo) noexcept nogil:
    """log(x) as the result plus lo, for a positive finite x."""
    cdef real k, tail
    cdef real f = split_subnormal_too(x, &k)
    cdef real head = log_parts(k, f, &tail)
    lo[0] = sum_error(head, tail, head + tail)
    return head + tail


cdef inline real log(real x) noexcept nogil:
    if not HAS_FMA:
        return <real>math.log(x)
    cdef real k
    cdef real f = split_subnormal_too(x, &k)
    return with_special_values(x, log_of_parts(k, f))


cdef inline real log_times(real x, real factor, real factor_lo) noexcept nogil:
    cdef real lo
    cdef real head = log_pair(x, &lo)
    return with_special_values(x, fma(head, factor, fma(head, factor_lo, lo * factor)))


cdef inline real log2(real x) noexcept nogil:
    if not HAS_FMA:
        return <real>wider(math.log2, x)
    return log_times(x, log2_e(x), log2_e_lo(x))


cdef inline real log10(real x) noexcept nogil:
    if not HAS_FMA:
        return <real>wider(math.log10, x)
    return log_times(x, log10_e(x), log10_e_lo(x))


cdef inline real log1p(real x) noexcept nogil:
    if not HAS_FMA:
        return <real>wider(math.log1p, x)
    cdef real total = <real>1 + x
    cdef real result = log_of_pair[real](total, unordered_sum_error[real](1, x, total), 0)
    return x if x == 0 else with_special_values(total, result)


cdef inline real xlogy(real x, real y) noexcept nogil:
    cdef real lo, head, product, result
    if HAS_FMA:
        head = with_special_values(y, log_pair(y, &lo))
        product = x * head
        result = fma(x, head, x * lo)
        result = result if (product != 0) & (fabs(product) < infinity(x)) else product
    else:
        result = <real>(x * math.logl(y))
    return <real>0 if (x == 0) & (y == y) else result


cdef inline real logaddexp(real x, real y) noexcept nogil:
    """larger + log(1 + exp(-gap)), in pairs, since the two terms may cancel."""
    # Two equal infinities have no difference.
    cdef real gap = <real>0 if x == y else fabs(x - y), larger = x if x > y else y
    if not HAS_FMA:
        return <real>(larger + math.log1pl(math.expl(-gap)))
    cdef real r, r_lo, e_lo, k, tail
    cdef real shifted = reduce_by_ln2(exp_domain(-gap), &r, &r_lo)
    cdef real e = scale_widely(exp_pair(r, r_lo, &e_lo), shifted), total = <real>1 + e
    cdef real total_lo = sum_error[real](1, e, total) + scale_widely(e_lo, shifted)
    cdef real f = split(total, &k)
    cdef real head = log_parts(k, f, &tail)
    return (larger + head) + (tail + total_lo / total)
