"""Calls in rewritten code: to the engine, into another rewritten function, or out to any code."""

cimport cython
cimport numpy as cnp
from cpython.module cimport PyModule_GetDict

from tensorops._core.base.dtypes cimport UNSET
from tensorops._core.base.sizes cimport DEFERRED_SIZE
from tensorops._core.fusing.hooks cimport HOOKS
from tensorops._core.fusing.stores cimport construct
from tensorops._core.fusing.members cimport get_attribute, is_plain_attribute
from tensorops._core.fusing.special_methods cimport looked_up
from tensorops._core.graph.meaning cimport EXACT
from tensorops._core.fusing.operators cimport apply_op, by_library
from tensorops._core.graph.ops cimport Op
from tensorops._core.api.protocols cimport OPS_BY_UFUNC
from tensorops._core.quick.small_ops cimport quick_call, quick_reduction
from tensorops._core.fusing.routines cimport (
    Routine, Wrapper, call_on_machine, program_of, rewritten, routine_of,
)
from tensorops._core.lazy.trace cimport has_work
from tensorops._core.fusing.tracer cimport (
    HELPER_COST, MOST_CREDIT, REFUSALS, Site, Substitute, call_nested, count_quick_op,
    is_nested_deeply,
)
from tensorops._core.fusing.values cimport (
    ARRAY, CALLBACK, LABELLED, LARGE, MAPPED, MEDIUM, NUMBER, PENDING, SIZED, TENSOR, UNKNOWN,
    Bundle, carry, is_pending, is_scalar, operand_traits, settle, settle_all, settle_named,
    specimen, traits_of, traits_of_all,
)
from tensorops._core.lazy.watcher cimport (
    COMPUTED_ELSEWHERE, NOT_REWRITTEN, ON_THE_MACHINE, READ_A_VALUE, Cause,
)

import functools
import gc
import types

import numpy as np

cnp.import_array()

cdef enum:
    MOST_SLOTS = 4  # of a wrapper around an array
    MOST_ITEMS = 64  # of a list of arrays, that are counted
    MOST_EAGER_REWRITES = 200  # which take about a tenth of a second
    CHANCES_TO_WAIT = 100  # of which a call takes two

cdef type FUNCTION = types.FunctionType, METHOD = types.MethodType, PARTIAL = functools.partial
cdef type BUILTIN = types.BuiltinFunctionType, UFUNC = np.ufunc, DISPATCHER = type(np.sum)
cdef type MODULE = types.ModuleType, VECTORIZE = np.vectorize, INTP = np.intp
cdef object NEW_OBJECT = object.__dict__["__new__"], CALL_TYPE = type.__dict__["__call__"]
cdef object OWN_CLASS = object.__dict__["__class__"]
cdef set WRITING = {"out", "overwrite_input", "copy"}  # keywords
cdef dict NO_KEYWORDS = {}
# These call a function for each item, which is worth fusing only if the items are large.
cdef set APPLYING = {id(each) for each in (map, filter, max, min, sorted, functools.reduce)}
cdef set READING_METHODS = {"get", "items", "keys", "values"}


@cython.final
cdef class Known:
    """What is known of a function. For NumPy's, tensorops/_numpy/table.py has the details.

    Its rule applies if the arguments have one of the `wanted` traits, or if that is 0, and none of
    the `barred` ones. With at most `reads` positional arguments and no keyword that may
    make it write, it only reads. `fold` is the op of a reduction that may go the quick way.
    """

    cdef readonly object function, rule
    cdef object on_slabs  # or None
    cdef Role role
    cdef int wanted, barred, reads
    cdef Cause cause
    cdef Op fold
    cdef bint takes_maps
    cdef set forms  # of calls that NumPy takes: the number of arguments, and the keywords

    def __init__(
        self, function, rule=None, Role role=NUMPYS, int wanted=LARGE,
        int barred=UNKNOWN | MAPPED, int reads=-1, Cause cause=COMPUTED_ELSEWHERE, Op fold=None,
        bint takes_maps=False, on_slabs=None,
    ):
        self.function, self.rule, self.role, self.wanted = function, rule, role, wanted
        self.barred, self.reads, self.cause, self.fold = barred, reads, cause, fold
        self.takes_maps, self.forms = takes_maps, set()
        self.on_slabs = on_slabs and Substitute(function, on_slabs)

    cdef bint takes(self, tuple args, dict kwargs) except -1:
        """Whether the function itself has such parameters, which a rule does not check."""
        form = (len(args), *(kwargs or ()))
        if form not in self.forms:
            if not HOOKS.accepts(self.function, self.specimens(args), self.specimens(kwargs or {})):
                return False
            self.forms.add(form)
        return True

    cdef object specimens(self, values):
        if type(values) is dict:
            return {key: specimen(value) for key, value in values.items()}
        return [specimen(value) for value in values]


