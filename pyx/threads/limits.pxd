cdef int thread_limit(int cores) except -1
