from tensorops._core.fusing.tracer cimport Tracer

cdef object construct(Tracer tracer, object kind, object initialiser, tuple args, dict kwargs)
cdef bint set_attribute_unseen(Tracer tracer, object owner, str name, object value) except -1
cdef bint set_global_unseen(Tracer tracer, str name, object value) except -1
