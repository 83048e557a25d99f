from tensorops._core.handle cimport Handle


cdef class ArrayLike(Handle):
    pass
