from tensorops._core.lazy.recording cimport Recording
from tensorops._core.fusing.routines cimport Wrapper


cdef class SharedCall:
    cdef Recording recording
    cdef object form  # the result, with an Ellipsis for each output
    cdef list outputs  # for each: the argument that it is or -1, and whether a Tensor and a scalar
    cdef list templates
    cdef int attempts

    cdef list bind(self, list arrays, list jobs)
    cdef bint borrows(self, list arrays) except -1
    cdef object result(self, tuple arguments, list outputs)


cdef tuple signature(tuple arguments, list arrays)
cpdef tuple record_item(Wrapper fused, tuple arguments, tuple names)
