"""One element of a builder, by column and row, at the cost of an ndarray's own indexing."""

cimport numpy as cnp

from tensorops._core.api.assignment cimport assign
from tensorops._core.base.dtypes cimport FLOAT32, FLOAT64, Cell, code_of
from tensorops._core.graph.literals cimport store_number

import operator

cnp.import_array()

cdef extern from "Python.h":
    Py_ssize_t clamped "PyNumber_AsSsize_t"(object integer, void* error) except? -1


cdef char* address_of(cnp.ndarray array, object x, object y) except NULL:
    """The array is C-contiguous."""
    if not 1 <= array.ndim <= 2:
        raise ValueError(f"x and y need a 1-D or 2-D builder, not shape {(<object>array).shape}")
    cdef Py_ssize_t width = array.shape[array.ndim - 1]
    cdef Py_ssize_t height = array.shape[0] if array.ndim == 2 else 1
    if type(x) is not int or type(y) is not int:
        x, y = operator.index(x), operator.index(y)
    cdef Py_ssize_t column = clamped(x, NULL), row = clamped(y, NULL)
    if not (0 <= column < width and 0 <= row < height):
        raise IndexError(f"x={x}, y={y} is outside width {width} and height {height}")
    return array.data + (row * width + column) * cnp.PyArray_ITEMSIZE(array)


def get_element(cnp.ndarray array not None, x, y, /):
    return cnp.PyArray_Scalar(address_of(array, x, y), array.descr, NULL)


def set_element(cnp.ndarray array not None, x, y, value, /):
    cdef char* address = address_of(array, x, y)
    cdef int code = code_of(array.descr)
    cdef bint is_plain = cnp.PyArray_ISBEHAVED_RO(array) and cnp.PyArray_ISWRITEABLE(array)
    if type(value) is float and code in (FLOAT32, FLOAT64) and is_plain:
        store_number(value, code, <Cell*>address)
    else:
        assign(array.reshape(-1)[(address - array.data) // array.itemsize, ...], value)
