"""The way from plain code into a fused call, and back."""

cimport numpy as cnp
from cpython.function cimport PyFunction_GetCode

from tensorops._core.base.sizes cimport LARGE_SIZE
from tensorops._core.fusing.calls cimport call
from tensorops._core.lazy.handle cimport Handle
from tensorops._core.fusing.helpers cimport Helpers
from tensorops._core.fusing.hooks cimport HOOKS
from tensorops._core.fusing.iteration cimport release_sources
from tensorops._core.fusing.routines cimport (
    Routine, Wrapper, call_on_machine, rewritten, routine_of,
)
from tensorops._core.lazy.array_types cimport is_tensor
from tensorops._core.fusing.tracer cimport EXACTNESS, HELPER_COST, call_nested, is_exact, new_tracer
from tensorops._core.fusing.values cimport (
    LARGE, MEDIUM, UNKNOWN, Bundle, settle, traits_of, traits_of_all,
)

import itertools
import os
import sys
import types

from tensorops._core.lazy.trace import set_smallest_deferred
from tensorops._core.fusing.tracer import force_loops, make_all_exact

cnp.import_array()

MODE = os.environ.get("TENSOROPS_FUSE") or "auto"
if MODE not in ("auto", "off") and not {"all", "exact", "loops"}.issuperset(MODE.split(",")):
    raise ImportError(
        f"TENSOROPS_FUSE is {MODE!r}, which is unknown; choose from auto, all, exact, off, loops, "
        "or join some as in all,exact"
    )
force_loops("loops" in MODE)
if "all" in MODE:
    set_smallest_deferred(0)
if "exact" in MODE:
    make_all_exact()
cdef enum:
    FEWEST_SMALL_CALLS = 50  # which take about as long as compiling the function for the machine

cdef dict MODULES = sys.modules
cdef type FUNCTION = types.FunctionType
cdef object UNIQUE = itertools.count(2, 2)
cdef bint IS_OFF = MODE == "off"


cdef class Entry(Wrapper):
    """Its subclass has `_watcher` and `_on_chunks`."""

    cdef Routine routine
    cdef object code  # the plain code that `routine` is for
    # In a row, that have changed no bit, and have gained nothing or had work of middle size. Those
    # of the second kind have all had arrays with one signature.
    cdef int small_calls
    cdef Py_hash_t signature

    cdef bint is_usual(self) except -1:
        """Whether the body has a rewritten form, and `call` would do no more than enter that."""
        if type(self._body) is not FUNCTION:
            return False
        code = <object>PyFunction_GetCode(self._body)
        if self.routine is None and id(self._body) not in HOOKS.known:
            self.code = code
            self.routine = routine_of(self._body)
        return code is self.code and self.routine is not None and (
            self.routine.code is not None and not self.routine.pauses
        )

    def __call__(self, /, *args, **kwargs):
        if self._exact and not is_exact():
            return exactly(self, args, kwargs)
        cdef int traits = traits_of_all(args, kwargs, LARGE_SIZE)
        if traits & UNKNOWN and not IS_OFF and "dask.array" in MODULES:
            result = self._on_chunks(args, kwargs)
            if result is not NotImplemented:
                return result
        cdef Py_hash_t signature = signature_of(args, kwargs) if traits & (LARGE | MEDIUM) else 0
        if signature != self.signature:
            self.small_calls, self.signature = 0, signature
        if self.small_calls >= FEWEST_SMALL_CALLS and (
            HOOKS.new_watcher is None and self.is_usual()
        ):
            result = call_on_machine(self._body, self.routine, args, kwargs)
            if result is not self.routine:
                self.small_calls *= not self.routine.met_large
                return result
        if IS_OFF or self.site is not None and self.site.rest and not traits & LARGE:
            if not IS_OFF:
                self.site.rest -= 1
            return self._body(*args, **kwargs)
        cdef Tracer tracer = open_tracer(self._watcher(args, kwargs) if self._strict else None)
        if not self.is_usual() or traits & UNKNOWN:
            result = run_call(tracer, self._body, args, kwargs)
        else:
            try:
                result = call_nested(rewritten(self._body, self.routine, tracer), args, kwargs)
            finally:
                close_helpers(tracer)
            result = settle(result)
        is_small = not (tracer.trace.own_results or tracer.large_ops or self._strict) and (
            tracer.middling_ops > 0 and tracer.large > 0 or tracer.gain <= 0 and not signature
        )
        if self.routine is not None:
            self.routine.owed = (2 * tracer.middling_ops + 2) // 3
        self.small_calls = min(self.small_calls + 1, FEWEST_SMALL_CALLS) * is_small
        if self.site is not None and (self.routine is None or self.routine.wait or (
            self.routine.program is False
        )):
            self.site.seen, self.site.own_results = 20 * HELPER_COST, 0
            self.site.is_hot(tracer)
        return result


