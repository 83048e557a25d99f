cimport numpy as cnp

from tensorops._core.plan.job cimport Runner
from tensorops._core.graph.node cimport Node

cdef enum:
    MOST_MEMBERS = 16  # of a pass, whose streams of memory compete


cdef class Write:
    cdef cnp.ndarray destination
    cdef tuple shape  # the destination's
    cdef Node value
    cdef Node reader  # a trace's node for the destination as it will be, or None
    cdef bint done


cdef Write new_write(cnp.ndarray destination, Node value)
cdef list with_their_reductions(list nodes, list writes)
cdef int run_passes(list nodes, list writes, Runner runner) except -1
