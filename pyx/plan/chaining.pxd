from kernels.signatures cimport Step
from run.plan cimport Plan

cdef enum:
    MOST_STEPS = 3  # for an instruction: a load, itself and a store

cdef int link_chains(Plan* plan, Step* steps, Py_ssize_t ahead) noexcept
