cimport numpy as cnp

cdef struct Span:  # the bytes from low up to, but without, high
    size_t low
    size_t high

cdef Span span_of(cnp.ndarray array) noexcept
cdef bint same_elements(cnp.ndarray a, cnp.ndarray b) noexcept
cpdef bint overlaps(cnp.ndarray a, cnp.ndarray b) except -1
cpdef check_destination(cnp.ndarray array)


cdef inline bint spans_meet(Span a, Span b) noexcept:
    return max(a.low, b.low) < min(a.high, b.high)
