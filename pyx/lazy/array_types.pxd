cimport numpy as cnp

from tensorops._core.lazy.handle cimport Handle
from tensorops._core.graph.meaning cimport TENSOROPS, Meaning
from tensorops._core.lazy.trace cimport Trace

cdef type TENSOR, LAZY_ARRAY

cdef Handle new_handle(cnp.ndarray array, Trace trace, Meaning meaning)
cdef Handle handle_like(Handle other, cnp.ndarray array)
cdef Handle element_of(const void* value, int code, Trace trace, Meaning meaning)
cdef Handle adopted(cnp.ndarray array, Trace trace, Meaning meaning)


cdef inline bint is_tensor(object value) noexcept:
    """Not a subclass, whose methods may do anything."""
    return type(value) is TENSOR


cdef inline bint is_lazy_array(object value) noexcept:
    return type(value) is LAZY_ARRAY


cdef inline Meaning meaning_of(object value) noexcept:
    """What an op on it means."""
    return (<Handle>value).trace.meaning if is_lazy_array(value) else TENSOROPS
