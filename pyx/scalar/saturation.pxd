"""Integer arithmetic whose exact result is clamped to the range of its type."""

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from tensorops._core.scalar.numbers cimport integer, unsigned_integer

cdef extern from * nogil:
    bint product_overflows "__builtin_mul_overflow"(...) noexcept


cdef inline integer highest(integer like) noexcept nogil:
    if integer in unsigned_integer:
        return <integer>-1
    else:
        return <integer>((1ULL << (8 * sizeof(integer) - 1)) - 1)


cdef inline integer limit_towards(integer sign) noexcept nogil:
    """The lowest value for a negative sign, and else the highest."""
    return <integer>(sign >> (8 * sizeof(integer) - 1)) ^ highest(sign)


cdef inline integer add_saturate(integer x, integer y) noexcept nogil:
    cdef integer room = ~x, total = x + y
    if integer in unsigned_integer:
        return x + min(y, room)
    else:
        return limit_towards(x) if <integer>((x ^ total) & (y ^ total)) < 0 else total


cdef inline integer sub_saturate(integer x, integer y) noexcept nogil:
    cdef integer difference = x - y
    if integer in unsigned_integer:
        return max(x, y) - y
    else:
        return limit_towards(x) if <integer>((x ^ y) & (x ^ difference)) < 0 else difference


cdef inline integer mul_saturate(integer x, integer y) noexcept nogil:
    """In a type twice as wide, which vectorises, where there is one."""
    cdef integer top = highest(x), bottom = ~top, product = 0
    if integer is uint8_t:
        return min(<uint16_t>(x * y), <uint16_t>top)
    elif integer is uint16_t:
        return min(<uint32_t>x * y, <uint32_t>top)
    elif integer is int8_t:
        return max(min(<int16_t>(x * y), <int16_t>top), <int16_t>bottom)
    elif integer is int16_t:
        return max(min(<int32_t>x * y, <int32_t>top), <int32_t>bottom)
    elif integer is uint32_t:
        return top if <uint32_t>(<uint64_t>x * y >> 32) else x * y
    elif integer is int32_t:
        product = x * y
        return product if <int32_t>(<int64_t>x * y >> 32) == product >> 31 else (
            limit_towards[integer](x ^ y)
        )
    elif integer is uint64_t:
        return top if product_overflows(x, y, &product) else product
    else:
        return limit_towards[integer](x ^ y) if product_overflows(x, y, &product) else product
