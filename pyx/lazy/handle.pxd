cimport cython
cimport numpy as cnp

from tensorops._core.lazy.trace cimport Holder, Trace


@cython.no_gc
cdef class Handle(Holder):
    cdef int number  # one more than its value's in the trace's recording
    cdef bint scalar  # a 0-d result, which acts as a NumPy scalar does
    cdef object settled  # of a stand-in: the value that it was made for, or has become
    cdef object __weakref__

    cdef tuple lengths(self)
    cdef int rank(self) except -1
    cdef int dtype_code(self) except -1
    cdef cnp.ndarray stored(self)
    cpdef cnp.ndarray _values(self)
    cpdef cnp.ndarray _expose(self)


cdef inline Trace open_trace(Handle tensor):
    return tensor.trace if tensor.trace is not None and tensor.trace.is_open else None
