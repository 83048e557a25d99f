"""Typed memoryviews over blocks, made without the GIL, and how to loop over them."""

from tensorops._core.scalar.numbers cimport number

cdef extern from * nogil:
    """
    #define independent()
    #ifdef __clang__
    #define INDEPENDENT_LOOP
    #else
    #define INDEPENDENT_LOOP _Pragma("GCC ivdep")
    #endif
    """
    # Promises that no turn of the next `for` reads what another writes, so that the loop is not
    # compiled a second time for that case. codegen/translate.py puts the pragma in its place.
    void independent() noexcept


cdef inline number[::1] view(const number* data, Py_ssize_t n) noexcept nogil:
    # A None view has no owner to count references on, so once inlined this costs nothing.
    # Cython does not document _data: keep its use to this one place.
    cdef number[::1] block = None
    block._data = <char*>data
    block.shape[0] = n
    return block
