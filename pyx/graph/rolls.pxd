from tensorops._core.node cimport Node

cdef Node rolled(Node leaf, tuple shifts)
