cdef class Hooks:
    cdef public object routine_of, fuse_callbacks, labelled, alike, accepts, new_watcher
    cdef public dict known, methods


cdef Hooks HOOKS
