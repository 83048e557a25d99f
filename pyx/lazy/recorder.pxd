from tensorops._core.lazy.handle cimport Handle
from tensorops._core.graph.meaning cimport Meaning
from tensorops._core.graph.ops cimport Op
from tensorops._core.lazy.trace cimport Trace

cdef list record_operands(Trace trace, list operands)
cdef int record_op(
    Trace trace, Meaning meaning, object action, list sources, tuple options, int wanted,
    object out, object made,
) except -1
cdef Handle sketch(
    Trace trace, Meaning meaning, Op op, list operands, tuple options, int wanted, object out
)
