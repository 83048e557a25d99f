"""The part of Tensor that loops use most, and so must cost no more than it does on an ndarray."""

cimport cython
cimport numpy as cnp
from cpython.buffer cimport PyObject_GetBuffer
from cpython.number cimport PyNumber_Index
from cpython.ref cimport Py_DECREF
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t

from tensorops._core.deriving cimport share
from tensorops._core.dlpack cimport to_dlpack
from tensorops._core.dtypes cimport (
    BFLOAT16, BOOL, FLOAT32, FLOAT64, INT8, INT16, INT32, INT64, TYPES, code_of, is_integer,
)
from tensorops._core.handle cimport open_trace
from tensorops._core.handover cimport MAY_WRITE, READS, hand_over
from tensorops._core.indexing cimport get_item, set_item, view_by
from tensorops._core.node cimport size_of
from tensorops._core.operand cimport is_operand
from tensorops._core.protocols cimport array_function, array_ufunc
from tensorops._core.tensors cimport tensor_of
from tensorops._core.trace cimport Trace

import operator

import numpy as np

cnp.import_array()

cdef object MATMUL = np.matmul, RESHAPE = np.ndarray.reshape, TRANSPOSE = np.ndarray.transpose
cdef str CONVERSION = "np.asarray or the like"


cdef inline bint is_plain_element(Handle tensor) noexcept:
    """Whether it is inline, and can be read with nobody to tell."""
    return tensor.array is None and tensor.is_inline and (
        tensor.trace is None or tensor.trace.tape is None
    )


cdef object python_number(Handle tensor, str reader):
    """An inline element as one, where that is quick; otherwise the array."""
    if not is_plain_element(tensor):
        return tensor.read(reader)
    cdef void* value = &tensor.value
    if tensor.code == FLOAT64:
        return (<double*>value)[0]
    if tensor.code == BOOL:
        return (<uint8_t*>value)[0] != 0
    if tensor.code == INT64:
        return (<int64_t*>value)[0]
    if tensor.code == FLOAT32:
        return (<float*>value)[0]
    if tensor.code == INT32:
        return (<int32_t*>value)[0]
    if tensor.code == INT16:
        return (<int16_t*>value)[0]
    if tensor.code == INT8:
        return (<int8_t*>value)[0]
    if is_integer(tensor.code):  # unsigned, and the cell's other bytes are zero
        return tensor.value.low
    return tensor.read(reader)


cdef inline bint is_for_matmul(object other) except -1:
    return is_operand(other) or hasattr(type(other), "__array_priority__")


cdef inline object matmul(object x, object y, object other):
    if isinstance(other, Handle) or type(other) is cnp.ndarray:
        return hand_over(MATMUL, (x, y), None, READS)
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
        if self.array is not None or self.trace is not None or self.is_inline:
            raise TypeError("the Tensor is already initialised")
        if isinstance(source, Handle):
            share(self, source)
        else:
            code_of((<cnp.ndarray?>source).descr)
            self.array = source

    def _view(self, function, /, *args, **kwargs):
        return view_by(self, function, args, kwargs)

    def _memmap(self):
        """The memmap that it is a view of, with all writes done; or None."""
        base = self.array
        while type(base) is cnp.ndarray:
            base = (<object>base).base
        if not isinstance(base, np.memmap):
            return None
        self.lent(False)
        return base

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
        cdef Trace trace = open_trace(self)
        if self.array is not None and not self.scalar and (trace is None or trace.tape is None):
            return tensor_of(cnp.PyArray_Transpose(self.array, NULL), trace)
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
        if self.code == BOOL or is_integer(self.code):
            if is_plain_element(self):
                return self.value.low != 0  # the cell's other bytes are zero
        return bool(python_number(self, "a test of truth"))

    def __float__(self):
        return float(python_number(self, "float"))

    def __int__(self):
        return int(python_number(self, "int"))

    def __complex__(self):
        return complex(python_number(self, "complex"))

    def __index__(self):
        if not is_integer(self.dtype_code()) or not is_plain_element(self) and self.rank():
            raise TypeError("only a 0-d Tensor of integers can be an index")
        return PyNumber_Index(python_number(self, "an index"))

    def __matmul__(self, other):
        return matmul(self, other, other)

    def __rmatmul__(self, other):
        return matmul(other, self, other)

    def __imatmul__(self, other):
        hand_over(operator.imatmul, (self, other), None, MAY_WRITE, MATMUL)
        return self

    def __array_ufunc__(self, ufunc, method, /, *inputs, **kwargs):
        return array_ufunc(self, ufunc, method, inputs, kwargs)

    def __array_function__(self, func, types, args, kwargs):
        return array_function(self, func, types, tuple(args), kwargs)

    def __array__(self, dtype=None, copy=None):
        if self.scalar and copy is not False:  # as with a NumPy scalar, no array can change it
            return np.array(self.read(CONVERSION), dtype)
        if not copy:
            return np.array(self.exposed(CONVERSION), dtype, copy=copy)
        return np.array(self.exposed(CONVERSION, set()), dtype)

    @property
    def __array_interface__(self):
        if self.dtype_code() == BFLOAT16:
            raise AttributeError("bfloat16 has no place in the array interface")
        return self.exposed(CONVERSION).__array_interface__

    def __dlpack__(self, **kwargs):
        return to_dlpack(self.exposed("DLPack"), kwargs)

    def __dlpack_device__(self):
        return self.stored().__dlpack_device__()

    def __getbuffer__(self, Py_buffer* buffer, int flags):
        cdef Py_buffer lent
        if self.dtype_code() == BFLOAT16:
            raise BufferError("bfloat16 has no format in the buffer protocol")
        array = self.read(CONVERSION).copy() if self.scalar else self.exposed(CONVERSION, self)
        PyObject_GetBuffer(array, &lent, flags)
        Py_DECREF(buffer.obj)  # Cython's placeholder
        buffer[0] = lent
        if not self.scalar:  # the Tensor keeps the array alive, and marks how long it is lent
            buffer.obj = self
