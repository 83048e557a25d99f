cdef class Recording:
    cdef readonly list values  # by number: the constants, and None for arguments and results
    cdef readonly int arguments  # which come first
    cdef list inputs  # the numbers that are given to each playing
    cdef readonly list steps
    cdef list outputs
    cdef list borrowed  # the arrays that the body read, other than its arguments
    cdef readonly bint spoilt, writes, is_sketch
    cdef object refusal

    cpdef int add_value(self, object constant=*) except -1
    cpdef int add_step(
        self, object action, list sources, tuple options, int wanted, int target, int meaning=*
    ) except -1
    cdef int spoil(self) except -1
