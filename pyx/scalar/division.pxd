"""Division with a remainder.

An integer divisor of 0 gives 0, and the lowest integer over -1 wraps. The
usual formulas divide in floating point, which vectorises. They are exact, so
the rare ones give the same bits.
"""

from libc cimport math
from libc.stdint cimport int64_t, uint64_t

from tensorops._core.scalar.numbers cimport (
    by_type, double_bits, double_from, fabs, float_bits, fma, infinity, integer, number, real,
    shifter, unsigned_integer, with_sign,
)
from tensorops._core.scalar.rounding cimport floor, trunc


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


cdef inline bint is_long_division(real x, real y, real limit) noexcept nogil:
    """Whether |x / y| reaches the limit, or y is 0 or infinite. A NaN takes care of itself."""
    return (fabs(x) >= fabs(y) * limit) | (fabs(y) == infinity(y))


cdef inline bint is_wide(integer x) noexcept nogil:
    """Whether x leaves too few of a double's bits to spare."""
    if sizeof(integer) < 8:
        return False
    elif integer in unsigned_integer:
        return (<uint64_t>x >> 49) != 0
    else:
        return ((<uint64_t>x + (1ULL << 49)) >> 50) != 0


cdef inline double as_double(int64_t x) noexcept nogil:
    """AVX2 cannot convert int64, so place it in the low bits of the shifter."""
    return double_from(double_bits(shifter[double](0)) + x) - shifter[double](0)


cdef inline real shifted_quotient(real x, real y) noexcept nogil:
    """floor(x / y) + shifter for whole x and y, by a reciprocal that a loop can hoist.

    Half a step keeps the product further from a whole number than its rounding error.
    """
    cdef real inverse = <real>1 / y
    inverse = <real>0 if y == 0 else inverse
    return floor((x + with_sign[real](0.5, y)) * inverse) + shifter(x)


cdef inline bint floor_divide_is_rare(number x, number y) noexcept nogil:
    if number in real:
        # Beyond this, NumPy's roundings can miss the true floor, and we follow NumPy.
        return is_long_division(x, y, by_type(x, 2.0 ** 21, 2.0 ** 50))
    else:
        return is_wide(x) | is_wide(y)


cdef inline number floor_divide_usual(number x, number y) noexcept nogil:
    cdef number whole, rest
    if number in real:
        # One too high if the division rounded up to a whole number.
        whole = floor(x / y)
        rest = fma(-whole, y, x) * with_sign[number](1, y)
        return whole - <number>1 if rest < 0 else whole
    elif sizeof(number) <= 2:
        return <number>float_bits(shifted_quotient[float](x, y))
    elif sizeof(number) == 4:
        return <number>double_bits(shifted_quotient[double](x, y))
    else:
        return <number>(
            double_bits(shifted_quotient(as_double(x), as_double(y)))
            - double_bits(shifter[double](0))
        )


cdef inline number floor_divide(number x, number y) noexcept nogil:
    if number in real:
        return floor_divide_floats(x, y)
    elif sizeof(number) < 8:
        return floor_divide_usual(x, y)
    elif y == 0:
        return 0
    elif (y < 0) & (y == <number>-1):
        return -x
    else:
        return x // y - ((x % y != 0) & ((x < 0) != (y < 0)))


cdef inline integer left_over(integer x, integer y, integer quotient) noexcept nogil:
    cdef integer rest = x - quotient * y
    return <integer>0 if y == 0 else rest


cdef inline real with_divisor_sign(real rest, real y) noexcept nogil:
    """The floored remainder, from the truncated one."""
    return with_sign(rest + y if rest * with_sign[real](1, y) < 0 else rest, y)


cdef inline integer with_dividend_sign(integer rest, integer x, integer y) noexcept nogil:
    """The truncated remainder, from the floored one."""
    cdef integer step = y if (x ^ y) < 0 else <integer>0
    return <integer>0 if rest == 0 else <integer>(rest - step)


cdef inline real short_remainder(real x, real y) noexcept nogil:
    """fmod, while the quotient's whole part is exact or one too high."""
    cdef real a = fabs(x), b = fabs(y), rest = fma(-trunc(a / b), b, a)
    return with_sign(rest + b if rest < 0 else rest, x)


cdef inline bint remainder_is_rare(number x, number y) noexcept nogil:
    if number in real:
        return is_long_division(x, y, by_type(x, 2.0 ** 24, 2.0 ** 53))
    else:
        return floor_divide_is_rare(x, y)


cdef inline number remainder_usual(number x, number y) noexcept nogil:
    if number in real:
        # The quotient may be one too high, and then the rest is exact.
        return with_divisor_sign(fma(-floor(x / y), y, x), y)
    else:
        return left_over(x, y, floor_divide_usual(x, y))


cdef inline number remainder(number x, number y) noexcept nogil:
    if number in real:
        return with_divisor_sign(truncated_remainder(x, y), y)
    else:
        return left_over(x, y, floor_divide(x, y))


cdef inline bint fmod_is_rare(number x, number y) noexcept nogil:
    return remainder_is_rare(x, y)


cdef inline number fmod_usual(number x, number y) noexcept nogil:
    if number in real:
        return short_remainder(x, y)
    else:
        return with_dividend_sign(remainder_usual(x, y), x, y)


cdef inline number fmod(number x, number y) noexcept nogil:
    if number in real:
        return truncated_remainder(x, y)
    else:
        return with_dividend_sign(remainder(x, y), x, y)
