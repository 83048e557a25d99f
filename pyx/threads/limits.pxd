cpdef int get_num_threads() except -1
