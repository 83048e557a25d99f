cimport numpy as cnp
from cpython.object cimport PyObject

from tensorops._core.overlap cimport Span, span_of, spans_meet

cdef enum:
    MOST_SPANS = 24

cdef struct Region:  # it covers at least the arrays that it was given
    int count
    bint has_borrowed
    Span[MOST_SPANS] spans

cdef void cover(Region* region, cnp.ndarray array) noexcept
cdef bint may_alias(cnp.ndarray a, cnp.ndarray b) except -1
cdef bint may_map_one_file(cnp.ndarray a, cnp.ndarray b) except -1


cdef inline PyObject* lender_of(cnp.ndarray array) noexcept:
    """What the array has its memory from; null if NumPy owns it."""
    cdef PyObject* owner = <PyObject*>array
    while owner != NULL and cnp.PyArray_Check(<object>owner):
        owner = cnp.PyArray_BASE(<cnp.ndarray>owner)
    return owner


cdef inline void clear(Region* region) noexcept:
    region.count, region.has_borrowed = 0, False


cdef inline bint meets(Region* region, cnp.ndarray array) noexcept:
    if not region.count:
        return False
    cdef Span span = span_of(array)
    cdef int i
    for i in range(region.count):
        if spans_meet(region.spans[i], span):
            return True
    return region.has_borrowed and lender_of(array) != NULL
