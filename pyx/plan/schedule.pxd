from tensorops._core.kernels.signatures cimport Step
from tensorops._core.run.plan cimport Plan
from tensorops._core.plan.program cimport Program

cdef enum:
    # Bytes that a pass reads and writes, from which its results are unlikely to stay in cache.
    BEYOND_CACHE = 28 << 20
    # These fix the order of a float sum, so changing one changes results.
    SUM_BLOCK = 2048
    LONGEST_WHOLE_SUM = SUM_BLOCK + SUM_BLOCK // 2  # which is one block
    SUM_VECTOR = 64
    MOST_SEGMENTS = 64
    FEWEST_STEPS = 8

cdef int schedule(Plan* plan, Program program, Py_ssize_t size, Step* steps, list clashes) except -1
