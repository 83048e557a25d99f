from tensorops._core.kernels.signatures cimport Step
from tensorops._core.run.plan cimport Instruction, Plan

cdef enum:
    MOST_STEPS = 5  # for an instruction: a load, itself, two stores and the chain's last step

cdef bint is_one_chain(Plan* plan) noexcept
cdef bint can_stream(Plan* plan, Instruction* instruction) noexcept
cdef int link_chains(Plan* plan, Step* steps, Py_ssize_t ahead) noexcept
