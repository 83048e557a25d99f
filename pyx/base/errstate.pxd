cpdef bint acts_on_errors() except -1
