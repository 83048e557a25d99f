"""Comparisons and tests of a float's class."""

from libc.stdint cimport int64_t

from tensorops._core.scalar.numbers cimport fabs, has_sign, infinity, number, real


cdef inline bint lt(number x, number y) noexcept nogil:
    return x < y


cdef inline bint le(number x, number y) noexcept nogil:
    return x <= y


cdef inline bint gt(number x, number y) noexcept nogil:
    return x > y


cdef inline bint ge(number x, number y) noexcept nogil:
    return x >= y


cdef inline bint eq(number x, number y) noexcept nogil:
    return x == y


cdef inline bint ne(number x, number y) noexcept nogil:
    return x != y


cdef inline int64_t order_signed_unsigned(int64_t x, int64_t y) noexcept nogil:
    """The sign of x - y, where y holds the bits of a uint64."""
    return -1 if (x < 0) | (y < 0) else <int64_t>(x > y) - <int64_t>(x < y)


cdef inline bint isnan(number x) noexcept nogil:
    if number in real:
        return x != x
    else:
        return False


cdef inline bint isinf(number x) noexcept nogil:
    if number in real:
        return fabs(x) == infinity(x)
    else:
        return False


cdef inline bint isfinite(number x) noexcept nogil:
    if number in real:
        return fabs(x) < infinity(x)
    else:
        return True


cdef inline bint signbit(real x) noexcept nogil:
    return has_sign(x)
