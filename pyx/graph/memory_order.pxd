cimport numpy as cnp

from tensorops._core.graph.node cimport Node

cdef tuple common_order(list operands, tuple shape)
cdef tuple order_of_copy(Node node)
cdef int lay_out(Node node, Py_ssize_t itemsize, Py_ssize_t* shape, Py_ssize_t* strides) except -1
cdef cnp.ndarray allocate(Node node)
