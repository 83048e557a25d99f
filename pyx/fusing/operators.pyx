"""Python's operators in rewritten code."""

cimport cython
cimport numpy as cnp

from tensorops._core.base.dtypes cimport UNSET, is_weak
from tensorops._core.base.errstate cimport acts_on_errors
from tensorops._core.base.sizes cimport LARGE_SIZE
from tensorops._core.lazy.handle cimport Handle
from tensorops._core.fusing.hooks cimport HOOKS
from tensorops._core.fusing.special_methods cimport after_declining, special_method
from tensorops._core.graph.meaning cimport TENSOROPS, Meaning, allows_own_bits
from tensorops._core.graph.node cimport size_of
from tensorops._core.api.operand cimport as_array
from tensorops._core.graph.ops cimport op_named
from tensorops._core.lazy.deferral cimport perform_in
from tensorops._core.fusing.operator_quirks cimport follow_temporary, op_behind_power
from tensorops._core.quick.small_ops cimport quick_call
from tensorops._core.fusing.tracer cimport HELPER_COST, REFUSALS, Substitute, count_quick_op
from tensorops._core.fusing.values cimport (
    ARRAY, LABELLED, LARGE, MAPPED, NUMBER, PENDING, SIZED, TENSOR, UNKNOWN, is_python_number,
    is_scalar, operand_traits, settle, settle_all, traits_of,
)
from tensorops._core.lazy.watcher cimport RAN_UNSEEN_CODE, STORED

import operator

import numpy as np

from tensorops._table import ELEMENTWISE

cnp.import_array()


cdef Op POW = op_named("pow")
cdef object MATMUL = np.matmul
cdef type DOUBLE = np.float64


@cython.final
cdef class Operator:
    def __init__(self, str name, Op op, int temporaries):
        commutes = name in ("add", "mul", "and", "or", "xor")
        reuses = commutes or name in ("sub", "truediv", "floordiv", "lshift", "rshift")
        self.reusable = temporaries & (reuses | commutes << 1)
        self.op, self.plain = op, getattr(operator, name, None) or getattr(operator, f"{name}_")
        self.in_place = getattr(operator, f"i{name}", None)


# Rewritten code names an operator by its place among these. They come four times: for each value of
# two bits that say whether the first and the second operand are temporaries.
OPERATOR_NAMES = [row.operator for row in ELEMENTWISE if row.operator] + ["matmul"]
OPS_BY_NAME = {row.operator: op_named(row.name) for row in ELEMENTWISE if row.operator}
OPERATORS = [
    Operator(name, OPS_BY_NAME.get(name), bits) for bits in range(4) for name in OPERATOR_NAMES
]


cdef object binary(Tracer tracer, Operator spelling, object x, object y, bint is_operand=False):
    """With `is_operand`, the result goes straight to another helper, which may write over it."""
    tracer.gain -= HELPER_COST
    if is_usual_number(x) and is_usual_number(y):
        return spelling.plain(x, y)
    own_x, own_y = claim(tracer, x), claim(tracer, y)
    spare = own_x if own_y is None else own_y
    result = NotImplemented if y is None else by_engine(tracer, spelling, x, y, None, spare)
    if result is NotImplemented:
        return plainly(tracer, spelling.plain, (x, y))
    if spelling.reusable and isinstance(result, Handle):
        follow_temporary(result, x, y, spelling.reusable)
    if own_x is not None and own_y is not None and result is own_y:
        discard(tracer, own_x)
    if is_operand and type(result) is cnp.ndarray:
        tracer.older, tracer.newest = tracer.newest, result
    return result


cdef inline bint is_usual_number(object value) noexcept:
    return is_python_number(value) or type(value) is DOUBLE


cdef object unary(Tracer tracer, Operator spelling, object x):
    tracer.gain -= HELPER_COST
    result = apply_op(tracer, spelling.op, x, None, None)
    return plainly(tracer, spelling.plain, (x,)) if result is NotImplemented else result


