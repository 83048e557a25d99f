from tensorops._core.fusing.tracer cimport Site, Tracer


cdef class Routine:
    cdef readonly bint is_users, pauses, is_short, has_loop
    cdef double price  # the elements on which fusing it saves as long as rewriting it takes
    cdef readonly object code, refusal
    # For the loop machine:
    cdef object program  # None until it is wanted, and False if there can be none
    cdef double saving
    cdef Py_ssize_t wait, backoff  # the calls until it is tried again, and after the next failure
    cdef bint met_large
    cdef bint is_general  # it does other work in each call, so its loops keep no grudges
    cdef Py_ssize_t owed  # of the ops of middle size in a call, how many it must put off
    cdef tuple cells  # for each of the code's free variables: its place in the plain closure, or -1

    cdef void rest(self) noexcept


cdef class Wrapper:
    cdef readonly object _body
    cdef bint joins  # a fused caller may run its body directly, in the caller's own trace
    cdef readonly bint _strict, _exact
    cdef Site site  # of a callback, which goes cold as a callee does


cdef Routine routine_of(object function)
cdef object program_of(object function, Routine routine)
cdef object call_on_machine(object function, Routine routine, tuple args, dict kwargs)
cdef object rewritten(object function, Routine routine, Tracer tracer)
