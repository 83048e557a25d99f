from kernels.signatures cimport Step
from run.plan cimport Plan

cdef enum:
    MOST_STEPS = 4  # for an instruction: a load, itself, a store and the chain's last step

cdef int link_chains(Plan* plan, Step* steps, Py_ssize_t ahead) noexcept
