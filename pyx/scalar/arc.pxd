"""The inverse trigonometric functions, each from an odd polynomial on [0, 1/2]."""

from libc cimport math

from tensorops._core.scalar.derived cimport asin_tail, atan_tail, half_pi, half_pi_lo
from tensorops._core.scalar.numbers cimport (
    HAS_FMA, fabs, fma, has_sign, real, root, wider, with_sign,
)


cdef inline real asin_parts(real a, real* rest) noexcept nogil:
    """As the result plus rest: asin(a) up to 1/2, and acos(a) / 2 beyond."""
    cdef real far_z = fma[real](a, -0.5, 0.5), far_s = root(far_z)
    cdef real z = a * a if a <= <real>0.5 else far_z
    cdef real s = a if a <= <real>0.5 else far_s
    rest[0] = s * z * asin_tail(z)
    return s


cdef inline real from_axis(real quarters, real factor, real s, real rest) noexcept nogil:
    """quarters * pi/2 + factor * (s + rest), where factor * s is exact."""
    cdef real head = fma(quarters, half_pi(s), factor * s)
    cdef real head_lo = fma(quarters, half_pi(s), -head) + factor * s
    return head + fma(factor, rest, fma(quarters, half_pi_lo(s), head_lo))


cdef inline real asin(real x) noexcept nogil:
    if not HAS_FMA:
        return <real>wider(math.asin, x)
    cdef real rest
    cdef real s = asin_parts(fabs(x), &rest)
    cdef real far = from_axis[real](1, -2, s, rest)
    return with_sign(s + rest if fabs(x) <= <real>0.5 else far, x)


cdef inline real acos(real x) noexcept nogil:
    if not HAS_FMA:
        return <real>wider(math.acos, x)
    cdef real rest
    cdef real s = asin_parts(fabs(x), &rest), sign = with_sign[real](1, x)
    cdef bint near = fabs(x) <= <real>0.5
    return from_axis(<real>1 if near else <real>1 - sign, -sign if near else sign + sign, s, rest)


cdef inline real atan2(real y, real x) noexcept nogil:
    """Measure from the nearest axis, or from the diagonal where the slope is over 1/2."""
    if not HAS_FMA:
        return <real>math.atan2(y, x)
    cdef bint steep = fabs(y) > fabs(x)
    cdef real small = fabs(x) if steep else fabs(y), large = fabs(y) if steep else fabs(x)
    cdef bint diagonal = (small + small > large) | ((small == large) & (large > 0))
    # Halving is exact up there, and keeps the sum finite.
    cdef real shrink = <real>0.5 if large > 1 else <real>1
    cdef real n = (small - large) * shrink if diagonal else small
    cdef real d = fma(small, shrink, large * shrink) if diagonal else large
    cdef real q = n / d
    q = <real>0 if small == large else q
    cdef real quarters = <real>0.5 if diagonal else <real>0
    quarters = <real>1 - quarters if steep else quarters
    quarters = <real>2 - quarters if has_sign(x) else quarters
    cdef real factor = <real>-1 if steep else <real>1
    cdef real z = q * q
    return with_sign(
        from_axis(quarters, factor * with_sign[real](1, x), q, q * z * atan_tail(z)), y
    )


cdef inline real atan(real x) noexcept nogil:
    """atan2's three regions, for an abscissa of 1."""
    if not HAS_FMA:
        return <real>math.atan(x)
    cdef real a = fabs(x)
    cdef real n = a if a <= <real>0.5 else a - <real>1
    cdef real d = <real>1 if a <= <real>0.5 else a + <real>1
    cdef real quarters = <real>0 if a <= <real>0.5 else <real>0.5
    cdef real q = (<real>-1 if a > 2 else n) / (a if a > 2 else d), z = q * q
    quarters = <real>1 if a > 2 else quarters
    return with_sign(from_axis[real](quarters, 1, q, q * z * atan_tail(z)), x)
