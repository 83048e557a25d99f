cimport numpy as cnp
from cpython.object cimport PyObject
from cpython.tuple cimport PyTuple_GET_ITEM, PyTuple_GET_SIZE

from tensorops._core.lazy.handle cimport Handle
from tensorops._core.lazy.array_types cimport is_lazy_array

cpdef enum Trait:  # of a value, or of any value in it
    NUMBER = 1
    ARRAY = 2  # of a supported dtype: an ndarray, a memmap, a Tensor or a stand-in
    SIZED = 4  # such an array that is not 0-d
    LARGE = 8
    PENDING = 16
    TENSOR = 32
    MAPPED = 64  # a memmap
    UNKNOWN = 128  # using it may run any code
    LABELLED = 256
    CALLBACK = 512
    MEDIUM = 1024  # an array that is large, or large enough to have bits of tensorops's own


cdef extern from "Python.h":
    ctypedef struct PySliceObject:
        PyObject* start
        PyObject* stop
        PyObject* step


cdef class Carrier:
    cpdef object settle(self)


cdef class Bundle(Carrier):
    cdef object items


cdef object SPENT

cpdef object settle(object value)
cdef object settle_within(object value)
cdef tuple settle_all(tuple values)
cdef dict settle_named(dict values)
cdef object carry(object container)
cdef object specimen(object value)
cdef int operand_traits(object value, Py_ssize_t large) except -1
cdef int traits_of(object value, Py_ssize_t large, int depth=*) except -1
cdef int traits_of_all(tuple args, dict kwargs, Py_ssize_t large) except -1


cdef inline bint is_stand_in(object value) noexcept:
    return isinstance(value, Handle) and (<Handle>value).trace is not None


cdef inline object real_of(Handle stand_in):
    """For one that has settled."""
    return stand_in.array if stand_in.settled is True else stand_in.settled


cdef inline bint is_scalar(object value) noexcept:
    """Whether it is to become a NumPy scalar, which nothing can write to."""
    return is_lazy_array(value) and (<Handle>value).scalar


cdef inline bint is_pending(object value) noexcept:
    return is_stand_in(value) or isinstance(value, Carrier)


cdef inline bint is_python_number(object value) noexcept:
    return type(value) is int or type(value) is float or type(value) is bool or (
        type(value) is complex
    )


cdef inline bint is_plain_bound(PyObject* bound) noexcept:
    return <object>bound is None or type(<object>bound) is int


cdef inline bint is_plain_index(PyObject* index) noexcept:
    cdef PySliceObject* bounds = <PySliceObject*>index
    return is_plain_bound(index) or type(<object>index) is slice and (
        is_plain_bound(bounds.start) and is_plain_bound(bounds.stop) and is_plain_bound(bounds.step)
    )


cdef inline int key_traits(object key, Py_ssize_t large) except -1:
    """As traits_of, but sooner for the usual keys."""
    cdef Py_ssize_t i
    if type(key) is not tuple:
        return NUMBER if is_plain_index(<PyObject*>key) else traits_of(key, large)
    for i in range(PyTuple_GET_SIZE(key)):
        if not is_plain_index(PyTuple_GET_ITEM(key, i)):
            return traits_of(key, large)
    return NUMBER
