cimport numpy as cnp

from tensorops._core.node cimport Node


cdef class Write:
    cdef cnp.ndarray destination
    cdef tuple shape  # the destination's
    cdef Node value


cdef Write new_write(cnp.ndarray destination, Node value)
cdef int evaluate(list nodes, list writes, list log) except -1
