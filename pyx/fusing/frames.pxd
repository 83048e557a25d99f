from tensorops._core.fusing.tracer cimport Tracer

cdef object local_or(object name, object otherwise)
cdef int set_local(object name, object value) except -1
cdef bint ends_quietly(object value) except -1
cdef bint may_have_finaliser(object value, int depth=*) except -1
cdef int before_releasing(Tracer tracer, tuple names) except -1
cdef bint holds_pending_values() except -1
