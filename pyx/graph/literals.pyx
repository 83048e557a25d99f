"""How Python numbers become values of a dtype."""

cimport numpy as cnp
from cpython.long cimport PyLong_AsLongLongAndOverflow, PyLong_AsUnsignedLongLongMask
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from tensorops._core.base.dtypes cimport (
    BOOL, FLOAT32, FLOAT64, NAMES, TYPES, UINT64, UNSUPPORTED, code_or_unsupported, is_complex,
    is_float,
)
from tensorops._core.kernels.isa cimport find_kernel, run_kernel

import numpy as np

from tensorops._table import DTYPES

cnp.import_array()

cdef list NARROWING = [
    find_kernel(f"narrow_to_{row.storage}", FLOAT64) if row.storage else None for row in DTYPES
]


cdef bint fits(object integer, int code) except -1:
    """Whether an integer dtype holds the Python integer."""
    cdef int overflow
    cdef long long value = PyLong_AsLongLongAndOverflow(integer, &overflow)
    if overflow:
        return overflow > 0 and code == UINT64 and integer <= TYPES[code].highest
    return value >= TYPES[code].lowest and (value < 0 or <uint64_t>value <= TYPES[code].highest)


cdef int store_scalar(object scalar, Cell* cell) except -2:
    """A NumPy scalar as it is. Return its code, or UNSUPPORTED."""
    cdef cnp.dtype dtype = cnp.PyArray_DescrFromScalar(scalar)
    cdef cnp.ndarray array
    cdef int code = code_or_unsupported(dtype)
    if code != UNSUPPORTED and cnp.PyTypeNum_ISUSERDEF(dtype.type_num):
        array = np.asarray(scalar)
        memcpy(cell, array.data, TYPES[code].size)
    elif code != UNSUPPORTED:
        cnp.PyArray_ScalarAsCtype(scalar, cell)
    return code


cdef int store_number(object number, int code, Cell* cell) except -1:
    """A float never comes here with an integer dtype."""
    cdef uint64_t bits
    cdef double wide
    cdef int size = TYPES[code].size
    if code == FLOAT64:
        (<double*>cell)[0] = number
    elif code == FLOAT32:
        (<float*>cell)[0] = <float><double>number
    elif code == BOOL:
        (<uint8_t*>cell)[0] = number != 0
    elif is_complex(code):
        store_number(number.real, TYPES[code].part, cell)
        store_number(number.imag, TYPES[code].part, <Cell*>(<char*>cell + size // 2))
    elif is_float(code):
        wide = number
        run_kernel(NARROWING[code], cell, &wide, NULL, 1)
    elif not fits(number, code):
        raise OverflowError(f"Python integer {number} does not fit {NAMES[code]}")
    else:
        bits = PyLong_AsUnsignedLongLongMask(number)
        if size == 1:
            (<uint8_t*>cell)[0] = <uint8_t>bits
        elif size == 2:
            (<uint16_t*>cell)[0] = <uint16_t>bits
        elif size == 4:
            (<uint32_t*>cell)[0] = <uint32_t>bits
        else:
            (<uint64_t*>cell)[0] = bits
    return 0
