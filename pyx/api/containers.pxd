cdef class Twin:
    cdef object original, twin
    cdef list keys  # of a dict
    cdef list given, entered  # the items when the call began: the original's, and the twin's


ctypedef object (*Convert)(object context, object value)

cdef int merge(Twin twin, Convert convert, object context) except -1
cdef set named_by(object function)
