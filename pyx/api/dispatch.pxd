from tensorops._core.graph.ops cimport Op

cdef object call(Op op, tuple values, tuple options, object out, object dtype)
cdef object call_simple(Op op, object x, object y, object out, object dtype)
cdef object call_reduction(Op op, object x, object axis, object keepdims)
cdef object operate(Op op, object x, object y, object other, object out)
