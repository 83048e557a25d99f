"""The values that rewritten code meets, and how a pending one becomes real.

A pending value is a stand-in for an array or a scalar, or a Carrier of stand-ins.
"""

cimport cython
from cpython.object cimport Py_TPFLAGS_HEAPTYPE, PyObject, PyTypeObject

from tensorops._core.base.dtypes cimport UNSUPPORTED, code_or_unsupported, dtype_of, is_usual
from tensorops._core.graph.meaning cimport FEWEST_WITH_OWN_BITS, TENSOROPS
from tensorops._core.plan.memory cimport array_at
from tensorops._core.api.operand cimport is_labelled
from tensorops._core.lazy.array_types cimport is_tensor, new_handle

import functools
import types

import numpy as np

cnp.import_array()

cdef enum:  # a container beyond these is not looked through
    MOST_ITEMS = 64
    DEEPEST = 3

cdef type MEMMAP = np.memmap, DOUBLE = np.float64, GENERIC = np.generic
cdef set NUMPY_NUMBERS = {np.dtype(np.dtype(letter).name).type for letter in "?bhilqBHILQefdFD"}
cdef set FUNCTIONS = {types.FunctionType, types.MethodType, functools.partial}
cdef set LABELLED_NAMES = {"Series", "DataFrame", "DataArray", "Dataset", "Variable"}
cdef object NO_VALUE = np._NoValue
cdef Py_ssize_t[64] NO_STRIDES
cdef char[16] ZERO


cdef class Carrier:
    """Stands for an object that is to hold arrays which are still pending."""

    cpdef object settle(self):
        """That object, which is the same one each time."""
        raise NotImplementedError

    def __repr__(self):
        return repr(self.settle())


@cython.final
cdef class Bundle(Carrier):
    """A tuple, list or dict."""

    cpdef object settle(self):
        if type(self.items) is tuple:
            self.items = settle_all(self.items)
            return self.items
        for key, item in enumerate(self.items) if type(self.items) is list else self.items.items():
            if is_pending(item):
                self.items[key] = settle(item)
        return self.items

    def __len__(self):
        return len(self.items)

    def __iter__(self):
        return iter(self.items)


class Spent:
    """What a local holds after its last use, in place of a value that need never be computed."""

    def __repr__(self):
        return "<not computed: fuse drops a local array after its last use>"

    def refuse(self, *args, **kwargs):
        raise RuntimeError(
            "fuse dropped this local array after its last use, so it was never computed. "
            "Set TENSOROPS_FUSE=off to see it"
        )

    __array__ = __array_ufunc__ = __bool__ = __eq__ = __ne__ = __getitem__ = __len__ = refuse


SPENT = Spent()


cpdef object settle(object value):
    """The real value, which is the same object each time."""
    if isinstance(value, Carrier):
        return (<Carrier>value).settle()
    if not is_stand_in(value):
        return value
    cdef Handle stand_in = <Handle>value
    stand_in.trace.observe()
    if stand_in.settled is None:
        array = stand_in._values() if stand_in.scalar else stand_in.stored()
        real = in_its_type(array, stand_in)
        stand_in.settled = True if real is array else real  # ndarray.resize counts references
        if stand_in.trace.watcher is not None:
            stand_in.trace.watcher.made(array)
    return real_of(stand_in)


cdef object in_its_type(cnp.ndarray array, Handle stand_in):
    if is_lazy_array(stand_in):
        return array[()] if stand_in.scalar else array
    cdef Handle tensor = new_handle(array, None, TENSOROPS)
    tensor.scalar = stand_in.scalar
    return tensor


cdef object settle_within(object value):
    """For a key, whose tuple and slices the rewritten code builds with pending values in them."""
    if type(value) is tuple:
        return tuple([settle_within(part) for part in <tuple>value])
    if type(value) is slice:
        return slice(settle(value.start), settle(value.stop), settle(value.step))
    return settle(value)


cdef tuple settle_all(tuple values):
    for value in values:
        if is_pending(value):
            return tuple([settle(value) for value in values])
    return values


cdef dict settle_named(dict values):
    return {name: settle(value) for name, value in values.items()} if values else values


cdef object carry(object container):
    """A new tuple, list or dict, as a Bundle if anything in it is pending."""
    cdef Bundle bundle
    for item in container.values() if type(container) is dict else container:
        if is_pending(item):
            bundle = Bundle.__new__(Bundle)
            bundle.items = container
            return bundle
    return container


