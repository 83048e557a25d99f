from tensorops._core.plan.job cimport Runner

cpdef enum Cause:  # of a stop: a place where work leaves the engine
    COMPUTED_ELSEWHERE  # NumPy, or other code that is not entered, was given arrays
    READ_A_VALUE
    RAN_UNSEEN_CODE
    STORED  # where other code may look
    NOT_REWRITTEN
    WENT_COLD  # a loop goes on as plain Python
    ON_THE_MACHINE  # a loop or a function goes on in the loop machine


cdef class Watcher(Runner):
    pass
