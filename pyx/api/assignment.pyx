"""Assignment, which casts as ``astype`` does."""

from tensorops._core.api.dispatch cimport call
from tensorops._core.base.dtypes cimport checked_dtype, is_weak
from tensorops._core.lazy.handle cimport Handle
from tensorops._core.api.operand cimport as_array, is_foreign
from tensorops._core.graph.ops cimport Op, op_named
from tensorops._core.plan.overlap cimport check_destination, same_view
from tensorops._core.quick.small_ops cimport quick_call

import numpy as np

from tensorops._core.lazy.containers import leaves

cnp.import_array()

cdef Op COPY = op_named("copy_")
# By a dtype's kind: the Python types that NumPy itself converts as we do.
cdef dict CONVERTED_ALIKE = {
    "i": {bool, int, range}, "u": {bool, int, range}, "c": {bool, int, range, float, complex},
}


cpdef cnp.ndarray from_python(object data, object dtype):
    """Numbers, nested or not, as an array. Python integers must fit; the rest cast as in astype."""
    dtype = checked_dtype(dtype)
    kinds = set(map(type, leaves(data)))
    if kinds <= CONVERTED_ALIKE.get(dtype.kind, {bool, int, range, float}):
        with np.errstate(over="ignore"):
            return np.array(data, dtype)
    if not isinstance(data, (list, tuple)) or (
        len(kinds) == 1 and issubclass(kinds.pop(), (float, np.generic))
    ):
        source = data if is_weak(data) or isinstance(data, Handle) else as_source(data, None)
        result = np.empty(np.shape(source), dtype)
        return call(COPY, (source,), (), result, dtype)
    # NumPy would promote a mixture, which can round its integers.
    return np.array([from_python(item, dtype) for item in data], dtype)


cpdef bint is_python_data(object data) noexcept:
    """Whether the data has no dtype of its own."""
    return is_weak(data) or isinstance(data, (list, tuple, range))


cpdef object as_source(object value, object dtype):
    """The value as a Python number, a Handle or an array, to be cast to that dtype."""
    if is_weak(value) or isinstance(value, Handle):
        return value
    if is_foreign(value):
        raise TypeError(f"a {type(value).__name__} would lose its meaning; assign its plain values")
    if dtype is not None and is_python_data(value):
        return from_python(value, dtype)
    return as_array(value)


cpdef assign(object destination, object value):
    """``destination[...] = value``, for a Handle or an array."""
    if isinstance(value, Handle) and isinstance(destination, Handle) and (
        is_same(destination, value)
    ):
        return  # as at the end of `x[key] += y`
    if quick_call(COPY, value, None, destination) is not None:
        return
    source = as_source(value, destination.dtype)
    while getattr(source, "ndim", 0) > destination.ndim and len(source) == 1:
        source = source[0, ...]
    call(COPY, (source,), (), destination, destination.dtype)


cdef inline bint is_same(Handle a, Handle b) except -1:
    if a.array is None or b.array is None or not same_view(a.array, b.array):
        return False
    check_destination(a.array)
    return a.trace is b.trace and (a.trace is None or a.trace.recording is None)