cdef object specimen(object value):
    """What has the type, shape and dtype that the value will have, at no cost."""
    if type(value) is Bundle and type((<Bundle>value).items) is not dict:
        return type((<Bundle>value).items)([specimen(item) for item in (<Bundle>value).items])
    if not is_stand_in(value):
        return settle(value)
    cdef Handle stand_in = <Handle>value
    if stand_in.settled is not None:
        return real_of(stand_in)
    cdef tuple lengths = stand_in.lengths()
    cdef Py_ssize_t[64] shape
    for axis in range(len(lengths)):
        shape[axis] = lengths[axis]
    blank = array_at(ZERO, dtype_of(stand_in.dtype_code()), len(lengths), shape, NO_STRIDES)
    return in_its_type(blank, stand_in)


cdef inline int array_traits(cnp.ndarray array, Py_ssize_t large) noexcept:
    if not is_usual(array.descr):
        return 0
    cdef Py_ssize_t size = cnp.PyArray_SIZE(array)
    return ARRAY if not array.ndim else (
        ARRAY | SIZED | MEDIUM * (size >= min(large, FEWEST_WITH_OWN_BITS))
        | LARGE * (size >= large)
    )


cdef int operand_traits(object value, Py_ssize_t large) except -1:
    """0 unless it is a number or an array, of a type whose arithmetic is known."""
    cdef int traits
    if type(value) is cnp.ndarray:
        return array_traits(value, large)
    if is_python_number(value) or type(value) is DOUBLE:
        return NUMBER
    if is_lazy_array(value) or is_tensor(value):
        if (<Handle>value).trace is None:
            traits = 0 if (<Handle>value).array is None else (
                array_traits((<Handle>value).array, large)
            )
            return traits and traits | TENSOR
        traits = ARRAY | PENDING | TENSOR * is_tensor(value)
        return traits | (SIZED | MEDIUM | LARGE) * ((<Handle>value).rank() > 0)
    if type(value) is MEMMAP:
        traits = array_traits(value, large)
        return traits and traits | MAPPED
    if type(value) in NUMPY_NUMBERS:
        return NUMBER
    is_bfloat16 = isinstance(value, GENERIC) and type(value).__module__ == "ml_dtypes" and (
        code_or_unsupported(value.dtype) != UNSUPPORTED
    )
    return NUMBER if is_bfloat16 else 0


cdef inline int bound_traits(PyObject* bound, Py_ssize_t large) except -1:
    if <object>bound is None:
        return 0
    return NUMBER if type(<object>bound) is int else traits_of(<object>bound, large)


cdef inline int slice_traits(object value, Py_ssize_t large) except -1:
    cdef PySliceObject* bounds = <PySliceObject*>value
    return (
        bound_traits(bounds.start, large) | bound_traits(bounds.stop, large)
        | bound_traits(bounds.step, large)
    )


cdef int traits_of(object value, Py_ssize_t large, int depth=0) except -1:
    cdef type kind = type(value)
    cdef int traits = 0
    if kind is int or kind is float:
        return NUMBER
    if value is None or kind is str or value is Ellipsis or kind is range:
        return 0
    if kind is slice:
        return slice_traits(value, large)
    if kind is cnp.ndarray:
        return array_traits(value, large) or UNKNOWN
    if kind is Bundle:
        value, traits = (<Bundle>value).items, PENDING
        if type(value) is dict:
            return traits | UNKNOWN | traits_of_all((), value, large)
    elif kind is not tuple and kind is not list:
        return operand_traits(value, large) or other_traits(value)
    elif depth == DEEPEST or len(value) > MOST_ITEMS:
        return UNKNOWN
    for item in value:
        traits |= NUMBER if type(item) is int else traits_of(item, large, min(depth + 1, DEEPEST))
    return traits


cdef int other_traits(object value) except -1:
    cdef type kind = type(value)
    if kind is type:
        return UNKNOWN if (<PyTypeObject*>value).tp_flags & Py_TPFLAGS_HEAPTYPE else 0
    if isinstance(value, cnp.dtype) or value is NO_VALUE:
        return 0
    if isinstance(value, Carrier):
        return UNKNOWN | LABELLED | PENDING | LARGE
    if kind in FUNCTIONS:
        return UNKNOWN | CALLBACK
    if (<PyTypeObject*>kind).tp_flags & Py_TPFLAGS_HEAPTYPE and kind.__name__ in LABELLED_NAMES:
        return UNKNOWN | LABELLED * is_labelled(value)
    return UNKNOWN


cdef int traits_of_all(tuple args, dict kwargs, Py_ssize_t large) except -1:
    cdef int traits = 0
    for value in args:
        traits |= traits_of(value, large)
    for value in kwargs.values() if kwargs else ():
        traits |= traits_of(value, large)
    return traits
