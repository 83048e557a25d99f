from tensorops._core.tracer cimport Tracer

cdef object new_loop(
    Tracer tracer, object key, object iterable, tuple names, int depth, tuple updated
)
cdef object hot_rounds(Tracer tracer, object iterable, int depth)
cdef int before_unpacking(Tracer tracer, object value, int depth) except -1
cdef bint is_short(object iterable) except -1
