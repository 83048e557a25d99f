from tensorops._core.fusing.tracer cimport Tracer

cdef object construct(Tracer tracer, object kind, object initialiser, tuple args, dict kwargs)
cdef bint set_unseen(Tracer tracer, object owner, str name, object value) except -1
cdef bint ends_quietly(object value) except -1
