cimport numpy as cnp

from tensorops._core.handle cimport Handle
from tensorops._core.trace cimport Trace

cdef Handle new_tensor(Trace trace)
cdef Handle tensor_of(cnp.ndarray array, Trace trace)
cdef Handle element_of(const void* value, int code, Trace trace)
cdef Handle empty_tensor(
    int code, int ndim, const Py_ssize_t* shape, const Py_ssize_t* strides, Trace trace
)
cdef Handle adopted(cnp.ndarray array, Trace trace)
