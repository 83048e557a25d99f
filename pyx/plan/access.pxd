from tensorops._core.run.plan cimport Plan
from tensorops._core.plan.program cimport Program

cdef void choose_access(Plan* plan, Program program, int k, bint fixed_order) noexcept
cdef void pass_rows_as_scalars(Plan* plan) noexcept
cdef void choose_prefetch(Plan* plan, int k) noexcept
