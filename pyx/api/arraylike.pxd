cimport cython

from tensorops._core.handle cimport Handle


@cython.no_gc
cdef class ArrayLike(Handle):
    pass
