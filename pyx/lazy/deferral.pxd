from tensorops._core.graph.meaning cimport Meaning
from tensorops._core.graph.ops cimport Op
from tensorops._core.lazy.trace cimport Trace

cdef object perform(Op op, list operands, tuple options, int wanted, object out)
cdef object perform_in(
    Trace trace, Meaning meaning, Op op, list operands, tuple options, int wanted, object out
)
