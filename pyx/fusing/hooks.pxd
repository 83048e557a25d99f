cdef class Hooks:
    cdef public object routine_of, fuse_callbacks, labelled, alike, accepts, new_watcher
    cdef public object gather, on_times, in_bulk, mapped, report_times
    cdef public object vectorized, loop_program, fused_exactly, fallback, run_loop, run_call
    cdef public dict known, methods, filters, draws


cdef Hooks HOOKS
