"""The state of one fused call, and its three ways to do a step: inside, reading and outside.

Whenever code that was not rewritten runs, nothing is pending. Only functions that are known to
do nothing but read their arguments are excepted.
"""

cimport cython

from tensorops._core.errstate cimport acts_on_errors
from tensorops._core.handle cimport Handle
from tensorops._core.handover cimport make_way_for
from tensorops._core.tensors cimport is_tensor, tensor_of
from tensorops._core.trace cimport default_smallest, new_trace
from tensorops._core.values cimport (
    ARRAY, LABELLED, LARGE, PENDING, TENSOR, UNKNOWN, Bundle, is_python_number, operand_traits,
    real_of, settle, settle_all, settle_named, settle_within, traits_of,
)
from tensorops._core.watching cimport COMPUTED_ELSEWHERE, RAN_UNSEEN_CODE

import numpy as np

cnp.import_array()

cdef enum:
    LARGE_FACTOR = 4  # a rule or a callee's helpers cost about this many plain ops
    RULE_COST = 1_500  # in nanoseconds, of asking one that leaves the call to NumPy
    # A site goes cold once it has lost this many nanoseconds, in at least so many visits.
    PATIENCE = 6_000
    PATIENCE_WITH_WORK = 60_000  # since going cold cuts a pass in two
    FEWEST_VISITS = 3
    REST_FACTOR = 32  # cold visits for each hot one so far, which bounds the loss

cdef type MEMMAP = np.memmap

# The engine refuses with these, and then NumPy runs, so that the error is NumPy's own.
REFUSALS = (TypeError, ValueError, LookupError, ArithmeticError, AttributeError, MemoryError)


cdef Tracer new_tracer(type kind):
    cdef Tracer tracer = kind.__new__(kind)
    tracer.trace, tracer.may_cool = new_trace(default_smallest()), True
    tracer.large = LARGE_FACTOR * tracer.trace.smallest
    return tracer


@cython.final
@cython.no_gc
cdef class Site:
    """A loop or a function. It goes back to its plain form while rewriting does not pay.

    Only counts of this one call decide, so no result depends on timing or on earlier calls.
    """

    cdef bint is_hot(self, Tracer tracer) noexcept:
        """For the next round or call."""
        if self.rest:
            self.rest -= 1
            self.seen = tracer.gain
            return False
        self.balance = min(self.balance + tracer.gain - self.seen, MOST_CREDIT)
        self.seen, self.visits = tracer.gain, self.visits + 1
        if self.visits <= FEWEST_VISITS or not tracer.may_cool or (
            -self.balance < (PATIENCE_WITH_WORK if has_work(tracer.trace) else PATIENCE)
        ):
            return True
        self.visits = self.rest = min(REST_FACTOR * self.visits, 1 << 40)
        self.balance = 0
        return False


