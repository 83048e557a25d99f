from tensorops._core.ops cimport Op
from tensorops._core.trace cimport Trace

cdef object perform(Op op, list operands, tuple options, int wanted, object out, Trace trace=*)
