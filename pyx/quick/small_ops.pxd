from tensorops._core.graph.ops cimport Op
from tensorops._core.lazy.trace cimport Trace

cdef object quick_call(
    Op op, object x, object y, object out, object z=*, int code=*, Trace trace=*,
    object spare=*,
)
cdef object quick_reduction(Op op, object x, object axis, bint keepdims, Trace trace=*)