@cython.no_gc_clear  # a loop that it holds needs the trace as it ends
cdef class Tracer:
    cdef int watch(self, Watcher watcher) except -1:
        self.trace.watcher = watcher
        if watcher is not None and watcher.defers_all:
            self.trace.smallest = self.large = 0
        if watcher is not None and watcher.is_strict:
            self.may_cool = False
        if watcher is not None and watcher.lists_jobs:
            self.trace.runner = watcher
        return 0

    cdef Tracer sibling(self):
        """For a generator, which may outlive this call or move to another thread."""
        cdef Tracer tracer = new_tracer(type(self))
        tracer.watch(self.trace.watcher)
        return tracer

    cdef Site site(self, object key):
        if self.sites is None:
            self.sites = {}
        cdef Site site = self.sites.get(key)
        if site is None:
            site = self.sites[key] = Site.__new__(Site)
            site.seen = self.gain
        return site

    cdef int stop(self, Cause cause, object culprit, tuple values=()) except -1:
        if self.trace.watcher is not None:
            self.trace.watcher.stop(cause, culprit, values)
        return 0

    cdef object refusal(self):
        if self.trace.watcher is not None:
            self.trace.watcher.refuse()
        return NotImplemented

    cdef int barrier(self, Cause cause, object culprit) except -1:
        """Unseen code is about to run, or may look at what has been done."""
        if is_busy(self):
            self.trace.observe()
            self.trace.flush()
            self.stop(cause, culprit)
        return 0

    cdef int before_reading(self, cnp.ndarray array) except -1:
        self.trace.end_trial()
        if self.trace.recording is not None:
            self.trace.recording.borrowed.append(array)
        return self.trace.prepare_read(array)

    cpdef object lift(self, object value):
        """The value as the engine takes it, with stand-ins for arrays."""
        cdef Handle stand_in
        if type(value) is cnp.ndarray:
            stand_in = tensor_of(value, self.trace)
        elif is_tensor(value):
            if (<Handle>value).trace is self.trace:
                return value
            if (<Handle>value).trace is not None:  # it has come through a debugger
                return self.lift(settle(value))
            stand_in = tensor_of((<Handle>value).array, self.trace)
            stand_in.scalar, stand_in.as_tensor = (<Handle>value).scalar, True
        elif is_python_number(value):
            return value
        elif type(value) is MEMMAP:
            stand_in = tensor_of(value.view(np.ndarray), self.trace)
        elif type(value) is Bundle:
            return self.lift((<Bundle>value).items)
        elif type(value) is tuple or type(value) is list:
            return type(value)([self.lift(item) for item in value])
        else:
            return settle_within(value) if type(value) is slice else value
        stand_in.settled = value
        return stand_in

    cpdef object adopt(self, object result, bint as_tensor=False):
        """What the engine gave, as rewritten code is to have it: real, unless it is pending."""
        if type(result) is tuple or type(result) is list:
            return type(result)([settle(self.adopt(item, as_tensor)) for item in result])
        if not isinstance(result, Handle) or (<Handle>result).is_loose:
            return result
        cdef Handle tensor = <Handle>result
        if tensor.trace is None:
            return result if as_tensor else tensor.array[()] if tensor.scalar else tensor.array
        if tensor.settled is not None and not tensor.number:
            return real_of(tensor)
        if tensor.settled is None:
            tensor.as_tensor = as_tensor
        if tensor.node is None and not tensor.number:
            return settle(tensor)
        tensor.is_loose = True
        self.trace.loose += 1
        return tensor

    cdef object inside(self, object function, tuple args, dict kwargs, int traits, bint as_numpy):
        """Call it on stand-ins. For NumPy code, give NotImplemented if that is refused."""
        cdef Py_ssize_t failures = self.trace.failures, size
        if as_numpy and acts_on_errors():
            return NotImplemented
        args = tuple([self.lift(value) for value in args])
        self.trace.as_numpy = as_numpy and not traits & TENSOR
        try:
            if kwargs:
                result = function(*args, **{key: self.lift(value) for key, value in kwargs.items()})
            else:
                result = function(*args)
        except REFUSALS:
            if not as_numpy or self.trace.failures != failures:
                raise
            return self.refusal()
        finally:
            self.trace.as_numpy = False
        if result is NotImplemented:
            self.gain -= RULE_COST
            return result
        size = size_in(result)
        for value in args:
            size = max(size, size_in(value))
        self.gain += gain_on(size)
        return self.adopt(result, traits & TENSOR)

    cdef object reading(
        self, object function, tuple args, dict kwargs, int traits, Cause cause=COMPUTED_ELSEWHERE
    ):
        """Call a function that does nothing but read its arguments, which are not UNKNOWN."""
        if not traits & (ARRAY | PENDING):
            result = function(*args, **kwargs) if kwargs else function(*args)
            if self.trace.in_trial and traits_of(result, 0) & (ARRAY | UNKNOWN):  # as from np.zeros
                self.trace.end_trial()
            return result
        self.trace.observe()
        if self.trace.writes:
            self.trace.commit()
        if traits & LARGE:
            make_way_for(function, largest_of(args))
        result = run(self, function, args, kwargs, traits, cause)
        if traits & LARGE:
            make_way_for(function, largest_of(args))
        if type(result) is cnp.ndarray and has_work(self.trace):
            self.trace.retained += cnp.PyArray_NBYTES(result)
        return result

    cdef object outside(
        self, object function, tuple args, dict kwargs, int traits, Cause cause=COMPUTED_ELSEWHERE
    ):
        """Call any function."""
        self.trace.observe()
        self.trace.flush()
        cause = cause if traits & (ARRAY | LABELLED) else RAN_UNSEEN_CODE
        return run(self, function, args, kwargs, traits, cause)


cdef inline Py_ssize_t size_in(object value) except -1:
    if not isinstance(value, Handle):
        return 0
    cdef Handle tensor = <Handle>value
    return tensor.node.size if tensor.node is not None else (
        0 if tensor.array is None else cnp.PyArray_SIZE(tensor.array)
    )


cdef Py_ssize_t largest_of(tuple args) except -1:
    return max([value.size for value in args if operand_traits(value, 0) & ARRAY], default=0)


cdef object run(Tracer tracer, object function, tuple args, dict kwargs, int traits, Cause cause):
    tracer.gain -= 6 * HELPER_COST
    if traits & PENDING:
        args, kwargs = settle_all(args), settle_named(kwargs)
    if tracer.trace.watcher is None:
        return function(*args, **kwargs) if kwargs else function(*args)
    tracer.stop(cause, function, (*args, *kwargs.values()) if kwargs else args)
    result = function(*args, **kwargs) if kwargs else function(*args)
    tracer.trace.watcher.resume()
    return result
