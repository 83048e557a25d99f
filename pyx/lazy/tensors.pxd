cimport numpy as cnp

from tensorops._core.handle cimport Handle
from tensorops._core.trace cimport Trace

cdef bint is_tensor(object value) noexcept
cdef Handle tensor_of(cnp.ndarray array, Trace trace)
cdef Handle element_of(const void* value, int code, Trace trace)
cdef Handle adopted(cnp.ndarray array, Trace trace)
