from tensorops._core.ops cimport Op

cdef object call(Op op, tuple values, tuple options, object out, object dtype)
