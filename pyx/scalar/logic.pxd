"""Logical and bitwise ops. A NumPy bool may hold any byte, and all but 0 are true."""

from libc.stdint cimport uint8_t

from tensorops._core.scalar.numbers cimport integer


cdef inline bint logical_and(uint8_t x, uint8_t y) noexcept nogil:
    return (x != 0) & (y != 0)


cdef inline bint logical_or(uint8_t x, uint8_t y) noexcept nogil:
    return (x | y) != 0


cdef inline bint logical_xor(uint8_t x, uint8_t y) noexcept nogil:
    return (x != 0) ^ (y != 0)


cdef inline bint logical_not(uint8_t x) noexcept nogil:
    return x == 0


cdef inline integer bitwise_and(integer x, integer y) noexcept nogil:
    return x & y


cdef inline integer bitwise_or(integer x, integer y) noexcept nogil:
    return x | y


cdef inline integer bitwise_xor(integer x, integer y) noexcept nogil:
    return x ^ y


cdef inline integer bitwise_not(integer x) noexcept nogil:
    return ~x


cdef inline bint shift_fits(integer y) noexcept nogil:
    return (y & ~<integer>(8 * sizeof(integer) - 1)) == 0


cdef inline integer bitwise_left_shift(integer x, integer y) noexcept nogil:
    return <integer>(x << y) if shift_fits(y) else <integer>0


cdef inline integer bitwise_right_shift(integer x, integer y) noexcept nogil:
    cdef integer emptied = <integer>-1 if x < 0 else <integer>0
    return <integer>(x >> y) if shift_fits(y) else emptied
