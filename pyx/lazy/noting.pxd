from tensorops._core.handle cimport Handle
from tensorops._core.ops cimport Op
from tensorops._core.trace cimport Trace

ctypedef object (*Perform)(Op op, list operands, tuple options, int wanted, object out)

cdef list note_operands(Trace trace, list operands)
cdef int note_op(
    Trace trace, object action, list sources, tuple options, int wanted, object out, object made
) except -1
cdef Handle sketch(
    Trace trace, Op op, list operands, tuple options, int wanted, object out, Perform perform
)
