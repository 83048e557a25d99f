from tensorops._core.fusing.tracer cimport Site, Tracer


cdef class Routine:
    cdef readonly bint is_users, pauses, is_short
    cdef double price  # the elements on which fusing it saves as long as rewriting it takes
    cdef readonly object code, refusal
    cdef tuple cells  # for each of the code's free variables: its place in the plain closure, or -1


cdef class Wrapper:
    cdef readonly object _body
    cdef bint joins  # a fused caller may run its body directly, in the caller's own trace
    cdef readonly bint _strict, _exact
    cdef Site site  # of a callback, which goes cold as a callee does


cdef Routine routine_of(object function)
cdef object rewritten(object function, Routine routine, Tracer tracer)
