from tensorops._core.run.plan cimport Plan
from tensorops._core.plan.program cimport Program


cdef class Job:
    cdef Plan plan
    cdef Program program
    cdef list arrays  # inputs, outputs and the reductions' results
    cdef tuple shape
    cdef object room  # the owner of plan.held and plan.partials
    cdef Job model  # whose instructions it shares, or None

    cdef int bind(self, list arrays) except -1


cdef class Runner:
    cdef int run(self, Job job) except -1
    cdef int sync(self) except -1


cdef Runner AT_ONCE, UNINTERRUPTED

cdef Job plan_job(Program program, list arrays, tuple shape, list clashes=*)
cdef bint is_flat(Job job) noexcept
cdef Job shortened(Job model, list arrays)
