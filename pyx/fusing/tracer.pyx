"""The state of one fused call, and its three ways to do a step: inside, reading and outside.

Whenever code that was not rewritten runs, nothing is pending. Only functions that are known to
do nothing but read their arguments are excepted.
"""

cimport cython
from cpython.object cimport PyObject_Call

from tensorops._core.lazy.viewers cimport share
from tensorops._core.base.errstate cimport is_from_a_signal, only_numpy_will_do
from tensorops._core.base.sizes cimport LARGE_FACTOR
from tensorops._core.lazy.handle cimport Handle
from tensorops._core.lazy.numpy_calls cimport make_way_for
from tensorops._core.graph.meaning cimport (
    EXACT, ILLUSTRATIVE, NUMPY, TENSOROPS, LeftToNumPy, Meaning,
)
from tensorops._core.plan.overlap cimport owner_of
from tensorops._core.lazy.array_types cimport is_lazy_array, is_tensor, new_handle
from tensorops._core.lazy.trace cimport default_smallest, new_trace
from tensorops._core.fusing.values cimport (
    ARRAY, LABELLED, LARGE, PENDING, TENSOR, Bundle, is_python_number, is_stand_in,
    operand_traits, real_of, settle, settle_all, settle_named, settle_within,
)
from tensorops._core.lazy.watcher cimport COMPUTED_ELSEWHERE, RAN_UNSEEN_CODE

import contextvars

import numpy as np

cnp.import_array()

cdef extern from *:
    """
    static _Thread_local int nesting;
    """
    int nesting  # of this thread's calls of rewritten code that go through C

cdef enum:
    DEEPEST_NESTING = 32  # each takes a kilobyte or two of a stack that may have only 128
    RULE_COST = 1_500  # in nanoseconds, of asking one that leaves the call to NumPy
    # A site goes cold once it has lost this many nanoseconds, in at least so many visits.
    PATIENCE = 6_000
    PATIENCE_WITH_WORK = 60_000  # since going cold cuts a pass in two
    FEWEST_VISITS = 3
    # Ops of middle size, before a loop goes to the machine. In a program that runs once, they must
    # have taken as long as loading the machine may.
    FEWEST_MIDDLING_OPS = 16
    FEWEST_IN_A_PROGRAM = 2000
    REST_FACTOR = 32  # cold visits for each hot one so far, which bounds the loss

cdef type MEMMAP = np.memmap

# The engine refuses with these, and then NumPy runs, so that the error is NumPy's own.
REFUSALS = (TypeError, ValueError, LookupError, ArithmeticError, AttributeError, MemoryError)


# Whether a call with `exact` is running, and whether all calls are to be exact.
EXACTNESS = contextvars.ContextVar("tensorops.exact", default=False)
cdef bint always_exact = False, starts_cold = False


def force_loops(bint is_on):
    """Give every loop to the machine from its first round, gain or not. Return the old setting."""
    global starts_cold
    was_on, starts_cold = starts_cold, is_on
    return was_on


cdef bint are_loops_forced() noexcept:
    return starts_cold


def make_all_exact():
    """For the rest of the process."""
    global always_exact
    always_exact = True


cpdef bint is_exact() except -1:
    """Whether a fused call that began now would have to give every bit of the plain one."""
    return always_exact or EXACTNESS.get()


cdef bint is_nested_deeply() noexcept:
    return nesting >= DEEPEST_NESTING


cdef object call_nested(object function, tuple args, dict kwargs):
    """Plain Python's recursion takes no C stack, so this counts that which does."""
    global nesting
    nesting += 1
    try:
        return PyObject_Call(function, args, kwargs) if kwargs else function(*args)
    finally:
        nesting -= 1


cdef Tracer new_tracer(type kind):
    cdef Tracer tracer = kind.__new__(kind)
    tracer.trace = new_trace(default_smallest(), EXACT if is_exact() else NUMPY)
    # Plain code would call a decorated function through C again.
    tracer.may_cool = not is_nested_deeply()
    tracer.large = LARGE_FACTOR * tracer.trace.smallest
    return tracer


