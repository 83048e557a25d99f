from tensorops._core.node cimport Node

cdef Node reduce(str name, Node x, object axis, bint keepdims)
