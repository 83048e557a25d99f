cimport numpy as cnp
from cpython.object cimport PyObject

cdef struct Span:  # the bytes from low up to, but without, high
    size_t low
    size_t high

cdef bint same_elements(cnp.ndarray a, cnp.ndarray b) noexcept
cdef bint same_view(cnp.ndarray a, cnp.ndarray b) noexcept
cpdef bint overlaps(cnp.ndarray a, cnp.ndarray b) except -1
cdef bint repeats_elements(cnp.ndarray array) except -1
cpdef check_destination(cnp.ndarray array)
cdef cnp.ndarray narrowed(cnp.ndarray array)


cdef inline PyObject* lender_of(cnp.ndarray array) noexcept:
    """What the array has its memory from; null if NumPy owns it."""
    cdef PyObject* owner = <PyObject*>array
    while owner != NULL and cnp.PyArray_Check(<object>owner):
        owner = cnp.PyArray_BASE(<cnp.ndarray>owner)
    return owner


cdef inline cnp.ndarray owner_of(cnp.ndarray array):
    """The last array among its bases."""
    while cnp.PyArray_BASE(array) != NULL and cnp.PyArray_Check(<object>cnp.PyArray_BASE(array)):
        array = <cnp.ndarray>cnp.PyArray_BASE(array)
    return array


cdef inline bint spans_meet(Span a, Span b) noexcept:
    return max(a.low, b.low) < min(a.high, b.high)


cdef inline Span span_of(cnp.ndarray array) noexcept:
    cdef size_t low = <size_t>array.data, high = low + cnp.PyArray_ITEMSIZE(array)
    cdef Py_ssize_t reach
    cdef int axis
    for axis in range(array.ndim):
        if array.shape[axis] == 0:
            return Span(0, 0)
        reach = (array.shape[axis] - 1) * array.strides[axis]
        if reach < 0:
            low += reach
        else:
            high += reach
    return Span(low, high)
