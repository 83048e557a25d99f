from tensorops._core.plan.program cimport Reducer

cdef Reducer numpy_reducer(str name, int code, bint is_buffered)