@cython.final
@cython.freelist(8)
cdef class Call:
    """Takes a function's place until the arguments are there to decide by."""

    cdef Tracer tracer
    cdef object function
    cdef object receiver  # if it is not None, `function` is the name of a method

    def __call__(self, /, *args, **kwargs):
        if self.receiver is None:
            return call(self.tracer, self.function, args, kwargs)
        return call_method(self.tracer, self.receiver, self.function, args, kwargs)

    # Python uses these two to name the function, when it cannot unpack the arguments.
    def __getattribute__(self, name):
        return getattr(self.plain(), name)

    def __str__(self):
        return str(self.plain())

    cdef object plain(self):
        if self.receiver is None:
            return self.function
        return getattr(settle(self.receiver), self.function)


cdef inline Call new_call(Tracer tracer, object function, object receiver):
    cdef Call later = Call.__new__(Call)
    later.tracer, later.function, later.receiver = tracer, function, receiver
    return later


cdef inline bint may_join(Tracer tracer, Wrapper wrapper) except -1:
    if not wrapper.joins or wrapper._exact and tracer.trace.meaning != EXACT:
        return False
    return not wrapper._strict or tracer.trace.watcher is not None and (
        tracer.trace.watcher.is_strict or tracer.trace.watcher.lists_jobs
    )


cdef bint can_wait(Tracer tracer, Routine routine) except -1:
    """Whether rewriting waits for a large argument or more calls, as it does after many others."""
    if routine.code is not None or routine.has_loop or not routine.is_users or not tracer.may_cool:
        return False
    cdef Site site = tracer.site(routine)
    tracer.first_calls += not site.elements
    site.elements += 1
    return tracer.first_calls > MOST_EAGER_REWRITES and site.elements < CHANCES_TO_WAIT


cdef object callee(Tracer tracer, object function):
    """What to call in its place. The interpreter itself calls the user's Python functions."""
    cdef Routine routine
    tracer.gain -= 3 * HELPER_COST
    if type(function) is UFUNC:
        return new_call(tracer, function, None)
    inner, instance = function, None
    if isinstance(inner, Wrapper) and may_join(tracer, inner):
        inner = (<Wrapper>inner)._body
    if type(inner) is METHOD:
        inner, instance = inner.__func__, inner.__self__
    if type(inner) is FUNCTION:
        routine = routine_of(inner)
        # A decorated function has no cheaper form, since its plain call would start a new trace.
        if routine.is_users and not routine.pauses and not can_wait(tracer, routine) and (
            isinstance(function, Wrapper) or tracer.site(routine).is_hot(tracer)
        ):
            inner = rewritten(inner, routine, tracer)
            if inner is not None:
                tracer.gain -= 8 * HELPER_COST
                return inner if instance is None else METHOD(inner, instance)
    return new_call(tracer, settle(function), None)


cdef object method(Tracer tracer, object value, str name):
    """What to call in place of ``value.name``."""
    if type(value) is MODULE:
        found = (<dict>PyModule_GetDict(value)).get(name)
        return callee(tracer, get_attribute(tracer, value, name) if found is None else found)
    cdef int traits = operand_traits(value, tracer.large)
    if traits & ARRAY and name in HOOKS.methods and (
        traits & TENSOR or HOOKS.methods[name] is not None
    ):
        return new_call(tracer, name, value)
    if not traits and type(value) is not Bundle and traits_of(value, 0, 3) & LABELLED and (
        HOOKS.labelled.has_method(value, name)
    ):
        return new_call(tracer, name, value)
    return callee(tracer, get_attribute(tracer, value, name))


def invoking(str name):
    def invoke(receiver, /, *args, **kwargs):
        return getattr(receiver, name)(*args, **kwargs)

    invoke.__qualname__ = name
    return invoke


