"""NumPy's ufunc and function protocols: run the tensorops op if one matches, else NumPy's."""

cimport cython
cimport numpy as cnp

from tensorops._core.api.dispatch cimport call_simple
from tensorops._core.base.dtypes cimport Unsupported, is_weak
from tensorops._core.base.errstate cimport acts_on_errors
from tensorops._core.lazy.numpy_calls cimport MAY_WRITE, READS, hand_over
from tensorops._core.api.indexing cimport view_by
from tensorops._core.api.operand cimport interceptor_of, is_labelled
from tensorops._core.graph.ops cimport Op

import numpy as np

from tensorops._core.graph.ops import OPS

cnp.import_array()

OPS_BY_UFUNC = {getattr(np, op.row.ufunc): op for op in OPS.values() if op.row.ufunc}
cdef object MATMUL = np.matmul, PLAIN_ARRAY_UFUNC = np.ndarray.__array_ufunc__
cdef type GENERIC = np.generic
# By NumPy function, a rule that takes its arguments; and under None, one for other uses of ufuncs
# that takes (ufunc, method, inputs, keywords). A rule gives NotImplemented for what it leaves.
RULES = {}
cdef dict rules = RULES


cdef bint is_for_others(object value) except -1:
    """Whether the value's type has a say in ufuncs that we would drop."""
    if isinstance(value, Handle) or type(value) is cnp.ndarray or is_weak(value):
        return False
    if isinstance(value, GENERIC):
        return False
    own = getattr(type(value), "__array_ufunc__", PLAIN_ARRAY_UFUNC)
    return own is not PLAIN_ARRAY_UFUNC and (is_labelled(value) or interceptor_of(value) is None)


cdef object array_ufunc(object ufunc, object method, tuple inputs, dict kwargs):
    cdef bint is_call = <str?>method == "__call__"
    for value in inputs if not kwargs else inputs + kwargs.get("out", ()):
        if is_for_others(value):
            break
    else:
        op = OPS_BY_UFUNC.get(ufunc) if is_call else None
        # An op that refuses its arguments has written nothing, so NumPy can have its turn.
        try:
            if op is not None and (not kwargs or len(kwargs) == 1 and "out" in kwargs):
                return call_simple(
                    <Op>op, inputs[0], inputs[1] if (<Op>op).binary else None,
                    kwargs["out"][0] if kwargs else None, None,
                )
            if not acts_on_errors():
                result = by_rule(ufunc, inputs, kwargs) if ufunc is MATMUL and is_call else (
                    rules[None](ufunc, method, inputs, kwargs)
                )
                if result is not NotImplemented:
                    return result
        except Unsupported:
            pass
    return hand_over(
        ufunc if is_call else getattr(ufunc, method), inputs, kwargs,
        READS if is_call and not kwargs else MAY_WRITE,
    )


@cython.final
cdef class View:
    """The rule of a function whose result is a view of its first argument."""

    cdef object function

    def __init__(self, function):
        self.function = getattr(function, "_implementation", function)

    cdef object of(self, tuple args, dict kwargs):
        if not args or not isinstance(args[0], Handle):
            return NotImplemented
        return view_by(<Handle>args[0], self.function, args[1:], kwargs)

    def __call__(self, *args, **kwargs):
        return self.of(args, kwargs)


cdef object by_rule(object function, tuple args, dict kwargs):
    """What the function's rule gives; NotImplemented if that is left to NumPy."""
    rule = rules.get(function)
    if rule is None:
        return NotImplemented
    if type(rule) is View:
        return (<View>rule).of(args, kwargs)
    try:
        return NotImplemented if acts_on_errors() else rule(*args, **(kwargs or {}))
    except Unsupported:
        return NotImplemented


cdef object array_function(Handle tensor, object function, object types, tuple args, dict kwargs):
    for kind in <tuple>types if type(types) is tuple else tuple(types):
        if kind is not type(tensor) and not issubclass(kind, Handle) and (
            kind.__array_function__ is not np.ndarray.__array_function__
        ):
            return hand_over(function, args, kwargs, MAY_WRITE)
    result = by_rule(function, args, kwargs)
    if result is not NotImplemented:
        return result
    # It must not dispatch again, for a Tensor may be in a container that we cannot see into. And
    # with `like=`, the Tensor is not among the arguments at all.
    plain = getattr(function, "_implementation", function)
    return hand_over(plain, args, kwargs, MAY_WRITE, function, tensor)


def call_method(Handle tensor not None, str name, /, *args, **kwargs):
    """The ndarray method of that name."""
    method = getattr(np.ndarray, name)
    result = by_rule(method, (tensor, *args), kwargs)
    if result is NotImplemented:
        return hand_over(method, (tensor, *args), kwargs, MAY_WRITE)
    return result
