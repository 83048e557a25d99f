cimport numpy as cnp


cdef class Recording:
    cdef list values  # the constants, and None for the others
    cdef list steps  # a program, the numbers of its arrays, and the places of the new ones
    cdef list written  # the numbers of the arguments that change
    cdef list captured  # the plain arrays that the constants came from
    cdef dict numbers  # by the id of an argument or a result of the recorded call
    # For each axis of each argument: the length it must have, or ~ the axis that it must equal.
    cdef list lengths

    cpdef bint overwrites_constants(self, list arrays) except -1
    cdef bint suits(self, list arrays) except -1
    cdef list plan(self, list arrays, list jobs)
