cdef enum Path:
    QUICK_OP, STREAMED_JOB, CACHED_JOB, BOUND_ITEM, FORMULA, MACHINE_RUN, HANDOVER
    BLOCK_OF_ROUNDS
    PATHS

cdef Py_ssize_t[PATHS] TAKEN


cdef inline void count(Path path) noexcept:
    TAKEN[<int>path] += 1
