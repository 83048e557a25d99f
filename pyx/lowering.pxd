from tensorops._core.node cimport Node
from tensorops._core.ops cimport Op

cdef Node lower(Op op, list operands, tuple options, int wanted)
