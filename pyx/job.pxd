from tensorops._core.plan cimport Plan
from tensorops._core.program cimport Program


cdef class Job:
    cdef Plan plan
    cdef readonly Program program
    cdef readonly list arrays  # inputs, outputs and the reductions' results


cdef Job plan_job(Program program, list arrays)
