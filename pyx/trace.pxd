cimport numpy as cnp

from tensorops._core.node cimport Node


cdef class Trace:
    cdef bint is_open
    cdef object lock  # held while it changes, since the body may start threads
    cdef dict held  # as an ordered set: the unevaluated nodes that Tensors stand for
    cdef list writes  # pending
    cdef dict exposed  # see expose
    cdef Py_ssize_t retained  # bytes of temporaries that held nodes may be keeping alive
    cdef readonly list log  # the jobs that ran, if wanted
    cdef readonly list captured  # with a log, the plain arrays that ops read
    cdef public bint repeatable  # the body has read no shape and no value
    # A trace that only takes notes has a list of calls, and an exception for any evaluation.
    cdef readonly list tape
    cdef object refusal

    cdef int prepare_read(self, cnp.ndarray array, bint may_forward) except -1
    cdef int prepare_write(self, cnp.ndarray array) except -1
    cdef Node forwarded(self, Node node)
    cdef int write(self, cnp.ndarray destination, Node value) except -1
    cdef int compute(self, Node node) except -1
    cdef int commit(self, list changing=*) except -1
    cdef int flush(self) except -1
    cdef int limit_memory(self, Node latest) except -1
    cdef int expose(self, cnp.ndarray array) except -1
    cdef bint is_exposed(self, cnp.ndarray array) except -1
    cdef int run(self, list nodes, list writes) except -1
