from tensorops._core.base.dtypes cimport Cell

cdef bint fits(object integer, int code) except -1
cdef int store_scalar(object scalar, Cell* cell) except -2
cdef int store_number(object number, int code, Cell* cell) except -1
