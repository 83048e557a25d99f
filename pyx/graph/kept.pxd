from tensorops._core.job cimport Job

cdef enum:
    MOST_NODES = 127  # of a pass that is kept


cdef class Kept:
    cdef bytes key
    cdef Job job  # None until the pass has been planned
    cdef unsigned char[MOST_NODES] inputs, constants  # by slot: the node's place in the walk

    cdef int keep(self, Job job, list order) except -1


cdef Kept take_kept(list order, list values, list reductions, list targets, tuple shape)
