from cpython.list cimport PyList_GET_ITEM
from cpython.object cimport PyObject
from cpython.ref cimport Py_XDECREF

cdef extern from "Python.h":
    int PyContextVar_Get(PyObject* variable, PyObject* default, PyObject** value) except -1

cdef object STATE
cdef list last_harmless  # one state. Unlike a variable, a list may be set by two threads at once

cpdef bint state_acts_on_errors() except -1


cdef inline bint acts_on_errors() except -1:
    """Whether a floating-point event is to cause more than a warning."""
    cdef PyObject* state
    PyContextVar_Get(<PyObject*>STATE, NULL, &state)
    Py_XDECREF(state)  # the context has it too
    return state != PyList_GET_ITEM(last_harmless, 0) and state_acts_on_errors()
