cimport numpy as cnp
from cpython.object cimport PyObject

from tensorops._core.overlap cimport lender_of


cdef class Counter:
    cdef char* start
    cdef size_t size


cdef cnp.ndarray positions(Py_ssize_t length)


cdef inline Counter counter_of(cnp.ndarray array):
    """None unless the array is a view of positions."""
    cdef PyObject* lender = lender_of(array)
    return <Counter>lender if lender != NULL and type(<object>lender) is Counter else None
