cdef enum:
    DEEPEST_NESTING = 500


cdef class Mapper:
    cdef object leaf(self, object value)
    cdef object map(self, object tree, int depth=*)


cdef int check_depth(int depth) except -1
cdef list children(object container)
cdef object empty_like(object container)
cdef object filled(object copy, object container, list items)
cdef object rebuilt(object container, list old, list new)


cdef inline bint is_container(object value) noexcept:
    return isinstance(value, (tuple, list, dict))