cdef object call_method(Tracer tracer, object receiver, str name, tuple args, dict kwargs):
    cdef int own = operand_traits(receiver, tracer.large)
    cdef int traits = own | traits_of_all(args, kwargs, tracer.large)
    args = (receiver,) + args
    tracer.gain -= 3 * HELPER_COST
    if not own:
        result = HOOKS.labelled.call(tracer, name, args, kwargs)
        if result is not NotImplemented:
            return result
        return call(tracer, get_attribute(tracer, receiver, name), args[1:], kwargs)
    if own & TENSOR:
        if traits & (LARGE | PENDING) and not traits & UNKNOWN:
            return tracer.inside(invoking(name), args, kwargs, own, False)
    elif own & SIZED:
        known = <Known>HOOKS.known[id(HOOKS.methods[name])]
        if not own & MAPPED or known.takes_maps and len(args) == 1 and not kwargs:
            return call_known(tracer, known, args, kwargs, traits & ~MAPPED)
    return tracer.outside(getattr(settle(receiver), name), args[1:], kwargs, traits)


cdef object call(Tracer tracer, object function, tuple args, dict kwargs, bint is_wanted=False):
    """With `is_wanted`, a Python function is entered whoever wrote it."""
    cdef type kind = type(function)
    if kind is PARTIAL:
        kwargs = function.keywords | (kwargs or {})
        return call(tracer, function.func, function.args + args, kwargs, is_wanted)
    cdef int traits = traits_of_all(args, kwargs, tracer.large)
    if kind is UFUNC:
        return call_ufunc(tracer, function, args, kwargs, traits)
    cdef bint applies = traits & CALLBACK and id(function) in APPLYING
    if applies and traits & LARGE:
        args, kwargs = HOOKS.fuse_callbacks(function, args, kwargs)
    known = HOOKS.known.get(id(function))
    if known is not None:
        return call_known(tracer, known, args, kwargs, traits)
    if isinstance(function, Wrapper) and may_join(tracer, function):
        is_wanted |= type((<Wrapper>function)._body) is not FUNCTION or (
            not routine_of((<Wrapper>function)._body).is_users
        )
        return call(tracer, (<Wrapper>function)._body, args, kwargs, is_wanted)
    if function is dict and not args:
        return carry(dict(kwargs or ()))
    if (
        kind is VECTORIZE
        and traits & (MEDIUM | LARGE)
        and not traits & (UNKNOWN | TENSOR)
        and not kwargs
    ):
        tracer.barrier(ON_THE_MACHINE, function.pyfunc)
        result = HOOKS.vectorized(function, settle_all(args))
        if result is not NotImplemented:
            return result
    if kind is METHOD and traits & CALLBACK and len(args) == 1 and not kwargs and (
        traits_of(function.__self__, 0) & LABELLED
    ):
        tracer.barrier(ON_THE_MACHINE, args[0])
        result = HOOKS.mapped(function, args[0])
        if result is not NotImplemented:
            return result
    if kind is METHOD and is_numpys_draw(function) and (
        most_drawn((*args, *(kwargs or NO_KEYWORDS).values())) >= DEFERRED_SIZE
    ):
        tracer.trace.observe()
        tracer.trace.flush()
        if tracer.trace.watcher is not None:
            tracer.trace.watcher.resume()
        result = HOOKS.in_bulk(function, *args, **(kwargs or NO_KEYWORDS))
        if result is not NotImplemented:
            count_quick_op(tracer, result)
            return result
    if kind is BUILTIN:
        return call_builtin(tracer, function, args, kwargs, traits)
    if traits & (LARGE | UNKNOWN) == LARGE and kind is not FUNCTION and (
        kind.__name__ == "DUFunc"  # Numba's ufuncs
    ):
        result = tracer.inside(function, args, kwargs, traits, True)
        if result is not NotImplemented:
            return result
    if traits & LABELLED and kind is FUNCTION:  # such as xarray's where
        result = HOOKS.labelled.call(tracer, function, args, kwargs)
        if result is not NotImplemented:
            return result
    if (
        traits & CALLBACK
        and not applies
        or traits & UNKNOWN
        and tracer.trace.meaning == EXACT
        and any([isinstance(value, Wrapper) for value in (*args, *(kwargs or {}).values())])
    ):
        args, kwargs = HOOKS.fuse_callbacks(function, args, kwargs)
    return call_python(tracer, function, args, kwargs, traits, is_wanted)


