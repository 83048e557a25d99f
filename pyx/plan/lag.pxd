from tensorops._core.run.plan cimport Plan

cdef int choose_lag(Plan* plan, list clashes) except -1
cdef void make_room_to_lag(Plan* plan) noexcept
