from tensorops._core.invocation cimport Invocation
from tensorops._core.recording cimport Recording


cdef class Reusable:
    cdef Recording recording
    cdef object form
    cdef list positions  # for each output: the argument that it is, or -1
    cdef list scalars  # and whether it acts as a NumPy scalar does
    cdef bint gives_tensors
    cdef list templates
    cdef int attempts

    cdef list bind(self, list arrays, list jobs)
    cdef object result(self, tuple arguments, list outputs)


cdef tuple signature(tuple arguments, list arrays)
cdef tuple record(Invocation call, tuple arguments, tuple names)
