"""Arithmetic. Integers wrap, as the build passes -fwrapv."""

from libc cimport math
from libc.stdint cimport uint16_t

from tensorops._core.scalar.numbers cimport (
    by_type, double_bits, double_from, fabs, float_bits, float_from, infinity, number, real,
    root, with_sign,
)


cdef inline number add(number x, number y) noexcept nogil:
    return x + y


cdef inline number sub(number x, number y) noexcept nogil:
    return x - y


cdef inline number mul(number x, number y) noexcept nogil:
    return x * y


cdef inline real div(real x, real y) noexcept nogil:
    return x / y


cdef inline number mul_no_nan(number x, number y) noexcept nogil:
    cdef number product = x * y
    return <number>0 if y == 0 else product


cdef inline real div_no_nan(real x, real y) noexcept nogil:
    cdef real quotient = x / y
    return <real>0 if y == 0 else quotient


cdef inline number neg(number x) noexcept nogil:
    return -x


cdef inline number positive(number x) noexcept nogil:
    return x


cdef inline number abs(number x) noexcept nogil:
    if number in real:
        return fabs(x)
    else:
        return <number>-x if x < 0 else x


cdef inline number sign(number x) noexcept nogil:
    cdef number unless_positive = <number>-1 if x < 0 else <number>(x + <number>0)
    return <number>1 if x > 0 else unless_positive


cdef inline number square(number x) noexcept nogil:
    return x * x


cdef inline real sqrt(real x) noexcept nogil:
    return root(x)


cdef inline real rsqrt(real x) noexcept nogil:
    return <real>1 / root(x)


cdef inline number minimum(number x, number y) noexcept nogil:
    # The two differ only for a NaN or unlike zeros, and then their union is NaN or -0.
    cdef number one = x if x < y else y
    cdef number other = y if y < x else x
    if number is float:
        return float_from(float_bits(one) | float_bits(other))
    elif number is double:
        return double_from(double_bits(one) | double_bits(other))
    else:
        return one


cdef inline number maximum(number x, number y) noexcept nogil:
    # As in minimum, but of unlike zeros the sign that they share is kept.
    cdef number one = x if x > y else y
    cdef number other = y if y > x else x
    if number is float:
        return float_from(
            (float_bits(one) | float_bits(other))
            ^ ((float_bits(one) ^ float_bits(other)) & float_bits(-0.0))
        )
    elif number is double:
        return double_from(
            (double_bits(one) | double_bits(other))
            ^ ((double_bits(one) ^ double_bits(other)) & double_bits(-0.0))
        )
    else:
        return one


cdef inline number fmin(number x, number y) noexcept nogil:
    cdef number result = minimum(x, y)
    result = y if x != x else result
    return x if y != y else result


cdef inline number fmax(number x, number y) noexcept nogil:
    cdef number result = maximum(x, y)
    result = y if x != x else result
    return x if y != y else result


cdef inline real heaviside(real x, real y) noexcept nogil:
    cdef real result = y if x == 0 else x
    result = <real>0 if x < 0 else result
    return <real>1 if x > 0 else result


cdef inline real deg2rad(real x) noexcept nogil:
    # Dividing in the operand's own type gives NumPy's factor, here and in rad2deg.
    return x * (<real>math.M_PI / <real>180)


cdef inline real rad2deg(real x) noexcept nogil:
    return x * (<real>180 / <real>math.M_PI)


cdef inline real copysign(real x, real y) noexcept nogil:
    return with_sign(x, y)


cdef inline real hypot(real x, real y) noexcept nogil:
    """Scale by a power of two so that the squares neither overflow nor vanish."""
    cdef real a = fabs(x), b = fabs(y), total = a + b
    cdef real up = by_type(x, 2.0 ** 90, 2.0 ** 600), down = <real>1 / up
    cdef real huge = by_type(x, 2.0 ** 50, 2.0 ** 400), tiny = <real>1 / huge
    cdef real factor = up if total < tiny else <real>1
    cdef real undo = down if total < tiny else <real>1
    factor = down if total > huge else factor
    undo = up if total > huge else undo
    cdef real length = root(square(a * factor) + square(b * factor)) * undo
    return infinity(x) if (a == infinity(x)) | (b == infinity(x)) else length


cdef inline uint16_t clear_sign(uint16_t x) noexcept nogil:
    return x & 0x7fff


cdef inline uint16_t flip_sign(uint16_t x) noexcept nogil:
    return x ^ 0x8000
