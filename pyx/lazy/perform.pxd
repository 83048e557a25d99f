from tensorops._core.ops cimport Op

cdef object perform(Op op, list operands, tuple options, int wanted, object out)