@cython.final
@cython.no_gc
cdef class Site:
    """A loop or a function. It goes cold while rewriting does not pay.

    Only counts of this one call decide, so no result depends on timing or on earlier calls.
    """

    cdef void resume(self, Tracer tracer) noexcept:
        """What the tracer has done since this last looked was not this site's work."""
        self.seen, self.own_results = tracer.gain, tracer.trace.own_results
        self.seen_saving = tracer.saving
        self.seen_middling, self.seen_large = tracer.middling_ops, tracer.large_ops

    cdef bint is_hot(self, Tracer tracer) noexcept:
        """For the next round or call."""
        if self.rest:
            self.rest -= 1
            self.resume(tracer)
            return False
        self.is_pinned |= self.own_results != tracer.trace.own_results
        if self.is_plain:  # going cold would take the loops inside it from the machine
            self.balance += tracer.saving - self.seen_saving
        self.balance = min(self.balance + tracer.gain - self.seen, MOST_CREDIT)
        cdef Py_ssize_t ops = tracer.middling_ops - self.seen_middling
        self.middling = self.middling + ops if tracer.large_ops == self.seen_large else 0
        self.visits += 1
        self.resume(tracer)
        if self.is_pinned or not tracer.may_cool:
            return True
        if self.is_loop and ops and not self.is_plain and tracer.trace.smallest and (
            self.middling >= (FEWEST_IN_A_PROGRAM if tracer.runs_once else FEWEST_MIDDLING_OPS)
        ):
            self.has_middling_work, self.probation, self.owed = True, 2, (2 * ops + 2) // 3
            self.rest, self.middling = 1 << 40, 0
            return False
        if self.visits <= FEWEST_VISITS or (
            -self.balance < (PATIENCE_WITH_WORK if has_work(tracer.trace) else PATIENCE)
        ):
            return True
        self.visits = self.rest = min(REST_FACTOR * self.visits, 1 << 40)
        self.balance = 0
        return False

    cdef bint wakes(self) noexcept:
        """The machine has met large arrays. Whether the next round is to be hot."""
        if self.skips or starts_cold:
            self.skips -= self.skips > 0
            return False
        self.skips = self.backoff = min(8 * self.backoff + 1, 1 << 30)
        self.rest = 0
        return True

    cdef void give_up_machine(self) noexcept:
        """Work of middle size is better hot than plain."""
        if self.has_middling_work:
            self.is_pinned, self.rest = True, 0
        self.is_plain = True


@cython.final
cdef class Substitute:
    """Tries a quicker way to call a function. Watchers are told of the function itself."""

    def __init__(self, function, attempt):
        self.function, self.attempt = function, attempt

    def __call__(self, /, *args, **kwargs):
        result = self.attempt(self.function, *args, **kwargs)
        return self.function(*args, **kwargs) if result is NotImplemented else result


@cython.final
cdef class Source:
    """What a loop takes its items from."""


