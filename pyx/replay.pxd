cimport numpy as cnp


cdef class Recording:
    cdef list values  # the constants, and None for the others
    cdef list steps  # a program, the numbers of its arrays, and the places of the new ones
    cdef list written  # the numbers of the arguments that change
    cdef list captured  # the plain arrays that the constants came from
    cdef dict numbers  # by the id of an argument or a result of the recorded call
    # An axis is a pair: the number of an argument, and one of its dimensions.
    cdef list fixed_axes  # each with the length that it must have
    cdef list free_axes  # each with an axis that it must equal

    cpdef bint overwrites_constants(self, list arrays) except -1
    cdef bint suits(self, list arrays) except -1
    cdef list plan(self, list arrays, list jobs)
