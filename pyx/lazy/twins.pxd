from tensorops._core.ops cimport Op

cdef object call_numpys_twin(Op op, list operands, tuple options, int wanted, object out)
