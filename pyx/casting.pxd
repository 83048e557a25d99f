from tensorops._core.isa cimport Kernel
from tensorops._core.node cimport Node

cdef Kernel copy_kernel(int code)
cdef Kernel cast_kernel(int source, int target)
cdef Node copied(Node node)
cdef Node cast(Node node, int code)
cdef Node as_node(object operand, int code)