cdef object update(Tracer tracer, Operator spelling, object x, object y):
    """``x += y``, but for the assignment."""
    if is_usual_number(x) or type(x) is tuple or type(x) is str or (
        operand_traits(x, 0) == NUMBER or isinstance(x, Handle) and (
            (<Handle>x).scalar or (<Handle>x).number and (<Handle>x).trace.recording.is_sketch
        )  # a sketch's values are Dask's arrays, which are never updated in place
    ):
        return binary(tracer, spelling, x, y)
    tracer.gain -= HELPER_COST
    result = NotImplemented if y is None else by_engine(tracer, spelling, x, y, x, None)
    if result is not NotImplemented:
        return result
    cdef int traits = traits_of(x, tracer.large) | traits_of(y, tracer.large)
    if not traits & (ARRAY | UNKNOWN):
        tracer.barrier(STORED, "a list")
    return by_library(tracer, spelling.in_place, (x, y), None, traits | UNKNOWN)


cdef object plainly(Tracer tracer, object function, tuple args):
    cdef int traits = 0
    for value in args:
        traits |= traits_of(value, tracer.large)
    for value in args if traits & UNKNOWN else ():
        if type(value) is cnp.ndarray and cnp.PyArray_SIZE(value) >= LARGE_SIZE and (
            cnp.PyArray_TYPE(value) in (cnp.NPY_DATETIME, cnp.NPY_TIMEDELTA)
        ) and not any([traits_of(each, 0) & LABELLED for each in args]):
            return tracer.outside(Substitute(function, HOOKS.on_times), args, None, traits | ARRAY)
    return by_library(tracer, function, args, None, traits)


cdef object by_library(Tracer tracer, object function, tuple args, dict kwargs, int traits):
    """A function that only reads, unless it meets a type that may make it do anything."""
    if traits & LABELLED:
        result = HOOKS.labelled.call(tracer, function, args, kwargs)
        if result is not NotImplemented:
            return result
    found = special_method(function, args) if traits & UNKNOWN and not kwargs else None
    if found is not None:
        result = tracer.call(*found, {})
        if result is not NotImplemented:
            return result
        tracer.barrier(RAN_UNSEEN_CODE, function)
        return after_declining(function, settle_all(args), found)
    if traits & UNKNOWN or traits & ARRAY and acts_on_errors():  # which may call the user's code
        return tracer.outside(function, args, kwargs, traits)
    return tracer.reading(function, args, kwargs, traits)


cdef object by_engine(Tracer tracer, Operator spelling, object x, object y, object out, spare):
    if spelling.op is None:
        return NotImplemented if out is not None else product(tracer, x, y)
    if is_scalar(x) or is_scalar(y):
        if has_scalar_maths(spelling.op, x, y):
            return NotImplemented
    cdef Op op = spelling.op
    cdef int of_y = operand_traits(y, 0) if op is POW else 0
    if of_y and not of_y & (SIZED | TENSOR) and not is_scalar(x) and (
        operand_traits(x, 0) & (ARRAY | TENSOR) == ARRAY
    ):
        y = settle(y)
        if type(y) is cnp.ndarray:
            tracer.before_reading(y)
        op = op_behind_power(x.dtype, y)
        if op is not POW:
            return NotImplemented if op is None else apply_op(tracer, op, x, None, out, spare)
    return apply_op(tracer, op, x, y, out, spare)


cdef bint has_scalar_maths(Op op, object x, object y) except -1:
    """Whether scalars have an operator of their own, which may round or promote otherwise."""
    for operand in (x, y):
        if not is_scalar(operand) and operand_traits(operand, 0) != NUMBER:
            return False
    return op is POW or any([np.result_type(getattr(v, "dtype", v)).kind == "c" for v in (x, y)])


cdef object product(Tracer tracer, object x, object y):
    cdef int traits = operand_traits(x, tracer.large), others = operand_traits(y, tracer.large)
    if not (traits and others and (traits | others) & (LARGE | MAPPED) == LARGE):
        return NotImplemented
    known = HOOKS.known[id(MATMUL)]
    result = NotImplemented if known.rule is None else (
        tracer.inside(known.rule, (x, y), None, traits | others, True)
    )
    if result is NotImplemented and not acts_on_errors():
        return tracer.reading(MATMUL, (x, y), None, traits | others)
    return result


