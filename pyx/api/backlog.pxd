cdef class Backlog:
    cdef list sequences  # the waiting jobs of each item
    cdef bint writes  # whether any of them writes to an argument
    cdef double cost

    cdef int add(self, list jobs, bint writes) except -1
    cdef int run(self) except -1
