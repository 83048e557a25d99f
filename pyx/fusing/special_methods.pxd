cdef object looked_up(object kind, str name)
cdef tuple special_method(object function, tuple args)
cdef object after_declining(object function, tuple args, tuple tried)
cdef object users_getter(object value, str name)
cdef int name_the_attribute(object error, object owner, str name) except -1
