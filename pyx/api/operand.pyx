"""What counts as an operand, and how it becomes an array."""

from cpython.buffer cimport PyObject_CheckBuffer

from tensorops._core.api.dlpack cimport from_dlpack
from tensorops._core.base.dtypes cimport Unsupported, code_of
from tensorops._core.lazy.handle cimport Handle

import sys

import numpy as np

cnp.import_array()

# DLPack's devices whose memory the CPU reads: its own, pinned for CUDA or ROCm, and managed.
cdef tuple HOST_DEVICES = (1, 3, 11, 13)
cdef object PLAIN_ARRAY_FUNCTION = np.ndarray.__array_function__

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
    if isinstance(value, (cnp.ndarray, float, int, complex, list, tuple)):
        return True
    kind = type(value)
    return getattr(kind, "__array_ufunc__", True) is not None and (
        PyObject_CheckBuffer(value) or hasattr(kind, "__array__") or hasattr(kind, "__dlpack__")
        or kind is range or hasattr(value, "__array_interface__") and not isinstance(value, type)
    )


cpdef bint is_foreign(object value) except -1:
    """Whether it does its own arithmetic, as a quantity with units does."""
    own = getattr(type(value), "__array_function__", PLAIN_ARRAY_FUNCTION)
    return own is not PLAIN_ARRAY_FUNCTION and not isinstance(value, Handle)


cpdef bint is_labelled(object value) except -1:
    for kind in type(value).__mro__:
        if kind.__module__.partition(".")[0] in ("pandas", "xarray"):
            return True
    return False


cpdef cnp.ndarray as_array(object value, bint by_dlpack=False):
    """A plain ndarray of a supported dtype, with no copy where that is possible."""
    if type(value) is not cnp.ndarray:
        value = convert(value, by_dlpack)
    code_of((<cnp.ndarray>value).descr)
    return <cnp.ndarray>value


cdef bint hides_meaning(value) except -1:
    """Whether it is an xarray object around a quantity with units, or the like."""
    return is_labelled(value) and hasattr(value, "dims") and hasattr(value, "data") and (
        is_foreign(value.data) and not hasattr(value.data, "dask")
    )


cdef object device_of(value):
    """None if it has no DLPack device, as an array that is spread over several has not."""
    try:
        return value.__dlpack_device__() if hasattr(type(value), "__dlpack_device__") else None
    except BufferError:
        return None


cdef cnp.ndarray convert(value, bint by_dlpack):
    kind = type(value)
    if hides_meaning(value):
        inner = type(value.data).__name__
        raise TypeError(f"a {inner} inside a {kind.__name__} would lose its meaning")
    if "numpy.ma" in sys.modules and isinstance(value, np.ma.MaskedArray):
        raise TypeError("a masked array would lose its mask; pass its filled() or its data")
    device = device_of(value)
    if device is not None and device[0] not in HOST_DEVICES:
        raise BufferError(
            f"the {kind.__name__} is on DLPack device {device}; move it to the CPU first"
        )
    if by_dlpack or hasattr(kind, "__dlpack__") and (
        not hasattr(kind, "__array__")
        or device is not None and not isinstance(value, (cnp.ndarray, Handle))
        and "bfloat16" in str(getattr(value, "dtype", ""))
    ):
        return from_dlpack(value)
    array = np.asarray(memoryview(value) if kind is bytes else value)
    if array.dtype == object and not is_operand(value):
        raise Unsupported(f"{kind.__name__} is not an array or a number (its dtype is object)")
    return array
