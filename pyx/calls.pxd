cimport numpy as cnp

from tensorops._core.node cimport Node
from tensorops._core.ops cimport Op

cdef Node fixed_node(cnp.ndarray array)
cdef Node fitted(Node node, int code, tuple shape)
cdef Node lowest_exponent(Op op, Node node)
cdef int check_exponent(Node lowest) except -1
