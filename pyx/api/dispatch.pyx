"""The general path of a call: convert the arguments, or hand the call to whoever it is for."""

cimport numpy as cnp

from tensorops._core.lazy.numpy_equivalents cimport call_counterpart, raise_events
from tensorops._core.base.dtypes cimport (
    BOOL, Unsupported, checked_dtype, code_for, is_usual as is_usual_dtype, is_weak,
)
from tensorops._core.base.errstate cimport acts_on_errors, is_from_a_signal
from tensorops._core.lazy.handle cimport Handle
from tensorops._core.lazy.numpy_calls cimport MAY_WRITE, hand_over
from tensorops._core.graph.meaning cimport LeftToNumPy
from tensorops._core.api.operand cimport (
    as_array, interceptor_of, is_foreign, is_labelled, is_operand,
)
from tensorops._core.graph.ops cimport NoKernel, op_named
from tensorops._core.lazy.deferral cimport perform
from tensorops._core.quick.small_ops cimport quick_call, quick_reduction
from tensorops._core.lazy.array_types cimport is_lazy_array

import numbers
import operator

import numpy as np

from tensorops._core.graph.ops import OPS

cnp.import_array()

cdef Op CLAMP = op_named("clamp"), ASTYPE = op_named("astype"), COPY = op_named("copy_")
cdef Op POW = op_named("pow"), SQUARE = op_named("square")
cdef type GENERIC = np.generic
cdef tuple OUR_ERRORS = (
    TypeError, ValueError, OverflowError, MemoryError, BufferError, Unsupported, NoKernel,
)


cdef inline bint is_usual(object value) noexcept:
    return isinstance(value, Handle) or type(value) is cnp.ndarray or is_weak(value) or (
        isinstance(value, GENERIC)
    )


cdef object call(Op op, tuple values, tuple options, object out, object dtype):
    try:
        return apply(op, values, options, out, dtype)
    except Exception as error:
        if type(error) in OUR_ERRORS:
            error.args = (f"{op.name}: {str(error).removeprefix(op.name + ': ')}",)
        elif not isinstance(error, (Warning, LeftToNumPy)) and not is_from_a_signal(error):
            error.add_note(f"in tensorops.{op.name}")
        raise


def call_op(str name, tuple values, tuple options=(), out=None, dtype=None):
    """Call an op of the table by name, with arguments as the handler of an interceptor got them."""
    cdef Op op = OPS[name]
    if dtype is None and len(values) == 1 and op.row.fold is not None:
        return call_reduction(op, values[0], options[0], options[1])
    result = None
    if op is ASTYPE and not options[0] and not is_weak(values[0]):
        check_dtype(values, dtype)
        result = quick_call(COPY, values[0], None, None, None, code_for(dtype))
    return call(op, values, options, out, dtype) if result is None else result


cdef object call_simple(Op op, object x, object y, object out, object dtype):
    """An op of one or two operands and no options."""
    result = None if dtype is not None or y is None and op.binary else quick_call(op, x, y, out)
    if result is not None:
        return result
    return call(op, (x, y) if op.binary else (x,), (), out, dtype)


cdef object call_reduction(Op op, object x, object axis, object keepdims):
    result = quick_reduction(op, x, axis, keepdims) if type(keepdims) is bool else None
    return call(op, (x,), (axis, keepdims), None, None) if result is None else result


cdef int check_dtype(tuple values, object dtype) except -1:
    """In NumPy code, a result has the very dtype that was asked for."""
    if not is_usual_dtype(checked_dtype(dtype)) and any([is_lazy_array(x) for x in values]):
        raise LeftToNumPy
    return 0


cdef object apply(Op op, tuple values, tuple options, object out, object dtype):
    cdef int wanted = code_for(dtype)
    if dtype is not None:
        check_dtype(values, dtype)
    if out is None and dtype is not None and not checked_dtype(dtype).isnative:
        raise TypeError(f"dtype {dtype} must be in native byte order")
    for value in values:
        if not is_usual(value):
            handler = interceptor_of(value)
            if handler is not None:
                return handler(op.name, values, options, out, dtype)
            if is_foreign(value):
                return call_counterpart(op, list(values), options, wanted, out)
    target = out
    if out is not None and not isinstance(out, Handle):
        if not isinstance(out, cnp.ndarray):
            raise TypeError(
                f"the destination must be a Tensor or an ndarray, not {type(out).__name__}"
            )
        if is_foreign(out):
            return call_counterpart(op, list(values), options, wanted, out)
        target = as_array(out)
    cdef list operands = []
    for value in values:
        as_it_is = isinstance(value, Handle) or is_weak(value) or (
            value is None and op is CLAMP and operands
        )
        operands.append(value if as_it_is else as_array(value))
    if acts_on_errors():
        raise_events(op, operands, options, wanted, target)
    result = perform(op, operands, options, wanted, target)
    return result if out is None else out


cdef object operate(Op op, object x, object y, object other, object out):
    """A Python operator, with NEP 13's manners towards other types."""
    if op is POW and type(y) is int and y == 2 and (<Handle>x).dtype_code() == BOOL and (
        not (<Handle>x).scalar
    ):
        return call_simple(SQUARE, x, None, out, None)  # as ndarray's operator has it
    result = None if other is None else quick_call(op, x, y, out)
    if result is not None:
        return result
    if not is_usual(other):
        if getattr(type(other), "__array_ufunc__", True) is None:
            if out is not None:
                raise TypeError(f"{op.name}: a {type(other).__name__} takes no part in ufuncs")
            return NotImplemented
        if is_labelled(other) or interceptor_of(other) is None and needs_numpy(op, other):
            return by_numpys_operator(op, x, y, out)
        if not is_operand(other):
            return NotImplemented
    return call(op, (x, y), (), out, None)


cdef bint needs_numpy(Op op, object other) except -1:
    """Whether an ndarray's operator would make something else of it than an array of numbers."""
    kind = type(other)
    if isinstance(other, (list, tuple, int, float)) or other is None:
        return False
    if is_foreign(other):
        return True
    if isinstance(other, cnp.ndarray):
        names = "__array_ufunc__", f"__{op.row.operator}__", f"__r{op.row.operator}__"
        return not np.ma.isMaskedArray(other) and any([
            getattr(kind, name, None) is not getattr(np.ndarray, name, None) for name in names
        ])
    if hasattr(kind, "__array_ufunc__") or isinstance(other, numbers.Number):
        return True
    if hasattr(kind, "__array_priority__") and not hasattr(kind, "__dlpack__"):
        return other.__array_priority__ > 0
    return op.name in ("eq", "ne") and kind.__eq__ is not object.__eq__ and not (
        isinstance(other, str) or is_operand(other)
    )


cdef object by_numpys_operator(Op op, object x, object y, object out):
    function = getattr(operator, f"__{'' if out is None else 'i'}{op.row.operator}__")
    return hand_over(function, (x, y), None, MAY_WRITE, op.ufunc)
