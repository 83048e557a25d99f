"""What counts as an operand, and how it becomes an array."""

from cpython.buffer cimport PyObject_CheckBuffer

from tensorops._core.dtypes cimport code_of, unsupported

import sys

import numpy as np

cnp.import_array()

cdef enum:
    DLPACK_CPU = 1

# Functions that, given an operand which stands for work to come, return what handles calls on it:
# handler(name, values, options, out, dtype).
INTERCEPTORS = []


cpdef object interceptor_of(object value):
    for find in INTERCEPTORS:
        handler = find(value)
        if handler is not None:
            return handler
    return None


cpdef bint is_operand(object value) except -1:
    """Whether an operator should take this value, and not leave it to the other side."""
    if isinstance(value, (cnp.ndarray, float, int, list, tuple)):
        return True
    kind = type(value)
    return getattr(kind, "__array_ufunc__", True) is not None and (
        PyObject_CheckBuffer(value) or hasattr(kind, "__array__") or hasattr(kind, "__dlpack__")
        or kind is range or hasattr(value, "__array_interface__") and not isinstance(value, type)
    )


cpdef cnp.ndarray as_array(object value, bint by_dlpack=False):
    """A plain ndarray of a supported dtype, with no copy where that is possible."""
    if type(value) is not cnp.ndarray:
        value = convert(value, by_dlpack)
    code_of((<cnp.ndarray>value).descr)
    return <cnp.ndarray>value


cdef cnp.ndarray convert(value, bint by_dlpack):
    kind = type(value)
    if "numpy.ma" in sys.modules and isinstance(value, np.ma.MaskedArray):
        raise TypeError("a masked array would lose its mask; pass its filled() or its data")
    if hasattr(kind, "__dlpack_device__") and value.__dlpack_device__()[0] != DLPACK_CPU:
        raise BufferError(
            f"the {kind.__name__} is on DLPack device {value.__dlpack_device__()}; "
            "move it to the CPU first"
        )
    if by_dlpack or hasattr(kind, "__dlpack__") and not hasattr(kind, "__array__"):
        try:
            return np.from_dlpack(value)
        except (RuntimeError, BufferError) as error:
            if "dtype" not in str(error):
                raise
            raise unsupported(getattr(value, "dtype", "of this DLPack tensor")) from None
    array = np.asarray(memoryview(value) if kind is bytes else value)
    if array.dtype == object and not is_operand(value):
        raise TypeError(f"{kind.__name__} is not an array or a number (its dtype is object)")
    return array
