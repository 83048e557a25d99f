from tensorops._core.plan.job cimport Runner

cpdef enum Cause:  # of a stop: a place where work leaves the engine
    COMPUTED_ELSEWHERE  # NumPy, or other code that is not entered, was given arrays
    READ_A_VALUE
    RAN_UNSEEN_CODE
    STORED  # where other code may look
    NOT_REWRITTEN
    WENT_COLD


cdef class Watcher(Runner):
    pass
