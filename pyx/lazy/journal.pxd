from tensorops._core.job cimport Runner

cdef enum Stop:
    RAN_IN_NUMPY, TOOK_THE_ARRAY, READ_A_VALUE, READ_A_LARGE_ARRAY, WROTE_TO_AN_ARRAY


cdef class Journal(Runner):
    cdef dict entries  # how often each came, in order of the first time
    cdef Py_ssize_t unlisted

    cdef int note(self, Stop stop, object culprit) except -1


cdef object refusal_of(Stop stop, object culprit)
