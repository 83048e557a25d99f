from tensorops._core.fusing.tracer cimport Tracer

cdef int before_releasing(Tracer tracer, tuple names) except -1
cdef bint hold_arrays(tuple names) except -1
cdef bint holds_pending_values() except -1
