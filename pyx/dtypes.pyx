"""The supported dtypes, and how Python numbers become values of them."""

cimport numpy as cnp
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from scalar.conversion cimport round_to_odd, to_half

import numpy as np

cnp.import_array()

NAMES = (
    "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
    "float16", "float32", "float64",
)
DTYPES = tuple(map(np.dtype, NAMES))

cdef tuple LIMITS = ((0, 1),) + tuple(
    [(np.iinfo(name).min, np.iinfo(name).max) for name in NAMES[INT8:FLOAT16]]
)

cdef enum:
    BUILTIN_TYPES = 24

cdef int[BUILTIN_TYPES] CODE_OF_TYPE_NUMBER
CODE_OF_TYPE_NUMBER[:] = [UNSUPPORTED for _ in range(BUILTIN_TYPES)]
# By equality, since "long" and "long long" are different types that may both be int64.
for builtin in map(np.dtype, "?bhilqBHILQefd"):
    CODE_OF_TYPE_NUMBER[builtin.num] = DTYPES.index(builtin)
    ITEMSIZE[DTYPES.index(builtin)] = builtin.itemsize


cdef int code_or_unsupported(cnp.dtype dtype) noexcept:
    if 0 <= dtype.type_num < BUILTIN_TYPES:
        return CODE_OF_TYPE_NUMBER[dtype.type_num]
    return UNSUPPORTED


cdef object unsupported(object dtype):
    return TypeError(f"dtype {dtype} is not supported; use one of {', '.join(NAMES)}")


cdef int code_of(cnp.dtype dtype) except -1:
    cdef int code = code_or_unsupported(dtype)
    if code == UNSUPPORTED:
        raise unsupported(dtype)
    return code


def is_supported(cnp.dtype dtype not None):
    """Whether tensorops can hold this dtype."""
    return code_or_unsupported(dtype) != UNSUPPORTED


def checked_dtype(dtype_like):
    """np.dtype(dtype_like), or a TypeError that lists the supported ones."""
    dtype = np.dtype(dtype_like)
    code_of(dtype)
    return dtype


cdef int unsigned_like(int code) noexcept:
    cdef int size = ITEMSIZE[code]
    return UINT8 if size == 1 else UINT16 if size == 2 else UINT32 if size == 4 else UINT64


cdef tuple limits(int code):
    """The lowest and highest value of an integer dtype or bool."""
    return LIMITS[code]


cdef int kind_rank(int code) noexcept:
    return 0 if code == BOOL else 3 if is_float(code) else 2 if is_signed(code) else 1


cdef bint casts_same_kind(int source, int target) noexcept:
    return kind_rank(source) <= kind_rank(target)


cdef int store_number(object number, int code, void* to) except -1:
    """Write a Python number as that dtype. A float never comes here with an integer dtype."""
    cdef uint64_t bits
    if code == FLOAT32:
        (<float*>to)[0] = <float><double>number
    elif code == FLOAT64:
        (<double*>to)[0] = number
    elif code == FLOAT16:
        (<uint16_t*>to)[0] = to_half(round_to_odd(number))
    elif code == BOOL:
        (<uint8_t*>to)[0] = number != 0
    else:
        lowest, highest = limits(code)
        if not lowest <= number <= highest:
            raise OverflowError(f"Python integer {number} does not fit {NAMES[code]}")
        bits = <uint64_t>number if code == UINT64 else <uint64_t><long long>number
        if ITEMSIZE[code] == 1:
            (<uint8_t*>to)[0] = <uint8_t>bits
        elif ITEMSIZE[code] == 2:
            (<uint16_t*>to)[0] = <uint16_t>bits
        elif ITEMSIZE[code] == 4:
            (<uint32_t*>to)[0] = <uint32_t>bits
        else:
            (<uint64_t*>to)[0] = bits
    return 0
