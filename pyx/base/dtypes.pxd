cimport numpy as cnp
from libc.stdint cimport uint64_t

# A dtype is one of these codes, whatever its byte order. Each is a row of the table's DTYPES.
cdef enum:
    BOOL, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64
    FLOAT16, BFLOAT16, FLOAT32, FLOAT64, COMPLEX64, COMPLEX128
    STRONG_CODES
    # Python numbers, which adapt to the other operands.
    WEAK_INT = 15, WEAK_FLOAT, WEAK_COMPLEX
    UNSUPPORTED = -1
    UNSET = -1  # in place of a dtype: no second operand, or no dtype asked for
    MAX_DIMS = 64
    BUILTIN_TYPES = 24  # of NumPy

cdef enum:  # the kinds, in the order in which they cast "same_kind"
    BOOLEAN, UNSIGNED, SIGNED, FLOATING, COMPLEX

cdef struct DType:
    int kind, size
    int carrier  # the dtype that kernels compute in
    int part  # that of each half of a complex number, and else its own
    int bits  # a dtype of the same size, for kernels that only move elements
    long long lowest  # these two of an integer or bool
    uint64_t highest

cdef struct Cell:  # room for one element of any dtype
    uint64_t low, high

cdef DType[STRONG_CODES] TYPES
cdef tuple NAMES
cdef object Unsupported
cdef list DTYPES  # NumPy's dtype for each code; None until an optional package is needed
cdef int[BUILTIN_TYPES] CODE_OF_TYPE_NUMBER

cdef int import_dtype(int code) except -1
cdef int code_of_imported(cnp.dtype dtype) noexcept
cdef object unsupported(object dtype)
cdef int code_of(cnp.dtype dtype) except -1
cpdef int code_for(object dtype_like) except -2
cpdef cnp.dtype checked_dtype(object dtype_like)


cdef inline cnp.dtype dtype_of(int code):
    if DTYPES[code] is None:
        import_dtype(code)
    return <cnp.dtype>DTYPES[code]


cdef inline int code_or_unsupported(cnp.dtype dtype) noexcept:
    if 0 <= dtype.type_num < BUILTIN_TYPES:
        return CODE_OF_TYPE_NUMBER[dtype.type_num]
    return code_of_imported(dtype)


cdef inline bint is_usual(cnp.dtype dtype) noexcept:
    """Whether a code says all but its byte order: not of ``longlong``, say, or with metadata."""
    cdef int code = code_or_unsupported(dtype)
    return code != UNSUPPORTED and cnp.PyDataType_METADATA(dtype) == NULL and (
        code == BFLOAT16 or dtype.type_num == (<cnp.dtype>DTYPES[code]).type_num
    )


cdef inline bint is_integer(int code) noexcept:
    return INT8 <= code <= UINT64


cdef inline bint is_signed(int code) noexcept:
    return INT8 <= code <= INT64


cdef inline bint is_float(int code) noexcept:
    return FLOAT16 <= code <= FLOAT64


cdef inline bint is_complex(int code) noexcept:
    return COMPLEX64 <= code <= COMPLEX128


cdef inline bint is_inexact(int code) noexcept:
    return is_float(code) or is_complex(code)


cdef inline bint is_weak(object value) noexcept:
    return type(value) is float or type(value) is int or type(value) is complex


cdef inline bint casts_same_kind(int source, int target) noexcept:
    return TYPES[source].kind <= TYPES[target].kind
