from tensorops._core.job cimport Runner
from tensorops._core.program cimport Program

cdef list prepare_update(
    Program program, list arrays, tuple shape, int destinations, Runner runner
)
