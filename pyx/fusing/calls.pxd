from tensorops._core.fusing.tracer cimport Tracer

cpdef enum Role:  # what a Known function's rule is
    NUMPYS  # a rule for NumPy code, called on stand-ins
    OURS  # a function of tensorops, likewise
    DIRECT  # called with the tracer and the values as they are
    ASKS_TYPE  # the function itself, which needs no more than specimens
    ASKS_SHAPE

cdef object callee(Tracer tracer, object function)
cdef object method(Tracer tracer, object value, str name)
cdef object call(Tracer tracer, object function, tuple args, dict kwargs, bint is_wanted=*)
