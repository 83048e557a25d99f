"""Floored division. An integer divisor of 0 gives 0, and the lowest integer over -1 wraps."""

from libc cimport math

from scalar.numbers cimport number, real, unsigned_integer, with_sign
from scalar.rounding cimport floor


cdef inline number reciprocal(number x) noexcept nogil:
    if number in real:
        return <number>1 / x
    elif number in unsigned_integer:
        return x == 1
    else:
        return x if (x == 1) | (x == -1) else <number>0


cdef inline real truncated_remainder(real x, real y) noexcept nogil:
    if real is float:
        return math.fmodf(x, y)
    else:
        return math.fmod(x, y)


cdef inline real floor_divide_floats(real x, real y) noexcept nogil:
    cdef real rest = truncated_remainder(x, y)
    cdef real quotient = (x - rest) / y
    if rest != 0 and (rest < 0) != (y < 0):
        quotient -= <real>1
    if y == 0:
        return x / y
    if quotient == 0:
        return with_sign[real](0, x / y)
    # The quotient is whole but for rounding.
    cdef real whole = floor(quotient)
    return whole + <real>1 if quotient - whole > <real>0.5 else whole


cdef inline number floor_divide(number x, number y) noexcept nogil:
    cdef number divisor, quotient
    cdef bint negates
    if number in real:
        return floor_divide_floats(x, y)
    else:
        negates = (y < 0) & (y == <number>-1)
        divisor = <number>1 if (y == 0) | negates else y
        # Float division vectorises, and is exact enough with this many spare bits.
        if sizeof(number) <= 2:
            quotient = <number>floor(<float>x / <float>divisor)
        elif sizeof(number) == 4:
            quotient = <number>floor(<double>x / <double>divisor)
        else:
            quotient = x // divisor - ((x % divisor != 0) & ((x < 0) != (divisor < 0)))
        quotient = <number>-quotient if negates else quotient
        return <number>0 if y == 0 else quotient


cdef inline number remainder(number x, number y) noexcept nogil:
    cdef number rest
    if number in real:
        rest = truncated_remainder(x, y)
        if rest == 0:
            return with_sign(rest, y)
        return rest + y if (rest < 0) != (y < 0) else rest
    else:
        rest = x - floor_divide(x, y) * y
        return <number>0 if y == 0 else rest
