from tensorops._core.ops cimport Op
from tensorops._core.trace cimport Trace

cdef object call_counterpart(
    Op op, list operands, tuple options, int wanted, object out, Trace trace=*
)
cdef int raise_events(Op op, list operands, tuple options, int wanted, object out) except -1
