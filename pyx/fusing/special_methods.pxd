cdef object looked_up(object kind, str name)
cdef tuple special_method(object function, tuple args)
cdef object users_getter(object value, str name)