@cython.no_gc_clear  # a loop that it holds needs the trace as it ends
cdef class Tracer:
    cdef int watch(self, Watcher watcher) except -1:
        self.trace.watcher = watcher
        if watcher is not None and watcher.defers_all:
            self.trace.smallest = self.large = 0
        if watcher is not None and watcher.discards_results and self.trace.meaning == NUMPY:
            self.trace.meaning = ILLUSTRATIVE
        if watcher is not None and watcher.is_strict:
            self.may_cool = False
        if watcher is not None and watcher.lists_jobs:
            self.trace.runner = watcher
        return 0

    cdef void count_deferred_op(self, Py_ssize_t elements) noexcept:
        """A small op is deferred only because an operand is pending."""
        if elements >= self.trace.smallest:
            count_op(self, elements)
        else:
            self.gain -= QUICK_GAIN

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
            site.rest = (1 << 40) * (starts_cold and self.may_cool)
            site.resume(self)
        return site

    cdef int stop(self, Cause cause, object culprit, tuple values=()) except -1:
        if self.trace.watcher is not None:
            culprit = (<Substitute>culprit).function if type(culprit) is Substitute else culprit
            self.trace.watcher.stop(cause, culprit, values)
        return 0

    cdef object refusal(self, object error, Py_ssize_t failures):
        """NotImplemented, so that NumPy has its turn; unless the error is not about the call.

        `failures` is the trace's count from before the call.
        """
        if self.trace.failures != failures or is_from_a_signal(error):
            raise error
        if self.trace.watcher is not None and isinstance(error, LeftToNumPy):
            self.trace.watcher.defer_to_numpy()
        elif self.trace.watcher is not None:
            self.trace.watcher.refuse()
        return NotImplemented

    cdef bint must_leave_to_numpy(self) except -1:
        """Whether the state of errors and warnings keeps NumPy code from the engine."""
        if not only_numpy_will_do():
            return False
        if self.trace.watcher is not None:
            self.trace.watcher.defer_to_numpy()
        return True

    cdef int barrier(self, Cause cause, object culprit) except -1:
        """Unseen code is about to run, or may look at what has been done."""
        self.trace.unshared = NULL
        if is_busy(self):
            self.trace.observe()
            self.trace.flush()
            self.stop(cause, culprit)
        return 0

    cdef int before_reading(self, cnp.ndarray array) except -1:
        if self.trace.recording is not None:
            self.trace.recording.borrowed.append(array)
        return self.trace.prepare_read(array)

    cpdef object lift(self, object value, bint as_tensor=False):
        """The value as the engine takes it, with LazyArrays for ndarrays, or else Tensors."""
        cdef Meaning meaning = TENSOROPS if as_tensor else self.trace.meaning
        cdef Handle stand_in
        if type(value) is cnp.ndarray:
            stand_in = new_handle(value, self.trace, meaning)
        elif is_stand_in(value):
            if (<Handle>value).trace is not self.trace:  # it has come through a debugger
                return self.lift(settle(value), as_tensor)
            if not as_tensor or is_tensor(value):
                return value
            stand_in = converted(value, TENSOROPS)
        elif is_tensor(value):
            stand_in = new_handle((<Handle>value).array, self.trace, TENSOROPS)
            stand_in.scalar = (<Handle>value).scalar
        elif is_python_number(value):
            return value
        elif type(value) is MEMMAP:
            stand_in = new_handle(value.view(np.ndarray), self.trace, meaning)
        elif type(value) is Bundle:
            return self.lift((<Bundle>value).items, as_tensor)
        elif type(value) is tuple or type(value) is list:
            return type(value)([self.lift(item, as_tensor) for item in value])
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
        if tensor.settled is not None and (not tensor.number or is_stand_in(tensor.settled)):
            return real_of(tensor)
        if tensor.settled is None and is_lazy_array(tensor) == as_tensor:
            tensor = converted(tensor, TENSOROPS if as_tensor else self.trace.meaning)
        if tensor.node is None and not tensor.number:
            return settle(tensor)
        tensor.is_loose = True
        self.trace.loose += 1
        return tensor

    cdef object inside(self, object function, tuple args, dict kwargs, int traits, bint as_numpy):
        """Call it on stand-ins. For NumPy code, give NotImplemented if that is refused."""
        cdef Py_ssize_t failures = self.trace.failures, size
        cdef bint as_tensor = not as_numpy or traits & TENSOR
        if as_numpy and self.must_leave_to_numpy():
            return NotImplemented
        args = tuple([self.lift(value, as_tensor) for value in args])
        if kwargs:
            kwargs = {key: self.lift(value, as_tensor) for key, value in kwargs.items()}
        try:
            result = function(*args, **kwargs) if kwargs else function(*args)
        except REFUSALS as error:
            if not as_numpy:
                raise
            return self.refusal(error, failures)
        if result is NotImplemented:
            self.gain -= RULE_COST
            return result
        size = size_in(result)
        for value in args:
            size = max(size, size_in(value))
        self.count_deferred_op(size)
        return self.adopt(result, traits & TENSOR)

    cdef object reading(
        self, object function, tuple args, dict kwargs, int traits, Cause cause=COMPUTED_ELSEWHERE
    ):
        """Call a function that does nothing but read its arguments, which are not UNKNOWN."""
        if not traits & (ARRAY | PENDING):
            return function(*args, **kwargs) if kwargs else function(*args)
        self.trace.observe()
        if self.trace.writes:
            self.trace.commit()
        if traits & LARGE:
            make_way_for(function, largest_of(args))
        result = run(self, function, args, kwargs, traits, cause)
        if traits & LARGE:
            make_way_for(function, largest_of(args))
        if has_work(self.trace):
            self.trace.retained += new_bytes(result, args)
        return result

    cdef object outside(
        self, object function, tuple args, dict kwargs, int traits, Cause cause=COMPUTED_ELSEWHERE
    ):
        """Call any function."""
        self.trace.observe()
        self.trace.flush()
        cause = cause if traits & (ARRAY | LABELLED) else RAN_UNSEEN_CODE
        return run(self, function, args, kwargs, traits, cause)


cdef Handle converted(Handle stand_in, Meaning meaning):
    """The same value in the other type."""
    cdef Handle other = new_handle(None, stand_in.trace, meaning)
    share(other, stand_in)
    other.scalar = stand_in.scalar
    return other


cdef Py_ssize_t new_bytes(object result, tuple args) except -1:
    """The memory that a function's result keeps alive, and its arguments do not."""
    if isinstance(result, (tuple, list)):
        return sum([new_bytes(item, args) for item in result if isinstance(item, cnp.ndarray)])
    if not isinstance(result, cnp.ndarray):
        return 0
    cdef cnp.ndarray owner = owner_of(result)
    for value in args:
        if isinstance(value, cnp.ndarray) and owner_of(value) is owner:
            return 0
    return cnp.PyArray_NBYTES(owner)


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
