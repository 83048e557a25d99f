from tensorops._core.handle cimport Handle
from tensorops._core.meaning cimport Meaning
from tensorops._core.ops cimport Op
from tensorops._core.trace cimport Trace

cdef list note_operands(Trace trace, list operands)
cdef int note_op(
    Trace trace, Meaning meaning, object action, list sources, tuple options, int wanted,
    object out, object made,
) except -1
cdef Handle sketch(
    Trace trace, Meaning meaning, Op op, list operands, tuple options, int wanted, object out
)