cdef Py_hash_t signature_of(tuple args, dict kwargs) except? -1:
    """Of the arrays' sizes and dtypes. It is never 0, and is unique if any is in a container."""
    cdef Py_hash_t signature = 1
    for value in (*args, *kwargs.values()) if kwargs else args:
        if type(value) is cnp.ndarray:
            signature = (signature * 31 + cnp.PyArray_SIZE(value)) * 31 + cnp.PyArray_TYPE(value)
        elif traits_of(value, LARGE_SIZE) & (LARGE | MEDIUM):
            return next(UNIQUE)
    return signature << 1 | 1


cpdef object exactly(object function, tuple args, dict kwargs):
    """Call it so that every fused call on the way is exact."""
    token = EXACTNESS.set(True)
    try:
        return function(*args, **kwargs)
    finally:
        EXACTNESS.reset(token)


cdef Tracer open_tracer(object watcher):
    cdef Tracer tracer = new_tracer(Helpers)
    if watcher is None and HOOKS.new_watcher is not None:
        watcher = HOOKS.new_watcher()
    if watcher is not None:
        tracer.watch(watcher)
    return tracer


cdef object run_call(Tracer tracer, object function, tuple args, dict kwargs, bint settles=True):
    """Whether it returns or raises, nothing is left pending."""
    try:
        result = call(tracer, function, args, kwargs, True)
    finally:
        close_helpers(tracer)
    return settle(result) if settles else result


cpdef close_helpers(Tracer tracer):
    try:
        tracer.trace.complete(False)  # after an error, nothing has the values
        release_sources(tracer)
    finally:
        tracer.trace.is_open = False
        if tracer.trace.watcher is not None:
            tracer.trace.watcher.finish()


def call_watched(watcher, function, tuple args not None, dict kwargs not None):
    """Make a fused call."""
    return run_call(open_tracer(watcher), function, args, kwargs)


def top_level_helpers():
    """For the rewritten top level of a program."""
    cdef Tracer tracer = open_tracer(None)
    tracer.runs_once = tracer.large > 0
    return tracer


def record_call(Recording recording not None, function, arrange, list arrays not None):
    """Record a call on the arrays. ``arrange(stand_ins)`` gives its args and kwargs.

    Return the result, with its stand-ins in plain containers.
    """
    cdef Tracer tracer = new_tracer(Helpers)
    cdef list stand_ins = [tracer.lift(array) for array in arrays]
    start_recording(tracer, recording, stand_ins)
    args, kwargs = arrange(stand_ins)
    return unbundled(run_call(tracer, function, args, kwargs, False))


cdef int start_recording(Tracer tracer, Recording recording, list stand_ins) except -1:
    tracer.trace.recording, tracer.trace.smallest, tracer.large = recording, 0, 0
    tracer.may_cool = False
    for number, stand_in in enumerate(stand_ins, 1):
        (<Handle>stand_in).number = number
        tracer.adopt(stand_in, is_tensor(stand_in))
    return 0


cdef object unbundled(object value):
    if type(value) is not Bundle:
        return value
    items = (<Bundle>value).items
    if type(items) is dict:
        return {key: unbundled(item) for key, item in items.items()}
    return type(items)([unbundled(item) for item in items])


def number_of(value):
    """Which value of its call's recording a stand-in is; -1 for anything else."""
    return (<Handle>value).number - 1 if isinstance(value, Handle) else -1
