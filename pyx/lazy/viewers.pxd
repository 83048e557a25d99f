from tensorops._core.lazy.handle cimport Handle


cdef class Viewer:
    cdef object function
    cdef tuple args
    cdef dict kwargs
    cdef bint needs_memory  # it means something else for an array of another order or dtype

    cdef object apply(self, object array)


cdef Viewer new_viewer(object function, tuple args, dict kwargs)
cdef Handle derive(Handle tensor, Viewer viewer)
cdef int share(Handle tensor, Handle source) except -1
