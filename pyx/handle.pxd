cimport numpy as cnp

from tensorops._core.node cimport Node
from tensorops._core.trace cimport Trace


cdef class Handle:
    # Either the array is set, or the node and the trace are.
    cdef cnp.ndarray array
    cdef Node node
    cdef Trace trace
    cdef bint scalar  # a 0-d result, which augmented assignment does not change
    cdef object __weakref__

    cdef Trace open_trace(self)
    cdef int stand_for(self, Node node, Trace trace) except -1
    cdef tuple lengths(self)
    cpdef cnp.ndarray _storage(self)
    cpdef cnp.ndarray _values(self)
    cpdef cnp.ndarray _lend(self)
    cpdef cnp.ndarray _expose(self)


cdef Handle tensor_of(cnp.ndarray array)
cdef Handle stand_in(Node node, Trace trace)
