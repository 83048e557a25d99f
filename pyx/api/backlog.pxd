from tensorops._core.job cimport Runner


cdef class Backlog(Runner):
    cdef list sequences  # the waiting jobs of each item
    cdef double cost
    cdef list item  # the jobs of the item that is being planned
    cdef double item_cost
    cdef bint item_writes, writes  # to arguments: that item, and any

    cdef void start_item(self, bint writes) noexcept
    cdef int end_item(self) except -1
    cdef int run_waiting(self) except -1
