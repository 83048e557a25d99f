"""Which arrays may share data. Addresses do not show it all: a file can be mapped twice."""

from cpython.object cimport PyObject

from tensorops._core.plan.overlap cimport overlaps

import mmap
import os

import numpy as np

cnp.import_array()


cdef void cover(Region* region, cnp.ndarray array) noexcept:
    cdef Span span = span_of(array)
    cdef int i = 0
    region.has_borrowed |= lender_of(array) != NULL
    while i < region.count and not spans_meet(region.spans[i], span):
        i += 1
    if i == region.count < MOST_SPANS:
        region.spans[i] = span
        region.count += 1
    elif span.low < span.high:
        i = min(i, MOST_SPANS - 1)
        region.spans[i] = Span(
            min(region.spans[i].low, span.low), max(region.spans[i].high, span.high)
        )


cdef inline bint have_two_lenders(cnp.ndarray a, cnp.ndarray b) noexcept:
    cdef PyObject* first = lender_of(a)
    return first != NULL and lender_of(b) != NULL and lender_of(b) != first


cdef bint may_alias(cnp.ndarray a, cnp.ndarray b) except -1:
    """True when in doubt, as for any two pieces of memory that NumPy has only borrowed."""
    return overlaps(a, b) or have_two_lenders(a, b) and not are_of_two_files(a, b)


cdef bint may_map_one_file(cnp.ndarray a, cnp.ndarray b) except -1:
    return have_two_lenders(a, b) and is_mapped(a) and is_mapped(b) and not are_of_two_files(a, b)


cdef bint is_mapped(cnp.ndarray array) except -1:
    lender = <object>lender_of(array)
    return isinstance(lender.obj if type(lender) is memoryview else lender, mmap.mmap)


cdef object path_of(object array):
    while isinstance(array, cnp.ndarray) and not isinstance(array, np.memmap):
        array = array.base
    return array.filename if isinstance(array, np.memmap) else None


cdef bint are_of_two_files(cnp.ndarray a, cnp.ndarray b) except -1:
    paths = path_of(a), path_of(b)
    try:
        return None not in paths and not os.path.samefile(*paths)
    except OSError:
        return False
