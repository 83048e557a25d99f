from cpython.object cimport PyObject
from cpython.ref cimport Py_XDECREF

cdef extern from "Python.h":
    int PyContextVar_Get(PyObject* variable, PyObject* default, PyObject** value) except -1

cdef enum:
    BUFFER_SIZE = 8192  # NumPy's usual one, in elements

cdef enum:  # what a state asks for
    MORE_THAN_WARNINGS = 1
    WARNINGS = 2
    OTHER_BUFFERS = 4

cdef object STATE
cdef list latest  # one pair of a state and its requests; unlike a variable, safe without the GIL

cdef int find_requests() except -1
cpdef bint raises_warnings() except -1
cpdef bint only_numpy_will_do() except -1
cpdef bint is_from_a_signal(object error) except -1


cdef inline int requests() except -1:
    cdef PyObject* state
    PyContextVar_Get(<PyObject*>STATE, NULL, &state)
    Py_XDECREF(state)  # the context has it too
    cdef tuple pair = latest[0]
    return pair[1] if state == <PyObject*>pair[0] else find_requests()


cdef inline bint acts_on_errors() except -1:
    """Whether a floating-point event is to cause more than a warning."""
    return requests() & MORE_THAN_WARNINGS
