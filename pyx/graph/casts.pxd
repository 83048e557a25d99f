from tensorops._core.kernels.isa cimport Kernel
from tensorops._core.graph.node cimport Node

cdef Kernel copy_kernel(int code)
cdef Kernel cast_kernel(int source, int target)
cdef Node copied(Node node)
cdef Node spread(Node node, tuple shape, tuple strides)
cdef Node part_of(Node node, str name)
cdef Node joined(Node real, Node imag, int code)
cdef Node cast(Node node, int code)
cdef Node as_node(object operand, int code)
cdef Node fitted(Node node, int code, tuple shape)
