"""The one way out to NumPy: call it with arrays in place of Tensors, and adopt its results."""

cimport cython
cimport numpy as cnp
from cpython.float cimport PyFloat_AS_DOUBLE

from base.locks cimport acquire, release
from tensorops._core.dtypes cimport FLOAT64, UNSUPPORTED, Cell, code_or_unsupported
from tensorops._core.handle cimport open_trace
from tensorops._core.journal cimport RAN_IN_NUMPY
from tensorops._core.literals cimport store_scalar
from tensorops._core.overlap cimport overlaps
from tensorops._core.pacing cimport pacer
from tensorops._core.tensors cimport adopted, element_of, tensor_of
from tensorops._core.trace cimport Trace
from tensorops._core.trees cimport check_depth, children, is_container, rebuilt

import functools
import types

import numpy as np

cnp.import_array()

cdef enum:
    WORTH_A_THREAD = 1 << 14  # elements, to a BLAS

# Results through which nobody can reach an argument's memory.
cdef tuple SELF_CONTAINED = (int, float, complex, str, bytes, type(None), np.generic, np.dtype)
cdef type GENERIC = np.generic, DOUBLE = np.float64
cdef tuple CALLBACKS = (types.FunctionType, types.MethodType, functools.partial)
cdef set USING_BLAS = {np.matmul, np.dot, np.vdot, np.inner, np.tensordot, np.einsum, np.cov}


cdef inline bint is_supported(cnp.ndarray array) noexcept:
    return code_or_unsupported(array.descr) != UNSUPPORTED


@cython.final
@cython.no_gc
@cython.freelist(4)
cdef class Loan:
    cdef Use use
    cdef bint has_tensors, calls_back
    cdef Trace trace
    cdef list arguments  # by turns: an array, and the Tensor or array that was given for it
    cdef Py_ssize_t largest

    cdef object lend(self, object value, int depth):
        array = value
        if isinstance(value, Handle):
            array = (<Handle>value).lent(self.use == MAY_WRITE)
            self.has_tensors = True
            if self.trace is None:
                self.trace = open_trace(<Handle>value)
        elif not isinstance(value, cnp.ndarray):
            if not is_container(value):
                self.calls_back |= isinstance(value, CALLBACKS)
                return value
            check_depth(depth)
            items = children(value)
            return rebuilt(value, items, [self.lend(item, depth + 1) for item in items])
        self.arguments.append(array)
        self.arguments.append(value)
        self.largest = max(self.largest, cnp.PyArray_SIZE(<cnp.ndarray>array))
        return array

    cdef tuple lend_all(self, tuple values):
        """The usual two, without a list on the way."""
        if len(values) == 2:
            return self.lend(values[0], 0), self.lend(values[1], 0)
        return tuple([self.lend(value, 0) for value in values])

    cdef object adopt(self, object result):
        cdef Cell cell
        cdef int code
        cdef Py_ssize_t i
        if type(result) is DOUBLE:
            (<double*>&cell)[0] = PyFloat_AS_DOUBLE(result)
            return element_of(&cell, FLOAT64, self.trace)
        if type(result) is not cnp.ndarray and isinstance(result, GENERIC):
            code = store_scalar(result, &cell)
            return result if code == UNSUPPORTED else element_of(&cell, code, self.trace)
        for i in range(0, len(self.arguments), 2):
            if self.arguments[i] is result:  # such as out
                return self.arguments[i + 1]
        if type(result) is cnp.ndarray and is_supported(result):
            return self.adopt_array(result)
        if is_container(result):
            items = children(result)
            return rebuilt(result, items, [self.adopt(item) for item in items])
        if not isinstance(result, SELF_CONTAINED):
            self.expose_to(result)
        return result

    cdef object adopt_array(self, cnp.ndarray result):
        cdef Py_ssize_t i
        if cnp.PyArray_CHKFLAGS(result, cnp.NPY_ARRAY_OWNDATA):
            return adopted(result, self.trace)
        for i in range(0, len(self.arguments), 2):
            given = self.arguments[i + 1]
            if overlaps(result, self.arguments[i]):
                if not isinstance(given, Handle):
                    return tensor_of(result, None)
                if (<Handle>given).scalar:  # which has no views
                    return tensor_of(result.copy(), self.trace)
                return tensor_of(result, open_trace(<Handle>given))
        return adopted(result, self.trace)

    cdef object expose_all(self):
        """For as long as the result lives, since a callback may use the Tensors too."""
        holder = set()
        acquire(&self.trace.lock)
        try:
            for array in self.arguments[::2]:
                self.trace.expose(array, holder)
        finally:
            release(&self.trace.lock)
        return holder

    cdef int expose_to(self, object result) except -1:
        cdef Py_ssize_t i
        for i in range(0, len(self.arguments), 2):
            given = self.arguments[i + 1]
            if isinstance(given, Handle) and (
                not isinstance(result, cnp.ndarray) or overlaps(result, self.arguments[i])
            ):
                (<Handle>given).exposed(f"a {type(result).__name__}")
        return 0


cdef object hand_over(
    object function, tuple args, dict kwargs, Use use, object name=None, Handle owner=None
):
    """Results are Tensors if an argument is one, or if there is an owner to take them."""
    cdef Loan loan = Loan.__new__(Loan)
    loan.use, loan.arguments = use, []
    args = loan.lend_all(args)
    if kwargs:
        kwargs = {key: loan.lend(value, 0) for key, value in kwargs.items()}
    if loan.trace is not None and use != QUIETLY_READS:
        loan.trace.stop(RAN_IN_NUMPY, function if name is None else name)
    if owner is not None and loan.trace is None:
        loan.trace, loan.has_tensors = open_trace(owner), True
        if loan.trace is not None:
            loan.trace.observe()
    cdef bint is_threaded = loan.largest >= WORTH_A_THREAD and (
        has_own_threads(function if name is None else name)
    )
    if is_threaded:
        pacer.make_way()
    if loan.calls_back and loan.trace is not None:
        during_the_call = loan.expose_all()  # no-cython-lint
    result = function(*args, **kwargs) if kwargs else function(*args)
    if is_threaded:
        pacer.make_way()
    return loan.adopt(result) if loan.has_tensors else result


cdef bint has_own_threads(function) except -1:
    return function in USING_BLAS or getattr(function, "__module__", "") == "numpy.linalg"


def through_numpy(function, /, *args, **kwargs):
    """Have NumPy do what tensorops has no op for."""
    return hand_over(function, args, kwargs, MAY_WRITE)


def quietly(function, /, *args, **kwargs):
    """Have NumPy move elements where it is the quicker. It writes to no argument."""
    return hand_over(function, args, kwargs, QUIETLY_READS)
