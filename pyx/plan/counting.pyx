"""The numbers 0, 1, 2 and so on as an array that takes no memory, and that only a pass can read.

Its pages are mapped, so NumPy can take any view of it, but never touched. In place of gathering its
elements, a pass works each one out from its address.
"""

cimport cython
from cpython.ref cimport Py_INCREF

from tensorops._core.dtypes cimport INT64, TYPES, dtype_of
from tensorops._core.memory cimport array_at, checked_size
from tensorops._core.system cimport map_pages, unmap_pages

cnp.import_array()


@cython.final
@cython.no_gc
cdef class Counter:
    """The owner of the pages."""

    def __dealloc__(self):
        if self.start != NULL:
            unmap_pages(self.start, self.size)


cdef cnp.ndarray positions(Py_ssize_t length):
    cdef Counter counter = Counter.__new__(Counter)
    counter.size = checked_size(&length, 1, TYPES[INT64].size) * TYPES[INT64].size
    counter.start = <char*>map_pages(counter.size)
    if counter.start == NULL:
        raise MemoryError(f"shape ({length},) is too large")
    cdef cnp.ndarray array = array_at(counter.start, dtype_of(INT64), 1, &length, NULL)
    Py_INCREF(counter)
    cnp.PyArray_SetBaseObject(array, counter)
    return array
