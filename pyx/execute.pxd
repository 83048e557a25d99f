from tensorops._core.job cimport Job

cdef int run(Job job) except -1
cdef int run_side_by_side(list chains) except -1
cdef int warn_of_division_by_zero() except -1
