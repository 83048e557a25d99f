"""The part of Tensor and LazyArray that loops use most, which must cost what an ndarray's does."""

cimport cython
cimport numpy as cnp
from cpython.buffer cimport PyObject_GetBuffer
from cpython.ref cimport Py_DECREF

from tensorops._core.lazy.viewers cimport share
from tensorops._core.api.dlpack cimport to_dlpack
from tensorops._core.base.dtypes cimport BFLOAT16, TYPES, code_of, is_integer
from tensorops._core.lazy.numpy_calls cimport MAY_WRITE, READS, hand_over
from tensorops._core.api.indexing cimport get_item, set_item, view_by
from tensorops._core.graph.node cimport size_of
from tensorops._core.api.operand cimport is_operand
from tensorops._core.api.protocols cimport array_function, array_ufunc

import operator

import numpy as np

cnp.import_array()

cdef object MATMUL = np.matmul, RESHAPE = np.ndarray.reshape, TRANSPOSE = np.ndarray.transpose


cdef cnp.ndarray lent(Handle tensor):
    """As with a NumPy scalar, no array can change a 0-d result."""
    return tensor._values().copy() if tensor.scalar else tensor._expose()


cdef inline bint is_for_matmul(object other) except -1:
    return is_operand(other) or hasattr(type(other), "__array_priority__")


cdef inline object matmul(object x, object y, object other):
    if isinstance(other, Handle) or type(other) is cnp.ndarray:
        return array_ufunc(MATMUL, "__call__", (x, y), None)
    if not is_for_matmul(other):
        return NotImplemented
    return hand_over(operator.matmul, (x, y), None, READS, MATMUL)


@cython.final
@cython.no_gc
cdef class Rows:
    cdef Handle tensor
    cdef Py_ssize_t index, length

    def __iter__(self):
        return self

    def __next__(self):
        if self.index == self.length:
            raise StopIteration
        self.index += 1
        return get_item(self.tensor, self.index - 1)


@cython.no_gc
cdef class ArrayLike(Handle):
    def _share(self, source):
        """Start life on the memory of an array or of another Handle."""
        if self.array is not None or self.trace is not None:
            raise TypeError("the Tensor is already initialised")
        if isinstance(source, Handle):
            share(self, source)
        else:
            code_of((<cnp.ndarray?>source).descr)
            self.array = source

    def _view(self, function, /, *args, **kwargs):
        return view_by(self, function, args, kwargs)

    @property
    def size(self):
        """The number of elements."""
        if self.trace is not None:
            self.trace.observe()
        return size_of(self.lengths()) if self.array is None else cnp.PyArray_SIZE(self.array)

    @property
    def nbytes(self):
        """The bytes that the elements take."""
        return self.size * TYPES[self.dtype_code()].size

    @property
    def strides(self):
        """The step along each axis, in bytes."""
        if self.trace is not None:
            self.trace.observe()
        return (<object>self.stored()).strides

    @property
    def T(self):
        """A view with the axes reversed."""
        return view_by(self, TRANSPOSE, (), None)

    def reshape(self, *shape, **kwargs):
        """The elements in another shape: a view when possible, as with ``ndarray.reshape``."""
        return view_by(self, RESHAPE, shape, kwargs)

    def transpose(self, *axes):
        """A view with the axes in the given order, or reversed."""
        return view_by(self, TRANSPOSE, axes, None)

    def __getitem__(self, key):
        return get_item(self, key)

    def __setitem__(self, key, value):
        set_item(self, key, value)

    def __delitem__(self, key):
        raise ValueError("cannot delete the elements of a Tensor")

    def __len__(self):
        if not self.rank():
            raise TypeError("len() of a 0-d Tensor")
        if self.trace is not None:
            self.trace.observe()
        return self.lengths()[0] if self.array is None else self.array.shape[0]

    def __iter__(self):
        cdef Rows rows = Rows.__new__(Rows)
        rows.tensor, rows.length = self, len(self)
        return rows

    def __bool__(self):
        return bool(self._values())

    def __float__(self):
        return float(self._values())

    def __int__(self):
        return int(self._values())

    def __complex__(self):
        return complex(self._values())

    def __index__(self):
        if not is_integer(self.dtype_code()) or self.rank():
            raise TypeError("only a 0-d Tensor of integers can be an index")
        return operator.index(self._values())

    def __matmul__(self, other):
        return matmul(self, other, other)

    def __rmatmul__(self, other):
        return matmul(other, self, other)

    def __imatmul__(self, other):
        hand_over(operator.imatmul, (self, other), None, MAY_WRITE, MATMUL)
        return self

    def __array_ufunc__(self, ufunc, method, /, *inputs, **kwargs):
        return array_ufunc(ufunc, method, inputs, kwargs)

    def __array_function__(self, func, types, args, kwargs):
        return array_function(self, func, types, tuple(args), kwargs)

    def __array__(self, dtype=None, copy=None):
        return np.array(self._expose() if copy is False else lent(self), dtype, copy=copy)

    @property
    def __array_interface__(self):
        if self.dtype_code() == BFLOAT16:
            raise AttributeError("bfloat16 has no place in the array interface")
        return self._expose().__array_interface__

    def __dlpack__(self, **kwargs):
        return to_dlpack(lent(self), kwargs)

    def __dlpack_device__(self):
        return self.stored().__dlpack_device__()

    def __getbuffer__(self, Py_buffer* buffer, int flags):
        cdef Py_buffer filled
        if self.dtype_code() == BFLOAT16:
            raise BufferError("bfloat16 has no format in the buffer protocol")
        PyObject_GetBuffer(lent(self), &filled, flags)
        Py_DECREF(buffer.obj)  # Cython's placeholder
        buffer[0] = filled
