from tensorops._core.program cimport Reducer

cdef Reducer numpy_reducer(str name, int code, bint is_buffered)