cdef object call_python(
    Tracer tracer, object function, tuple args, dict kwargs, int traits, bint is_wanted
):
    cdef type kind = type(function)
    cdef tuple first = ()
    inner = function
    if kind is METHOD:
        inner, first = function.__func__, (function.__self__,)
    elif kind is DISPATCHER:
        inner = None if traits & (UNKNOWN | TENSOR) else function._implementation
    elif kind is not FUNCTION:
        inner, first = looked_up(kind, "__call__"), (function,)
    cdef bint constructs = inner is CALL_TYPE and looked_up(function, "__new__") is NEW_OBJECT
    if constructs:
        inner = looked_up(function, "__init__")
    elif isinstance(inner, Wrapper):
        return call(tracer, inner, first + args, kwargs, is_wanted)
    if type(inner) is not FUNCTION or is_nested_deeply() and not is_wanted:
        return by_library(tracer, function, args, kwargs, traits | UNKNOWN)
    cdef Routine routine = routine_of(inner)
    cdef tuple wrapped = () if kind is not METHOD or routine.is_users else wrapped_arrays(first[0])
    cdef bint has_large = (traits | traits_of_all(wrapped, None, tracer.large)) & LARGE
    if has_large and tracer.runs_once and not routine.is_users:
        site = tracer.site(routine)
        site.elements += elements_in((wrapped, args, tuple(kwargs.values()) if kwargs else ()))
        has_large = site.elements >= routine.price
    if not (is_wanted or has_large or traits & LABELLED) and can_wait(tracer, routine):
        return by_library(tracer, function, args, kwargs, traits | UNKNOWN)
    if not (is_wanted or has_large or routine.is_users and traits & LABELLED or (
        (routine.is_users or routine.is_short and not routine.pauses and has_work(tracer.trace))
        and tracer.site(routine).is_hot(tracer)
    )):
        if routine.is_users and not routine.pauses and not constructs:
            result = call_cold(tracer, inner, routine, first + args, kwargs)
            if result is not routine:
                return result
        return by_library(tracer, function, args, kwargs, traits | UNKNOWN)
    if routine.is_users and traits & LARGE:
        # Or its recursion would fill the C stack, which Python 3.13 limits to 10,000 calls.
        site = tracer.site(routine)
        site.rest, site.balance = 0, MOST_CREDIT
    inner = rewritten(inner, routine, tracer.sibling() if routine.pauses else tracer)
    if inner is None:
        if routine.refusal:
            tracer.stop(NOT_REWRITTEN, function, (routine.refusal, is_wanted))
        return tracer.outside(function, args, kwargs, traits)
    tracer.gain -= 8 * HELPER_COST
    if routine.pauses:
        tracer.trace.observe()
        args, kwargs = settle_all(args), settle_named(kwargs)
    if not constructs:
        return call_nested(inner, first + args, kwargs)
    return construct(tracer, function, inner, args, kwargs)


cdef object call_cold(Tracer tracer, object function, Routine routine, tuple args, dict kwargs):
    """As `call_on_machine`."""
    cdef Site site = tracer.site(routine)
    cdef double saving = min(routine.saving, 0)
    routine.saving = saving
    tracer.trace.observe()
    tracer.trace.flush()
    if not routine.wait and program_of(function, routine) is not None:
        tracer.stop(ON_THE_MACHINE, function)
    result = call_on_machine(function, routine, settle_all(args), settle_named(kwargs))
    if tracer.trace.watcher is not None:
        tracer.trace.watcher.resume()
    if result is not routine:
        tracer.saving += routine.saving - saving
        if routine.met_large:
            site.wakes()
    elif not site.is_plain:
        site.is_plain, site.rest = True, 0
    return result


cdef tuple wrapped_arrays(object value):
    """Of an object that is little more than they are, as the Array API's ``at(x, mask)`` is."""
    slots = looked_up(type(value), "__slots__")
    if type(slots) is not tuple or not 0 < len(slots) <= MOST_SLOTS:
        return ()
    return tuple([part for part in gc.get_referents(value) if type(part) is cnp.ndarray])


cdef double elements_in(object value, int depth=3) except -1:
    value = (<Bundle>value).items if type(value) is Bundle else value
    if type(value) is tuple or type(value) is list:
        return sum([elements_in(item, depth - 1) for item in value[:MOST_ITEMS]]) if depth else 0
    return specimen(value).size if operand_traits(value, 0) & SIZED else 0


