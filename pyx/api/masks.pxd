from tensorops._core.lazy.handle cimport Handle

cdef tuple split_at_mask(Handle tensor, object key)
cdef object select(Handle tensor, object mask)
cdef bint assign_where(Handle tensor, object mask, int axis, object value) except -1
