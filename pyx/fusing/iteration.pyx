"""The loops and comprehensions of rewritten code, which run in stretches of rounds.

A hot stretch runs the rewritten body. A cold one runs on the loop machine, or else the plain body.
"""

cimport cython
cimport numpy as cnp
from cpython.ref cimport Py_REFCNT

from tensorops._core.fusing.frames cimport before_releasing, holds_pending_values
from tensorops._core.fusing.hooks cimport HOOKS
from tensorops._core.lazy.trace cimport has_work
from tensorops._core.fusing.tracer cimport HELPER_COST, Site, Source, is_busy
from tensorops._core.fusing.values cimport NUMBER, UNKNOWN, Bundle, carry, settle, traits_of
from tensorops._core.lazy.watcher cimport ON_THE_MACHINE, RAN_UNSEEN_CODE, STORED, WENT_COLD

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


cdef object for_unpacking(Tracer tracer, object value, int depth):
    """What to give a pattern of that depth. A negative one has a target that other code may see."""
    if not depth:
        return value
    if type(value) is Bundle and depth > 0 and type((<Bundle>value).items) is not dict:
        if depth == 1:
            return value
        return carry([for_unpacking(tracer, item, depth - 1) for item in value])
    value = settle(value)
    if not is_busy(tracer):
        pass
    elif depth < 0:
        tracer.barrier(STORED, None)
    elif type(value) is tuple or type(value) is list:
        for item in value if depth > 1 else ():
            for_unpacking(tracer, item, depth - 1)
    elif type(value) is cnp.ndarray:
        tracer.before_reading(value)
    elif traits_of(value, 0) & ~NUMBER:
        tracer.barrier(RAN_UNSEEN_CODE, "unpacking")
    return value


@cython.final
cdef class Loop:
    """Yields whether each stretch of rounds is hot, and leaves their iterator with the tracer."""

    cdef Tracer tracer
    cdef Site site
    cdef object key
    cdef Source source  # None for a ``while`` loop
    cdef bint is_private  # nothing else has its iterator
    cdef bint was_hot
    cdef tuple names  # of the targets; None in a comprehension, which cannot settle its locals
    cdef int depth
    cdef bint is_done, must_stay_hot

    def __dealloc__(self):
        # A generator that is left half-way runs its `finally` clauses as it goes. The pending work
        # comes first, and might fail, so both wait for the helper that follows the loop.
        if not self.is_done and self.source is not None and has_work(self.tracer.trace):
            self.source.other, self.tracer.left = self.tracer.left, self.source

    def __iter__(self):
        return self

    def __next__(self):
        cdef Tracer tracer = self.tracer
        if self.source is None and self.was_hot:
            self.is_done, tracer.has_cooled = not tracer.has_cooled, False
        if self.is_done:
            raise StopIteration
        if self.site.rest and self.names is None and not self.must_stay_hot:
            self.must_stay_hot = holds_pending_values()
        cdef Rounds rounds = Rounds.__new__(Rounds)
        rounds.loop, rounds.is_hot = self, self.must_stay_hot or not self.site.rest
        tracer.handed, self.was_hot = rounds, rounds.is_hot
        tracer.gain -= 8 * HELPER_COST
        if rounds.is_hot:
            self.site.resume(tracer)
            return True
        tracer.trace.flush()
        return False


cdef object on_machine(Loop loop, object shared):
    """As `run_loop`. A program is made again if it counts on a variable that has no value."""
    cdef Site site = loop.site
    iterator = None if loop.source is None else loop.source.iterator
    outcome = ""
    while type(outcome) is str:
        if site.program is None or outcome:
            site.program = HOOKS.loop_program(loop.key, outcome)
        if type(site.program) is str:
            site.give_up_machine()
            return None
        loop.tracer.stop(ON_THE_MACHINE, None)
        outcome = HOOKS.run_loop(site.program, site, iterator, loop.is_private, shared)
    return outcome


