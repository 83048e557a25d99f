from tensorops._core.run.plan cimport Plan
from tensorops._core.threads.team cimport Worker

cdef size_t scratch_size(Plan* plan) noexcept nogil
cdef void run_task(Plan* plan, Worker* worker, Py_ssize_t task) noexcept nogil
cdef void store_held(Plan* plan, Worker* worker, Py_ssize_t task) noexcept nogil
cdef void merge_segments(Plan* plan, Worker* worker, Py_ssize_t tile) noexcept nogil
