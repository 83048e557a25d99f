from tensorops._core.run.plan cimport Plan

cdef struct Sequence:  # plans that must run in order
    Plan** first
    Plan** end

cdef int run_plan(Plan* plan) except -1
cdef int run_side_by_side(Sequence* sequences, Py_ssize_t length, object meanwhile) except -1
