from tensorops._core.plan.job cimport Runner

cdef int evaluate(list nodes, list writes, Runner runner) except -1
