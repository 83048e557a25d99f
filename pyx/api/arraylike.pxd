cimport cython

from tensorops._core.lazy.handle cimport Handle


@cython.no_gc
cdef class ArrayLike(Handle):
    pass
