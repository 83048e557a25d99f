cdef class Hooks:
    cdef public object routine_of, fuse_callbacks, labelled, alike, accepts, new_watcher
    cdef public object correlate1d
    cdef public object vectorized, loop_program, fused_exactly, fallback, run_loop, run_call
    cdef public dict known, methods


cdef Hooks HOOKS