cdef int run_cold(Tracer tracer, object shared) except -1:
    cdef Rounds rounds = tracer.handed
    cdef Loop loop = rounds.loop
    cdef Site site = loop.site
    cdef double saving = min(site.saving, 0)
    cdef bint was_plain = site.is_plain
    tracer.handed, site.saving = None, saving
    outcome = None if was_plain else on_machine(loop, shared)
    if outcome is None and site.has_middling_work:
        site.give_up_machine()
    if site.is_plain and not was_plain:  # its inner loops may yet gain
        site.rest, tracer.handed = 0, ()
    elif outcome is None:
        tracer.stop(WENT_COLD, site.program if type(site.program) is str else None)
        tracer.handed = rounds
        if loop.source is None:
            site.rest, loop.is_done = site.rest - 1, True
        elif site.rest > LONGEST_STRETCH:
            tracer.handed, loop.source, loop.is_done = loop.source.iterator, None, True
    if outcome is None:
        return GOES_ON
    ending, value, hindrance, deferred = outcome
    tracer.middling_ops += deferred
    tracer.saving += site.saving - saving
    if tracer.trace.watcher is not None:
        if hindrance is not None:
            tracer.trace.watcher.hindered(*hindrance)
        tracer.trace.watcher.resume()
    loop.is_done = ending != "paused"
    if ending == "returned" or loop.names is None:  # a comprehension returns its items so far
        tracer.handed = value
        return RETURNED
    tracer.handed = None if ending == "broken" else ()
    return LEFT if ending == "broken" else GOES_ON


cdef int prepare_next(Tracer tracer, Source source) except -1:
    if source.effect == UNTESTED:
        source.effect = effect_of(source.iterator)
    if source.effect == ANY_EFFECT:
        tracer.barrier(RAN_UNSEEN_CODE, f"the next item of a {type(source.iterator).__name__}")
    elif source.effect == READS_AN_ARRAY and tracer.trace.writes:
        tracer.trace.commit()
    return 0


cdef int release_sources(Tracer tracer) except -1:
    """Let go of the iterators of the loops that have ended early, innermost first."""
    cdef list sources = []
    cdef Source source
    while tracer.left is not None:
        source = tracer.left
        tracer.left, source.other = source.other, None
        sources.append(source)
    for source in sources:
        if (source.effect or effect_of(source.iterator)) == ANY_EFFECT:
            tracer.trace.complete()
            prepare_next(tracer, source)
    for source in reversed(sources):
        source.iterator = None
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
        if not self.is_hot:
            if not loop.site.rest:
                raise StopIteration
            loop.site.rest -= 1
        elif not loop.must_stay_hot and not loop.site.is_hot(loop.tracer):
            raise StopIteration
        elif is_busy(loop.tracer):
            prepare_next(loop.tracer, loop.source)
            loop.tracer.trace.end_statement()
        item = next(loop.source.iterator, loop)
        if item is loop:
            loop.is_done = True
            raise StopIteration
        if self.is_hot:
            loop.tracer.gain -= HELPER_COST
            item = for_unpacking(loop.tracer, item, loop.depth)
            if loop.names:
                before_releasing(loop.tracer, loop.names)
        return item


cdef object hot_rounds(Tracer tracer, object iterable, int depth):
    cdef Rounds rounds = Rounds.__new__(Rounds)
    rounds.loop = new_loop(tracer, None, iterable, None, depth)
    rounds.is_hot = rounds.loop.must_stay_hot = True
    return rounds


cdef object new_while(Tracer tracer, object key):
    cdef Loop loop = Loop.__new__(Loop)
    loop.tracer, loop.key, loop.site, loop.names = tracer, key, tracer.site(key), ()
    loop.site.is_loop = True
    return loop


cdef object new_loop(
    Tracer tracer, object key, object iterable, tuple names, int depth
):
    cdef Loop loop = Loop.__new__(Loop)
    cdef Source source = Source.__new__(Source)
    cdef type kind = type(iterable)
    if kind is Bundle:
        loop.must_stay_hot, source.effect = True, NO_EFFECT
    elif kind is not range and kind is not list and kind is not tuple:
        tracer.trace.observe()  # an iterator keeps its place
        iterable = settle(iterable)
        if type(iterable) is not cnp.ndarray and kind.__module__ != "builtins":
            tracer.barrier(RAN_UNSEEN_CODE, f"iterating over a {kind.__name__}")
    loop.tracer, loop.site, loop.names, loop.depth = tracer, tracer.site(key), names, depth
    source.iterator, loop.source, loop.key = iter(iterable), source, key
    # The machine takes a zip or an enumerate apart only if the loop's own header has made it.
    loop.is_private = kind in (range, list, tuple, zip, enumerate) or kind is cnp.ndarray
    loop.site.is_loop = True
    return loop
