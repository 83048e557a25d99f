cdef class Trials:
    cdef bint shares
    cdef double last_call, spell_began, work, usual_rate
    cdef int spells_left, interval

    cpdef bint should_share(self, double time, double cost) noexcept
