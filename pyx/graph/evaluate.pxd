from tensorops._core.job cimport Runner

cdef int evaluate(list nodes, list writes, Runner runner) except -1
