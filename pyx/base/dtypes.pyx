"""The table of dtypes as C data, and its match with NumPy's dtypes."""

cimport numpy as cnp

import importlib

import numpy as np

from tensorops._table import DTYPES as ROWS

cnp.import_array()

NAMES = tuple([row.name for row in ROWS])
DTYPES = [None if row.package else np.dtype(row.name) for row in ROWS]


class UnsupportedError(TypeError):
    """An operand that tensorops cannot hold. Only this error sends a call on to NumPy."""


Unsupported = UnsupportedError

for code, row in enumerate(ROWS):
    width = 1 if row.kind == "b" else min(8 * row.size, 64) - (row.kind == "i")
    TYPES[code] = DType(
        "buifc".index(row.kind), row.size, NAMES.index(row.carrier or row.name),
        NAMES.index(row.part or row.name),
        NAMES.index(f"uint{8 * row.size}") if row.size <= 8 else code,
        -(1 << width) if row.kind == "i" else 0, (1 << width) - 1,
    )
CODE_OF_TYPE_NUMBER[:] = [UNSUPPORTED for _ in range(BUILTIN_TYPES)]
# By name, since "long" and "long long" are different types that may both be int64.
for builtin in map(np.dtype, "?bhilqBHILQefdFD"):
    CODE_OF_TYPE_NUMBER[builtin.num] = NAMES.index(builtin.name)


cdef int import_dtype(int code) except -1:
    row = ROWS[code]
    try:
        DTYPES[code] = np.dtype(getattr(importlib.import_module(row.package), row.name))
    except ImportError:
        raise TypeError(
            f"{row.name} needs {row.package}: install the extra tensorops[{row.name}], "
            f"or run `pip install {row.package}`"
        ) from None
    return 0


cdef int code_of_imported(cnp.dtype dtype) noexcept:
    scalar_type = <object>dtype.typeobj
    for code, row in enumerate(ROWS):
        if scalar_type.__name__ == row.name and scalar_type.__module__ == row.package:
            return code
    return UNSUPPORTED


cdef object unsupported(object dtype):
    return Unsupported(f"dtype {dtype} is not supported; use one of {', '.join(NAMES)}")


cdef int code_of(cnp.dtype dtype) except -1:
    cdef int code = code_or_unsupported(dtype)
    if code == UNSUPPORTED:
        raise unsupported(dtype)
    return code


def is_supported(cnp.dtype dtype not None):
    """Whether tensorops can hold this dtype."""
    return code_or_unsupported(dtype) != UNSUPPORTED


def is_usual_dtype(cnp.dtype dtype not None):
    """Whether a result that the engine makes would have just this dtype."""
    return is_usual(dtype) and dtype.isnative


cpdef int code_for(object dtype_like) except -2:
    """The code of a dtype that the caller asked for, or UNSET for None."""
    return UNSET if dtype_like is None else code_of(checked_dtype(dtype_like))


cdef dict CODES = {name: code for code, name in enumerate(NAMES)}


cpdef cnp.dtype checked_dtype(object dtype_like):
    """np.dtype(dtype_like), or a TypeError that lists the supported ones."""
    if type(dtype_like) is str and dtype_like in CODES:
        return dtype_of(CODES[dtype_like])
    cdef cnp.dtype dtype = dtype_like if isinstance(dtype_like, cnp.dtype) else np.dtype(dtype_like)
    code_of(dtype)
    return dtype
