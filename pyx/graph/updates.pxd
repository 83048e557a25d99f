from tensorops._core.job cimport Job, Runner
from tensorops._core.program cimport Program

cdef Job plan_update(Program program, list arrays, tuple shape, int destinations, Runner runner)