cdef int traits_beside(Tracer tracer, object value, int others) except -1:
    """As an operand. A list of numbers is one too, beside a large array."""
    cdef int traits = operand_traits(value, tracer.large)
    if not traits and others & LARGE and (type(value) is list or type(value) is tuple):
        return NUMBER if traits_of(value, 0) == NUMBER else 0
    return traits


cdef object apply_op(Tracer tracer, Op op, object x, object y, object out, object spare=None):
    """The op as NumPy code means it, or NotImplemented. The y of a unary op is None."""
    cdef bint is_usual = out is None and (
        type(x) is cnp.ndarray and (y is None or type(y) is cnp.ndarray or is_usual_number(y))
        or type(y) is cnp.ndarray and is_usual_number(x)
    )
    result = quickly(tracer, op, x, y, None, spare) if is_usual else None
    if result is not None:
        return result
    cdef int traits = operand_traits(x, tracer.large)
    cdef int others = NUMBER if y is None else traits_beside(tracer, y, traits)
    cdef int target = NUMBER if out is None else operand_traits(out, tracer.large)
    traits = traits or traits_beside(tracer, x, others)
    if not (traits and others and (out is None or target & ARRAY and not is_scalar(out))):
        return NotImplemented
    traits |= others | target
    if not traits & ARRAY or traits & (TENSOR | LARGE | PENDING) == TENSOR:
        return NotImplemented
    if not is_usual and not traits & (TENSOR | MAPPED):
        result = quickly(tracer, op, unwrapped(x), unwrapped(y), unwrapped(out), spare)
        if result is not None:
            return result if out is None else out
    if traits & TENSOR:
        return NotImplemented if acts_on_errors() else deferred(tracer, TENSOROPS, op, x, y, out)
    if op.own_bits and not traits & PENDING and is_for_numpy(tracer, x, y) or (
        tracer.must_leave_to_numpy()
    ):
        return NotImplemented
    return deferred(tracer, tracer.trace.meaning, op, x, y, out)


cdef bint is_for_numpy(Tracer tracer, object x, object y) except -1:
    """Whether an op on real operands would need NumPy's loop, and is too small to put off."""
    cdef Py_ssize_t size = 1
    for operand in (x, y):
        if type(operand) is cnp.ndarray:
            size *= cnp.PyArray_SIZE(operand)
        elif operand is not None and operand_traits(operand, 0) != NUMBER:
            return False
    if type(x) is cnp.ndarray and type(y) is cnp.ndarray and x.shape == y.shape:
        size = cnp.PyArray_SIZE(x)
    return size < tracer.large and not allows_own_bits(tracer.trace.meaning, size)


cdef inline object unwrapped(object value):
    """The array of a stand-in that has been computed."""
    if isinstance(value, Handle) and (<Handle>value).array is not None:
        return (<Handle>value).array
    return value


cdef inline object quickly(Tracer tracer, Op op, object x, object y, object out, object spare):
    if spare is None and out is None:
        spare, tracer.scrap, tracer.older_scrap = tracer.scrap, tracer.older_scrap, None
    result = quick_call(op, x, y, out, None, UNSET, tracer.trace, spare)
    count_quick_op(tracer, result)
    return result


cdef object as_operand(Tracer tracer, object value):
    if type(value) is cnp.ndarray or is_weak(value) or (
        isinstance(value, Handle) and (<Handle>value).trace is tracer.trace
    ):
        return value
    return tracer.lift(value) if operand_traits(value, 0) & ARRAY else as_array(value)


cdef object deferred(Tracer tracer, Meaning meaning, Op op, object x, object y, object out):
    cdef Py_ssize_t failures = tracer.trace.failures
    try:
        x, target = as_operand(tracer, x), None if out is None else tracer.lift(out)
        operands = [x] if y is None else [x, as_operand(tracer, y)]
        result = perform_in(tracer.trace, meaning, op, operands, (), UNSET, target)
    except REFUSALS as error:
        return tracer.refusal(error, failures)
    if isinstance(result, Handle):
        tracer.count_deferred_op(size_of((<Handle>result).lengths()))
    return tracer.adopt(result, meaning == TENSOROPS) if out is None else out
