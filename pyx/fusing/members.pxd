from tensorops._core.fusing.operators cimport Operator
from tensorops._core.fusing.tracer cimport Tracer

cdef bint is_plain_attribute(object value, str name) except -1
cdef bint is_imported(object name, tuple members) except -1
cdef object get_attribute(Tracer tracer, object value, str name)
cdef object get_part(Tracer tracer, object value, object key)
cdef object new_place(Tracer tracer, object owner, Operator spelling)
