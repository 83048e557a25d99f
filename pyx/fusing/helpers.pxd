from tensorops._core.fusing.tracer cimport Tracer


cdef class Helpers(Tracer):
    cdef bint was_quiet
    cdef readonly bint returns  # the loop that has just left the machine
    cdef public bint hot  # the target of the loop over stretches, so that it needs no local
