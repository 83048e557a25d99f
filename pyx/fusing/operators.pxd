from tensorops._core.graph.ops cimport Op
from tensorops._core.fusing.tracer cimport Tracer


cdef class Operator:
    cdef Op op
    cdef object plain, in_place
    cdef int reusable  # a bit for each operand that is a temporary, which NumPy may write over


cdef list OPERATORS

cdef object binary(Tracer tracer, Operator spelling, object x, object y, bint is_operand=*)
cdef object unary(Tracer tracer, Operator spelling, object x)
cdef object update(Tracer tracer, Operator spelling, object x, object y)
cdef object apply_op(Tracer tracer, Op op, object x, object y, object out, object spare=*)
cdef object by_library(Tracer tracer, object function, tuple args, dict kwargs, int traits)


cdef inline object claim(Tracer tracer, object operand):
    """The operand if it is an operator's new result, which the tracer then forgets."""
    if operand is tracer.newest:
        tracer.newest = None
    elif operand is tracer.older:
        tracer.older = None
    else:
        return None
    return operand


cdef inline void discard(Tracer tracer, object array) noexcept:
    """Keep one that was claimed, for a later result."""
    tracer.older_scrap, tracer.scrap = tracer.scrap, array
