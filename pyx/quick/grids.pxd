from cpython.object cimport PyObject

from tensorops._core.run.plan cimport Axis
from tensorops._core.quick.buffers cimport Direct
from tensorops._core.base.dtypes cimport MAX_DIMS

cdef struct Layout:
    Py_ssize_t[MAX_DIMS] shape, strides  # of a new result
    bint in_c_order
    bint is_flat  # every array is one dense run
    Axis[MAX_DIMS] axes  # room for the call's
    Py_ssize_t[MAX_DIMS][4] steps

cdef Py_ssize_t arrange(Direct* call, PyObject** arrays, int ndim, Layout* layout) noexcept