cdef object by_direct_rule(Tracer tracer, object rule, tuple args, dict kwargs):
    cdef Py_ssize_t failures = tracer.trace.failures
    tracer.gain -= 10 * HELPER_COST
    try:
        return rule(tracer, *args, **kwargs)
    except REFUSALS as error:
        return tracer.refusal(error, failures)


cdef object by_rule(Tracer tracer, Known known, tuple args, dict kwargs, int traits):
    if known is None or known.rule is None or traits & known.barred or (
        known.wanted and not traits & known.wanted
    ):
        return NotImplemented
    if known.role != OURS and traits & ARRAY and (kwargs or len(args) > 2) and (
        not known.takes(args, kwargs)
    ):
        return NotImplemented
    if known.role == DIRECT:
        return by_direct_rule(tracer, known.rule, args, kwargs or {})
    if kwargs and is_scalar(kwargs.get("out")):
        return NotImplemented
    if known.role == OURS:
        return tracer.inside(known.rule, args, kwargs, traits, False)
    if traits & (TENSOR | LARGE) == TENSOR:
        return NotImplemented
    return tracer.inside(known.rule, args, kwargs, traits, True)


cdef object fold_quickly(Tracer tracer, Op op, tuple args, dict kwargs):
    axis, keepdims = args[1] if len(args) > 1 else kwargs.get("axis"), kwargs.get("keepdims", False)
    if type(args[0]) is not cnp.ndarray or not (<cnp.ndarray>args[0]).ndim or (
        type(keepdims) is not bool
        or len(kwargs) != ("keepdims" in kwargs) + (len(args) == 1 and "axis" in kwargs)
    ):
        return None
    result = quick_reduction(op, args[0], axis, keepdims, tracer.trace)
    count_quick_op(tracer, None if result is None else args[0])
    return result


cdef object call_known(Tracer tracer, Known known, tuple args, dict kwargs, int traits):
    if known.role == ASKS_TYPE or known.role == ASKS_SHAPE:
        if not traits & UNKNOWN or is_plain_question(known.function, args):
            return answer(tracer, known, args, kwargs, traits)
    if known.fold is not None and 0 < len(args) <= 2 and not traits & (UNKNOWN | PENDING | TENSOR):
        result = fold_quickly(tracer, known.fold, args, kwargs or NO_KEYWORDS)
        if result is not None:
            return result
    result = by_rule(tracer, known, args, kwargs, traits)
    if result is not NotImplemented:
        return result
    if traits & UNKNOWN:
        return by_library(tracer, known.function, args, kwargs, traits)
    if len(args) <= known.reads and (not kwargs or WRITING.isdisjoint(kwargs)):
        function = known.on_slabs if traits & LARGE and not traits & TENSOR else None
        return tracer.reading(function or known.function, args, kwargs, traits, known.cause)
    return tracer.outside(known.function, args, kwargs, traits, known.cause)


cdef bint is_plain_question(object function, tuple args) except -1:
    """Whether a builtin answers it for any object without running that object's code."""
    if function is isinstance and len(args) == 2:
        return is_plain_class(args[1]) and (
            is_pending(args[0]) or looked_up(type(args[0]), "__class__") is OWN_CLASS
        )
    if function is hasattr and len(args) == 2 and type(args[1]) is str:
        return is_pending(args[0]) or is_plain_attribute(args[0], args[1])
    if function is len and len(args) == 1:
        return type(args[0]) in (list, tuple, dict, set, Bundle)
    return (function is type or function is callable) and len(args) == 1


cdef bint is_plain_class(object kinds) except -1:
    if type(kinds) is tuple or type(kinds) is types.UnionType:
        return all([is_plain_class(kind) for kind in getattr(kinds, "__args__", kinds)])
    return type(kinds) is type


cdef object answer(Tracer tracer, Known known, tuple args, dict kwargs, int traits):
    if traits & PENDING:
        # The stand-ins of a sketch are for another library's arrays.
        if tracer.trace.recording is not None and (
            known.role == ASKS_SHAPE or tracer.trace.recording.is_sketch
        ):
            tracer.trace.observe()
        args, kwargs = tuple([specimen(value) for value in args]), settle_named(kwargs)
    return known.function(*args, **kwargs) if kwargs else known.function(*args)


