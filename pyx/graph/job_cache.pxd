cimport numpy as cnp

from tensorops._core.plan.capture cimport CapturedJob
from tensorops._core.plan.job cimport Job
from tensorops._core.plan.overlap cimport Span

cdef enum:  # a pass beyond these is planned each time
    MOST_ARRAYS = 64
    MOST_WORDS = 1024

cdef struct Key:
    size_t[MOST_WORDS] words
    int length  # which may be more than there is room for
    int arrays
    Span[MOST_ARRAYS] spans
    char* starts[MOST_ARRAYS]
    int[MOST_ARRAYS] groups  # the same for arrays whose distance the words tell already


cdef class CacheEntry:
    cdef bytes key
    # None until the pass has been planned. Its slots are the walk's nodes, and then the targets.
    cdef CapturedJob captured
    cdef list constants  # the place of each in the walk

    cdef Job job_for(self, list order, list targets)
    cdef int keep(self, Job job, list order) except -1

cdef CacheEntry take_entry(list order, list values, list reductions, list targets, tuple shape)
cdef void add_array(Key* key, cnp.ndarray array) noexcept


cdef inline void add_word(Key* key, size_t word) noexcept:
    key.words[min(key.length, MOST_WORDS - 1)] = word
    key.length += 1
