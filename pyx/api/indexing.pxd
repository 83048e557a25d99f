from tensorops._core.lazy.handle cimport Handle

cdef enum KeyKind:
    WITH_ARRAYS, A_VIEW, AN_ELEMENT

cdef KeyKind kind_of_key(object key, int ndim) noexcept
cdef object view_by(Handle tensor, object function, tuple args, dict kwargs)
cdef object get_item(Handle tensor, object key)
cdef int set_item(Handle tensor, object key, object value) except -1
cpdef object take(object table, object indices)
