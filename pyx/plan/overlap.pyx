"""Whether arrays share memory, with each other or among their own elements."""

cimport numpy as cnp

from tensorops._core.base.intrinsics cimport magnitude

import numpy as np

cnp.import_array()


cdef bint same_elements(cnp.ndarray a, cnp.ndarray b) noexcept:
    """Whether every index names the same bytes in both."""
    cdef int axis
    if a.data != b.data or a.ndim != b.ndim or cnp.PyArray_ITEMSIZE(a) != cnp.PyArray_ITEMSIZE(b):
        return False
    for axis in range(a.ndim):
        if a.shape[axis] != b.shape[axis]:
            return False
        if a.shape[axis] > 1 and a.strides[axis] != b.strides[axis]:
            return False
    return True


cdef bint same_view(cnp.ndarray a, cnp.ndarray b) noexcept:
    """Whether both always hold the same values."""
    return a is b or same_elements(a, b) and cnp.PyArray_EquivTypes(a.descr, b.descr)


cdef bint starts_an_element(cnp.ndarray array, char* address) noexcept:
    """True only if an element starts there; it is sure to be found in C order."""
    cdef Py_ssize_t offset = address - array.data, index
    cdef int axis
    for axis in range(array.ndim):
        if offset > 0 and array.strides[axis] > 0:
            index = min(offset // array.strides[axis], array.shape[axis] - 1)
            offset -= index * array.strides[axis]
    return offset == 0


cpdef bint overlaps(cnp.ndarray a, cnp.ndarray b) except -1:
    """True when in doubt. Interleaved views, such as an image's channels, do not overlap."""
    if not spans_meet(span_of(a), span_of(b)):
        return False
    if starts_an_element(a, b.data) or starts_an_element(b, a.data):
        return True
    return np.may_share_memory(a, b, max_work=1000)


cdef bint repeats_elements(cnp.ndarray array) except -1:
    cdef Py_ssize_t itemsize = cnp.PyArray_ITEMSIZE(array), reach = itemsize
    cdef Span span = span_of(array)
    cdef int axis
    for axis in reversed(range(array.ndim)):  # the usual case needs no sorting
        if array.shape[axis] > 1 and magnitude(array.strides[axis]) < reach:
            break
        reach += magnitude(array.strides[axis]) * (array.shape[axis] - 1)
    else:
        return False
    reach = itemsize
    steps = sorted([
        (abs(array.strides[axis]), array.shape[axis])
        for axis in range(array.ndim) if array.shape[axis] > 1
    ])
    for stride, length in steps:
        if stride < reach:
            break
        reach += stride * (length - 1)
    else:
        return False
    if stride == 0 or <size_t>cnp.PyArray_NBYTES(array) > span.high - span.low:
        return True
    # Axes that interleave come only from as_strided, so this may take its time.
    offsets = sum(np.ix_(*[np.arange(length) * stride for stride, length in steps]))
    return np.diff(np.sort(offsets, axis=None)).min() < itemsize


cpdef check_destination(cnp.ndarray array):
    """Raise ValueError unless every element can be written on its own."""
    if not cnp.PyArray_ISWRITEABLE(array):
        raise ValueError("the destination is read-only")
    if not cnp.PyArray_ISONESEGMENT(array) and repeats_elements(array):
        raise ValueError(
            f"the destination repeats elements (shape {(<object>array).shape}, "
            f"strides {(<object>array).strides})"
        )


cdef cnp.ndarray narrowed(cnp.ndarray array):
    """The view that has length 1 along the axes that only repeat."""
    cdef int axis
    for axis in range(array.ndim):
        if not array.strides[axis] and array.shape[axis] > 1:
            return array[tuple([
                slice(None if array.strides[axis] else 1) for axis in range(array.ndim)
            ])]
    return array
