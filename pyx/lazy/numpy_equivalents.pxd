from tensorops._core.graph.ops cimport Op

cdef object call_counterpart(Op op, list operands, tuple options, int wanted, object out)
cdef int raise_events(Op op, list operands, tuple options, int wanted, object out) except -1
cdef object in_numpy(Op op, list operands, tuple options, int wanted)
