"""Rounding to whole numbers, and stepping to a neighbouring float."""

from libc cimport math
from libc.stdint cimport uint16_t, uint32_t, uint64_t

from tensorops._core.scalar.numbers cimport (
    double_bits, double_from, fabs, float_bits, float_from, number, real, unsigned_integer,
    with_sign,
)


cdef inline number floor(number x) noexcept nogil:
    if number is float:
        return math.floorf(x)
    elif number is double:
        return math.floor(x)
    else:
        return x


cdef inline number ceil(number x) noexcept nogil:
    if number is float:
        return math.ceilf(x)
    elif number is double:
        return math.ceil(x)
    else:
        return x


cdef inline number trunc(number x) noexcept nogil:
    if number is float:
        return math.truncf(x)
    elif number is double:
        return math.trunc(x)
    else:
        return x


cdef inline real round(real x) noexcept nogil:
    if real is float:
        return math.rintf(x)
    else:
        return math.rint(x)


cdef inline real round_away(real x) noexcept nogil:
    cdef real whole = trunc(x)
    return whole + with_sign[real](1, x) if fabs(x - whole) >= <real>0.5 else whole


cdef inline unsigned_integer next_bits(
    unsigned_integer x, unsigned_integer y, unsigned_integer infinity
) noexcept nogil:
    """nextafter on the bits of floats of any width."""
    cdef unsigned_integer sign = <unsigned_integer>1 << (8 * sizeof(unsigned_integer) - 1)
    cdef unsigned_integer a = x & ~sign, b = y & ~sign
    cdef unsigned_integer result = x + 1 if (a < b) & ((x ^ y) < sign) else x - 1
    result = (y & sign) | 1 if a == 0 else result
    result = y if (x == y) | ((a | b) == 0) | (b > infinity) else result
    return x if a > infinity else result


cdef inline real nextafter(real x, real y) noexcept nogil:
    if real is float:
        return float_from(
            next_bits[uint32_t](float_bits(x), float_bits(y), float_bits(math.INFINITY))
        )
    else:
        return double_from(
            next_bits[uint64_t](double_bits(x), double_bits(y), double_bits(math.INFINITY))
        )


cdef inline uint16_t nextafter_half(uint16_t x, uint16_t y) noexcept nogil:
    return next_bits[uint16_t](x, y, 0x7c00)


cdef inline uint16_t nextafter_bfloat(uint16_t x, uint16_t y) noexcept nogil:
    return next_bits[uint16_t](x, y, 0x7f80)
