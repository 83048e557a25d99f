cdef class Backlog:
    cdef list sequences  # the waiting jobs of each small item
    cdef list large  # those of a last item, which has the threads to itself
    cdef bint writes  # whether any of them writes to an argument
    cdef double cost

    cdef int add(self, list jobs, bint writes) except -1
    cdef bint is_full(self) noexcept
    cdef int run(self, object meanwhile) except -1
