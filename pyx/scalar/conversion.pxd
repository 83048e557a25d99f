"""Conversions between dtypes. A float16 or bfloat16 is handled as its bits."""

from libc.stdint cimport (
    int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t,
)

from tensorops._core.scalar.numbers cimport (
    at_least, at_most, fabs, float_bits, float_from, integer, real, unsigned_integer,
)

# A second list of the numbers, since a cast's two types vary independently.
ctypedef fused target:
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t
    uint32_t
    uint64_t
    float
    double


cdef inline integer saturate(real x, integer like) noexcept nogil:
    """Truncate x, clamped to the integer's range; NaN gives 0."""
    cdef integer highest = <integer>-1
    if integer not in unsigned_integer:
        highest = <integer>((1ULL << (8 * sizeof(integer) - 1)) - 1)
    cdef real top = <real>highest, lowest = <real><integer>~highest
    cdef real bounded = at_least(x if x == x else <real>0, lowest)
    if sizeof(integer) < sizeof(real):
        return <integer>at_most(bounded, top)
    # Here top has rounded up, out of the integer's range.
    cdef integer inside = <integer>(bounded if bounded < top else <real>0)
    return inside if bounded < top else highest


cdef inline float from_half(uint16_t half) noexcept nogil:
    cdef uint32_t bits = <uint32_t>(half & 0x7fff) << 13
    cdef uint32_t finite = float_bits(float_from(bits) * <float>(2.0 ** 112))
    bits = bits | 0x7f800000U if bits >= 0x7c00U << 13 else finite
    return float_from(bits | <uint32_t>(half & 0x8000) << 16)


cdef inline uint16_t to_half(float x) noexcept nogil:
    cdef float a = at_most[float](fabs(x), 65536)
    cdef uint32_t bits = float_bits(a)
    cdef uint32_t normal = (bits - (112U << 23) + 0xfffU + ((bits >> 13) & 1U)) >> 13
    # An ULP of 0.5 is the smallest float16, so this sum does the rounding.
    cdef uint32_t subnormal = float_bits(a + <float>0.5) - float_bits(0.5)
    bits = subnormal if a < <float>(2.0 ** -14) else normal
    bits = bits if a == a else 0x7e00U
    return <uint16_t>(bits | ((float_bits(x) >> 16) & 0x8000U))


cdef inline float from_bfloat(uint16_t bfloat) noexcept nogil:
    return float_from(<uint32_t>bfloat << 16)


cdef inline uint16_t to_bfloat(float x) noexcept nogil:
    cdef uint32_t bits = float_bits(x)
    cdef uint32_t rounded = bits + 0x7fffU + ((bits >> 16) & 1U)
    # Rounding could carry a NaN's payload into the sign, or drop it and leave an infinity.
    return <uint16_t>((rounded if x == x else (bits & 0x80000000U) | 0x7fc00000U) >> 16)


cdef inline float round_to_odd(double x) noexcept nogil:
    """A float32 that rounds on to the same float16 or bfloat16 as x does."""
    cdef float nearest = <float>x
    cdef uint32_t toward_zero = float_bits(nearest) - (fabs(<double>nearest) > fabs(x))
    return float_from(toward_zero | (<double>nearest != x))


cdef inline float round_integer_to_odd(integer x) noexcept nogil:
    """The same for an integer. Bits that a double has no room for leave a trace in a higher one."""
    cdef uint64_t bits = <uint64_t>x
    cdef integer coarse = <integer>((bits | ((bits & 0x7ffU) + 0x7ffU)) >> 11 << 11)
    return round_to_odd(<double>(coarse if fabs(<double>x) >= 2.0 ** 53 else x))
