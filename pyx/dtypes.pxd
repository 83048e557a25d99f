cimport numpy as cnp

# A dtype is one of these codes, whatever its byte order.
cdef enum:
    BOOL, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64, FLOAT16, FLOAT32, FLOAT64
    # Python numbers, which adapt to the other operands.
    WEAK_INT, WEAK_FLOAT
    CODES
    UNSUPPORTED = -1

cdef tuple DTYPES
cdef tuple NAMES
cdef int[CODES] ITEMSIZE

cdef int code_or_unsupported(cnp.dtype dtype) noexcept
cdef object unsupported(object dtype)
cdef int code_of(cnp.dtype dtype) except -1
cdef int unsigned_like(int code) noexcept
cdef tuple limits(int code)
cdef bint casts_same_kind(int source, int target) noexcept
cdef int store_number(object number, int code, void* to) except -1


cdef inline bint is_float(int code) noexcept:
    return FLOAT16 <= code <= FLOAT64


cdef inline bint is_integer(int code) noexcept:
    return INT8 <= code <= UINT64


cdef inline bint is_signed(int code) noexcept:
    return INT8 <= code <= INT64


cdef inline bint is_weak(object value) noexcept:
    return type(value) is float or type(value) is int
