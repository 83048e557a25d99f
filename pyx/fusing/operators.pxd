from tensorops._core.ops cimport Op
from tensorops._core.tracer cimport Tracer


cdef class Operator:
    cdef Op op
    cdef object plain, in_place


cdef list OPERATORS

cdef object binary(Tracer tracer, Operator spelling, object x, object y, bint is_operand=*)
cdef object unary(Tracer tracer, Operator spelling, object x)
cdef object update(Tracer tracer, Operator spelling, object x, object y)
cdef object apply_op(Tracer tracer, Op op, object x, object y, object out, object spare=*)
cdef object by_library(Tracer tracer, object function, tuple args, dict kwargs, int traits)
