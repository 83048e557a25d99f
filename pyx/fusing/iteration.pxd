from tensorops._core.fusing.tracer cimport Tracer

cdef enum:  # how a cold stretch ended
    GOES_ON, LEFT, RETURNED

cdef object new_while(Tracer tracer, object key)
cdef int run_cold(Tracer tracer, object shared) except -1
cdef object new_loop(
    Tracer tracer, object key, object iterable, tuple names, int depth
)
cdef object hot_rounds(Tracer tracer, object iterable, int depth)
cdef object for_unpacking(Tracer tracer, object value, int depth)
cdef int release_sources(Tracer tracer) except -1
cdef bint is_short(object iterable) except -1
