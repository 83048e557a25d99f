cimport numpy as cnp

from tensorops._core.dtypes cimport Cell
from tensorops._core.node cimport Node
from tensorops._core.trace cimport Trace


cdef class Handle:
    # It has an array, which is for good; or else a node of its trace; or else one element inline.
    cdef cnp.ndarray array
    cdef Node node  # for the holder of the trace's lock only
    cdef Trace trace  # the call that it is a stand-in of, while that is open
    cdef Cell value
    cdef int code  # unless it has an array
    cdef int number  # one more than its value's in the trace's recording
    cdef bint is_inline
    cdef bint made_array  # so that it may be reused, if nothing else has it at the end
    cdef bint scalar  # a 0-d result, which acts as a NumPy scalar does
    cdef object __weakref__

    cdef int hold(self, Node node) except -1
    cdef Node lazy_node(self)
    cdef Node peek(self)
    cdef tuple lengths(self)
    cdef int rank(self) except -1
    cdef int dtype_code(self) except -1
    cdef cnp.ndarray stored(self)
    cpdef cnp.ndarray _values(self)
    cdef cnp.ndarray lent(self, bint to_write)
    cdef cnp.ndarray read(self, object reader)
    cdef cnp.ndarray exposed(self, object taker, object holder=*)


cdef inline Trace open_trace(Handle tensor):
    return tensor.trace if tensor.trace is not None and tensor.trace.is_open else None
