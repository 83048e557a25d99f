"""Typed memoryviews over blocks, made without the GIL."""

from scalar.numbers cimport number


cdef inline number[::1] view(const number* data, Py_ssize_t n) noexcept nogil:
    # A None view has no owner to count references on, so once inlined this costs nothing.
    # Cython does not document _data: keep its use to this one place.
    cdef number[::1] block = None
    block._data = <char*>data
    block.shape[0] = n
    return block
