cimport numpy as cnp

from base.locks cimport Lock
from tensorops._core.job cimport Runner
from tensorops._core.journal cimport Journal, Stop
from tensorops._core.node cimport Node
from tensorops._core.overlap cimport Span, spans_meet
from tensorops._core.recording cimport Recording

cdef enum:
    MOST_PENDING_WRITES = 16
    MOST_SPANS = 24

cdef struct Spans:  # they cover at least the memory that they stand for
    int count
    Span[MOST_SPANS] spans


cdef class Trace:
    cdef bint is_open, keeps_labels
    cdef Py_ssize_t strict  # how many of the fused functions that are running in it ask for that
    cdef Lock lock  # held while it or its nodes change, since the body may start threads
    cdef Py_ssize_t smallest  # ops on fewer elements run at once
    cdef Runner runner
    cdef Recording tape
    cdef Journal journal
    cdef dict held  # as an ordered set: the nodes that Tensors stand for
    cdef list writes  # pending
    cdef Spans written, read  # by the pending writes; by them and the held nodes
    cdef list exposures  # see expose
    cdef Py_ssize_t retained  # bytes of temporaries that held nodes may be keeping alive
    cdef set lost  # held nodes that a failed call could not compute in time
    # The ids of the lists and dicts where its call will replace stand-ins, and the call's thread.
    cdef set containers
    cdef long thread

    cdef int observe(self) except -1
    cdef int stop(self, Stop stop, object culprit) except -1
    cdef void note_read(self, cnp.ndarray array) noexcept
    cdef int prepare_read(self, cnp.ndarray array, bint may_forward) except -1
    cdef int prepare_write(self, cnp.ndarray array) except -1
    cdef Node node_of(self, cnp.ndarray array)
    cdef int write(self, cnp.ndarray destination, Node value) except -1
    cdef int compute(self, Node node) except -1
    cdef int commit(self, cnp.ndarray changing=*) except -1
    cdef int limit_growth(self, Node latest) except -1
    cdef int finish(self, set abandoned=*) except -1
    cdef void abandon(self) noexcept
    cdef int expose(self, cnp.ndarray array, object holder) except -1
    cdef bint is_exposed(self, cnp.ndarray array) except -1
    cdef list pending(self)
    cdef list reading(self, list nodes, list arrays)
    cdef int run(self, list nodes) except -1


cdef Trace new_trace()


cdef inline bint meets(Spans* spans, Span span) noexcept:
    cdef int i
    for i in range(spans.count):
        if spans_meet(spans.spans[i], span):
            return True
    return False
