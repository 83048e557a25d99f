cimport cython
cimport numpy as cnp
from cpython.list cimport PyList_GET_SIZE
from cpython.object cimport PyObject

from tensorops._core.lazy.aliases cimport Region
from tensorops._core.plan.job cimport Runner
from tensorops._core.graph.meaning cimport Meaning
from tensorops._core.graph.node cimport Node
from tensorops._core.lazy.recording cimport Recording
from tensorops._core.lazy.watcher cimport Watcher


cdef class Trace:
    cdef bint is_open
    cdef Meaning meaning  # of its NumPy code
    cdef Py_ssize_t smallest  # ops on fewer elements run at once
    cdef Runner runner
    cdef Recording recording
    cdef Watcher watcher
    cdef PyObject* newest  # of the Holders that have a node, which are linked
    cdef Py_ssize_t holders
    cdef Py_ssize_t loose  # how many stand-ins rewritten code has, computed or not
    cdef list writes  # pending
    cdef Region written  # by them
    cdef list after_flush  # functions to call once nothing is pending
    cdef PyObject* unshared  # an object that is being made, if no flush has come since it began
    cdef double cost  # of the pending work, in nanoseconds on one core
    cdef Py_ssize_t retained  # bytes of temporaries that held nodes may be keeping alive
    cdef Py_ssize_t evaluations, failures
    cdef Py_ssize_t own_results  # how many ops of NumPy code have had bits of tensorops's own

    cdef int observe(self) except -1
    cdef int prepare_read(self, cnp.ndarray array, bint may_forward=*) except -1
    cdef int prepare_write(self, cnp.ndarray array) except -1
    cdef Node node_of(self, cnp.ndarray array)
    cdef int write(self, cnp.ndarray destination, Node value) except -1
    cdef int compute(self, Node node) except -1
    cdef int compute_alone(self, Node node) except -1
    cdef int commit(self) except -1
    cdef int flush(self) except -1
    cdef int complete(self, bint needs_values=*) except -1
    cdef int limit_growth(self, Node latest) except -1
    cdef int end_statement(self) except -1
    cdef int abandon(self) except -1


@cython.no_gc  # here too, or a subclass in another module would be collected
cdef class Holder:
    # It has an array, which is for good, or else a node of its trace. With neither, it is lost.
    cdef cnp.ndarray array
    cdef Node node
    cdef Trace trace
    cdef bint is_loose  # rewritten code has it
    cdef PyObject* older
    cdef PyObject* newer

    cdef int hold(self, Node node) except -1
    cdef Node lazy_node(self)


cdef Py_ssize_t default_smallest() noexcept
cdef Trace new_trace(Py_ssize_t smallest, Meaning meaning)


cdef inline bint has_work(Trace trace) noexcept:
    return trace.newest != NULL or (
        PyList_GET_SIZE(trace.writes) + PyList_GET_SIZE(trace.after_flush) > 0
    )
