"""The ``for`` loops and comprehensions of rewritten code. Each has a hot form and a plain one."""

cimport cython
cimport numpy as cnp
from cpython.ref cimport Py_REFCNT

from tensorops._core.frames cimport before_releasing, holds_pending_values
from tensorops._core.repeating cimport Repeater, new_repeater
from tensorops._core.trace cimport has_work
from tensorops._core.tracer cimport HELPER_COST, Site, is_busy
from tensorops._core.values cimport NUMBER, UNKNOWN, Bundle, settle, traits_of
from tensorops._core.watching cimport RAN_UNSEEN_CODE, STORED, WENT_COLD

import operator

cnp.import_array()

cdef enum:
    LONGEST_STRETCH = 1 << 14  # of plain rounds, beyond which a loop is not looked at again
    SHORT = 64

cdef enum Effect:  # of taking an iterator's next item
    UNTESTED, NO_EFFECT, READS_AN_ARRAY, ANY_EFFECT

cdef set OF_SEQUENCES = {type(iter([])), type(iter(())), type(reversed([]))}
cdef set INERT = {type(iter(each)) for each in (range(0), {}, {}.values(), {}.items())}
cdef type OF_ARRAYS = type(iter(cnp.PyArray_Arange(0, 1, 1, cnp.NPY_INTP)))


cdef tuple parts_of(object iterator):
    """The iterators inside a zip or an enumerate."""
    parts = iterator.__reduce__()[1]
    return parts if type(iterator) is zip else parts[:1]


cdef Effect effect_of(object iterator) except UNTESTED:
    cdef type kind = type(iterator)
    if kind in INERT:
        return NO_EFFECT
    if kind is zip or kind is enumerate:
        return max([effect_of(part) for part in parts_of(iterator)] or [NO_EFFECT])
    if kind is not OF_ARRAYS and kind not in OF_SEQUENCES:
        return ANY_EFFECT
    source = iterator.__reduce__()[1][0]
    if kind is OF_ARRAYS:
        is_array = type(source) is cnp.ndarray
        return ANY_EFFECT if not is_array else READS_AN_ARRAY if source.ndim == 1 else NO_EFFECT
    # If only the iterator has the items, their finalisers run at its end.
    return ANY_EFFECT if Py_REFCNT(source) <= 2 and traits_of(source, 0) & UNKNOWN else NO_EFFECT


cdef bint is_short(object iterable) except -1:
    cdef type kind = type(iterable)
    if kind is zip or kind is enumerate:
        return any([is_short(part) for part in parts_of(iterable)])
    is_builtin = kind.__module__ == "builtins" or kind is Bundle or kind is cnp.ndarray
    return is_builtin and operator.length_hint(iterable, SHORT + 1) <= SHORT


cdef int before_unpacking(Tracer tracer, object value, int depth) except -1:
    """For a pattern of that depth. A negative one has a target that other code may see."""
    if not depth or not is_busy(tracer):
        return 0
    if depth < 0:
        return tracer.barrier(STORED, None)
    if type(value) is tuple or type(value) is list or type(value) is Bundle:
        for item in value if depth > 1 else ():
            before_unpacking(tracer, item, depth - 1)
    elif type(value) is cnp.ndarray:
        tracer.before_reading(value)
    elif traits_of(value, 0) & ~NUMBER:
        tracer.barrier(RAN_UNSEEN_CODE, "unpacking")
    return 0


@cython.final
cdef class Loop:
    """Yields whether each stretch of rounds is hot, and leaves their iterator with the tracer."""

    cdef Tracer tracer
    cdef Site site
    cdef object iterator
    cdef tuple names  # of the targets; None in a comprehension, which cannot settle its locals
    cdef int depth
    cdef Effect effect
    cdef bint is_done, must_stay_hot
    cdef Repeater repeater  # or None

    def __dealloc__(self):
        if self.repeater is not None:
            self.repeater.settle()
        # A generator that is left half-way runs its `finally` clauses now.
        if not self.is_done and self.tracer is not None and has_work(self.tracer.trace):
            prepare_next(self)

    def __iter__(self):
        return self

    def __next__(self):
        if self.is_done:
            raise StopIteration
        cdef Tracer tracer = self.tracer
        if self.site.rest and self.names is None and not self.must_stay_hot:
            self.must_stay_hot = holds_pending_values()
        cdef Rounds rounds = Rounds.__new__(Rounds)
        rounds.loop, rounds.is_hot = self, self.must_stay_hot or not self.site.rest
        tracer.handed = rounds
        tracer.gain -= 8 * HELPER_COST
        if rounds.is_hot:
            self.site.seen = tracer.gain
            return True
        tracer.trace.end_trial()
        tracer.trace.flush()
        tracer.stop(WENT_COLD, None)
        if self.site.rest > LONGEST_STRETCH:
            tracer.handed, self.iterator, self.is_done = self.iterator, None, True
        return False


cdef int prepare_next(Loop loop) except -1:
    if loop.effect == UNTESTED:
        loop.effect = effect_of(loop.iterator)
    if loop.effect == ANY_EFFECT:
        loop.tracer.barrier(RAN_UNSEEN_CODE, f"the next item of a {type(loop.iterator).__name__}")
    elif loop.effect == READS_AN_ARRAY and loop.tracer.trace.writes:
        loop.tracer.trace.commit()
    return 0


@cython.final
@cython.freelist(4)
cdef class Rounds:
    cdef Loop loop
    cdef bint is_hot

    def __iter__(self):
        return self

    def __next__(self):
        cdef Loop loop = self.loop
        if self.is_hot and loop.repeater is not None and not loop.repeater.before_round():
            loop.repeater = None
        if not self.is_hot:
            if not loop.site.rest:
                raise StopIteration
            loop.site.rest -= 1
        elif not loop.must_stay_hot and not loop.site.is_hot(loop.tracer):
            loop.tracer.trace.end_trial()
            raise StopIteration
        elif is_busy(loop.tracer):
            prepare_next(loop)
        item = next(loop.iterator, loop)
        if item is loop:
            loop.is_done = True
            raise StopIteration
        if self.is_hot:
            loop.tracer.gain -= HELPER_COST
            before_unpacking(loop.tracer, item, loop.depth)
            if loop.names:
                before_releasing(loop.tracer, loop.names)
        return item


cdef object hot_rounds(Tracer tracer, object iterable, int depth):
    cdef Rounds rounds = Rounds.__new__(Rounds)
    rounds.loop = new_loop(tracer, None, iterable, None, depth, None)
    rounds.is_hot = rounds.loop.must_stay_hot = True
    return rounds


cdef object new_loop(
    Tracer tracer, object key, object iterable, tuple names, int depth, tuple updated
):
    cdef Loop loop = Loop.__new__(Loop)
    cdef type kind = type(iterable)
    if kind is Bundle:
        loop.must_stay_hot, loop.effect = True, NO_EFFECT
    elif kind is not range and kind is not list and kind is not tuple:
        tracer.trace.observe()  # an iterator keeps its place
        iterable = settle(iterable)
        if type(iterable) is not cnp.ndarray and kind.__module__ != "builtins":
            tracer.barrier(RAN_UNSEEN_CODE, f"iterating over a {kind.__name__}")
    loop.iterator = iter(iterable)
    loop.tracer, loop.site, loop.names, loop.depth = tracer, tracer.site(key), names, depth
    if kind is range and updated is not None:
        loop.repeater = new_repeater(tracer, loop.site, loop.iterator, updated)
    return loop
