from tensorops._core.graph.node cimport Node

cdef Node rolled(Node leaf, tuple shifts)