cdef inline bint is_numpys_draw(object method) except -1:
    return type(method.__self__).__name__ == "RandomState" and (
        type(method.__func__) is not FUNCTION and getattr(method, "__name__", "") in HOOKS.draws
    )


cdef double most_drawn(tuple values) except -1:
    """Any of the arguments may be part of the size."""
    cdef double count = 1
    for value in values:
        if type(value) is tuple:
            count *= most_drawn(tuple([each for each in value if type(each) is not tuple]))
        elif type(value) is int or type(value) is INTP:
            count *= min(max(value, 1), DEFERRED_SIZE)
    return count


cdef inline bint is_scipys_filter(object function) except -1:
    return function.__module__ == "scipy.ndimage._nd_image" and function.__name__ in HOOKS.filters


cdef object call_builtin(Tracer tracer, object function, tuple args, dict kwargs, int traits):
    owner = function.__self__
    if type(owner) is UFUNC and function.__name__ != "at" and not traits & (UNKNOWN | MAPPED):
        if traits & LARGE or traits & SIZED and function.__name__ != "accumulate":
            result = tracer.inside(function, args, kwargs, traits, True)
            if result is not NotImplemented:
                return result
    elif traits & (LARGE | UNKNOWN | TENSOR | MAPPED) == LARGE and is_scipys_filter(function):
        result = by_direct_rule(tracer, HOOKS.filters[function.__name__], (function, *args), {})
        if result is not NotImplemented:
            return result
    elif type(owner) is str or type(owner) is dict and function.__name__ in READING_METHODS:
        return by_library(tracer, function, args, kwargs, traits)
    elif type(owner) is cnp.ndarray and function.__name__ in HOOKS.methods and (
        operand_traits(owner, 0)
    ):
        return call_method(tracer, owner, function.__name__, args, kwargs)
    elif type(owner) is cnp.ndarray and tracer.trace.watcher is not None:
        cause = READ_A_VALUE if function.__name__ in ("tolist", "tobytes") else COMPUTED_ELSEWHERE
        unbound = getattr(cnp.ndarray, function.__name__)
        if function.__name__ != "resize":  # which counts its references
            return tracer.outside(unbound, (owner, *args), kwargs, traits | ARRAY, cause)
    owner = None
    return tracer.outside(function, args, kwargs, traits)


cdef object call_ufunc(Tracer tracer, object ufunc, tuple args, dict kwargs, int traits):
    cdef Py_ssize_t inputs = (<cnp.PyUFuncObject*>ufunc).nin
    cdef bint writes = len(args) > inputs or kwargs is not None and "out" in kwargs
    if traits & UNKNOWN:
        return by_library(tracer, ufunc, args, kwargs, traits)
    result = NotImplemented
    op = OPS_BY_UFUNC.get(ufunc)
    if op is None and len(args) == 1 and traits & ARRAY and not kwargs:
        op = HOOKS.alike(ufunc, getattr(args[0], "dtype", None))
    if op is not None and len(args) + len(kwargs or ()) == inputs + writes:
        result = by_op(tracer, op, args, kwargs, inputs, writes, traits)
    elif traits & (MEDIUM | PENDING) and ufunc.signature is None:
        result = tracer.inside(ufunc, args, kwargs, traits, True)
    elif id(ufunc) in HOOKS.known:
        result = by_rule(tracer, HOOKS.known[id(ufunc)], args, kwargs, traits)
    if result is not NotImplemented:
        return result
    # Only NumPy's own are known to call no other code.
    is_known = op is not None or getattr(np, ufunc.__name__, None) is ufunc
    return by_library(tracer, ufunc, args, kwargs, traits | UNKNOWN * (writes or not is_known))


cdef object by_op(
    Tracer tracer, Op op, tuple args, dict kwargs, Py_ssize_t inputs, bint writes, int traits
):
    if len(args) < inputs or inputs == 2 and args[1] is None:
        return NotImplemented
    y = args[1] if inputs == 2 else None
    if traits == NUMBER and not writes:
        result = quick_call(op, args[0], y, None, None, UNSET, tracer.trace)
        count_quick_op(tracer, result)
        return NotImplemented if result is None else result
    out = None if not writes else kwargs["out"] if kwargs else args[inputs]
    return apply_op(tracer, op, args[0], y, out[0] if type(out) is tuple and len(out) == 1 else out)
