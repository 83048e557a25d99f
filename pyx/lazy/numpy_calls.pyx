"""The one way out to NumPy: call it with arrays in place of Tensors, and adopt its results."""

cimport cython
cimport numpy as cnp

from tensorops._core.base.dtypes cimport UNSUPPORTED, Cell, code_or_unsupported, is_usual
from tensorops._core.lazy.handle cimport open_trace
from tensorops._core.graph.literals cimport store_scalar
from tensorops._core.graph.meaning cimport Meaning
from tensorops._core.plan.overlap cimport overlaps
from tensorops._core.threads.pacer cimport pacer
from tensorops._core.lazy.array_types cimport adopted, element_of, meaning_of
from tensorops._core.lazy.trace cimport Trace
from tensorops._core.lazy.containers cimport check_depth, children, is_container, rebuilt
from tensorops._core.lazy.watcher cimport COMPUTED_ELSEWHERE

import numpy as np

cnp.import_array()

cdef enum:
    WORTH_A_THREAD = 1 << 14  # elements, to a BLAS

cdef type GENERIC = np.generic
USING_BLAS = set()  # which the table of NumPy's functions fills in
cdef set using_blas = USING_BLAS


@cython.final
@cython.no_gc
@cython.freelist(4)
cdef class Loan:
    cdef bint has_tensors
    cdef Trace trace
    cdef Meaning meaning
    cdef list arguments  # by turns: an array, and the Tensor or array that was given for it
    cdef Py_ssize_t largest

    cdef void follow(self, Handle handle) noexcept:
        """Results are to be of its type, and in its trace."""
        self.has_tensors, self.meaning = True, self.meaning or meaning_of(handle)
        if self.trace is None:
            self.trace = open_trace(handle)

    cdef object lend(self, object value, int depth):
        array = value
        if isinstance(value, Handle):
            array = (<Handle>value)._values()
            self.follow(<Handle>value)
        elif not isinstance(value, cnp.ndarray):
            if not is_container(value):
                return value
            check_depth(depth)
            items = children(value)
            return rebuilt(value, items, [self.lend(item, depth + 1) for item in items])
        self.arguments.append(array)
        self.arguments.append(value)
        self.largest = max(self.largest, cnp.PyArray_SIZE(<cnp.ndarray>array))
        return array

    cdef int prepare(self, Use use, object name) except -1:
        """Bring the arrays up to date."""
        self.trace.observe()
        if use == MAY_WRITE:
            self.trace.flush()
        for array in self.arguments[::2]:
            self.trace.prepare_read(array)
        if self.trace.watcher is not None and use != QUIETLY_READS:
            self.trace.watcher.stop(COMPUTED_ELSEWHERE, name, tuple(self.arguments[1::2]))
        return 0

    cdef object adopt(self, object result):
        cdef Cell cell
        cdef int code
        cdef Py_ssize_t i
        if isinstance(result, GENERIC):
            code = store_scalar(result, &cell)
            if code == UNSUPPORTED or self.meaning and not is_usual(result.dtype):
                return result
            return element_of(&cell, code, self.trace, self.meaning)
        for i in range(0, len(self.arguments), 2):
            if self.arguments[i] is result:  # such as out
                return self.arguments[i + 1]
        if type(result) is cnp.ndarray:
            code = code_or_unsupported((<cnp.ndarray>result).descr)
            return result if code == UNSUPPORTED else self.adopt_array(result)
        if is_container(result):
            items = children(result)
            return rebuilt(result, items, [self.adopt(item) for item in items])
        return result

    cdef object adopt_array(self, cnp.ndarray result):
        if not cnp.PyArray_CHKFLAGS(result, cnp.NPY_ARRAY_OWNDATA):
            for given in self.arguments[1::2]:
                if isinstance(given, Handle) and (<Handle>given).scalar and (
                    overlaps(result, (<Handle>given).array)
                ):
                    result = result.copy()  # a scalar has no views
        return adopted(result, self.trace, self.meaning)


cdef object hand_over(
    object function, tuple args, dict kwargs, Use use, object name=None, Handle like=None
):
    """Results are Handles if an argument is one, or if there is one to be `like`."""
    cdef Loan loan = Loan.__new__(Loan)
    loan.arguments = []
    if like is not None:
        loan.follow(like)
    name = function if name is None else name
    args = tuple([loan.lend(value, 0) for value in args])
    if kwargs:
        kwargs = {key: loan.lend(value, 0) for key, value in kwargs.items()}
    if loan.trace is not None:
        loan.prepare(use, name)
    make_way_for(name, loan.largest)
    result = function(*args, **kwargs) if kwargs else function(*args)
    make_way_for(name, loan.largest)
    if loan.trace is not None and loan.trace.watcher is not None:
        loan.trace.watcher.resume()
    return loan.adopt(result) if loan.has_tensors else result


cdef int make_way_for(object function, Py_ssize_t size) except -1:
    """Before and after a function of NumPy's that may have threads of its own."""
    if size >= WORTH_A_THREAD and (
        function in using_blas or getattr(function, "__module__", "") == "numpy.linalg"
    ):
        pacer.make_way()
    return 0


def through_numpy(function, /, *args, **kwargs):
    """Have NumPy do what tensorops has no op for."""
    return hand_over(function, args, kwargs, MAY_WRITE)


def as_a_pass(str name, function, Handle source not None, /, *args):
    """Run a step of the engine's that is no node, so that a watcher hears of it as of any pass."""
    cdef Trace trace = open_trace(source)
    if trace is None or trace.watcher is None:
        return hand_over(function, (source, *args), None, QUIETLY_READS)
    cdef object values = source._values()
    trace.watcher.defer()
    trace.watcher.compute()
    result = hand_over(function, (source, *args), None, QUIETLY_READS)
    trace.watcher.job(
        f"{values.shape} -> {result.shape}\n  in0: {values.dtype}\n"
        f"  out0: {result.dtype} = {name}(in0)"
    )
    return result


def quietly(function, /, *args, **kwargs):
    """Have NumPy move elements where it is the quicker. It writes to no argument."""
    return hand_over(function, args, kwargs, QUIETLY_READS)
