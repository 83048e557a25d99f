cimport numpy as cnp

from tensorops._core.plan.overlap cimport Span, lender_of, span_of, spans_meet

cdef enum:
    MOST_SPANS = 24

cdef struct Region:  # it covers at least the arrays that it was given
    int count
    bint has_borrowed
    Span[MOST_SPANS] spans

cdef void cover(Region* region, cnp.ndarray array) noexcept
cdef bint may_alias(cnp.ndarray a, cnp.ndarray b) except -1
cdef bint may_map_one_file(cnp.ndarray a, cnp.ndarray b) except -1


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
