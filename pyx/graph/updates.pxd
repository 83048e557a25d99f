from tensorops._core.plan.job cimport Job, Runner
from tensorops._core.plan.program cimport Program

cdef Job plan_update(Program program, list arrays, tuple shape, int destinations, Runner runner)
