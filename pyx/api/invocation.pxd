from tensorops._core.trace cimport Trace


cdef class FusedBase:
    cdef readonly object _body
    cdef readonly bint _strict
    cdef readonly object _labels


cdef class Invocation:
    cdef FusedBase fused
    cdef Trace trace
    cdef Trace outer  # the call that an argument is a stand-in of
    cdef bint is_nested
    cdef public bint gives_tensors, is_deferred
    cdef dict substitutes  # by the id of an argument, which the caller holds
    cdef dict originals  # by the id of a substitute that is not a stand-in of a plain ndarray
    cdef list twins, containers
    cdef list endings
    cdef set aliased, seen

    cdef tuple enter_all(self, tuple args, bint is_simple=*)
    cdef object enter(self, object value, int depth, bint is_unique=*)
    cdef object enter_container(self, object container, int depth)
    cdef object run(self, tuple args, dict kwargs)
    cdef int end(self, object error) except -1
    cdef object leave(self, object value, int depth)
    cdef object stored(self, object value, int depth)


cdef Invocation new_invocation(FusedBase fused, Trace trace)
