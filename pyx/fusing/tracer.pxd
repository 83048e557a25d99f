cimport numpy as cnp

from tensorops._core.base.sizes cimport DEFERRED_SIZE, MIDDLE_SIZE
from tensorops._core.lazy.trace cimport Trace, has_work
from tensorops._core.lazy.watcher cimport Cause, Watcher

cdef enum:  # nanoseconds: what a helper adds to the plain code, and the least that a large op saves
    HELPER_COST = 30
    QUICK_GAIN = 300
    MOST_CREDIT = 1_000_000  # that a site may have


cdef class Site:
    cdef double balance, seen
    cdef Py_ssize_t visits, rest
    # A loop with work of middle size goes cold too, and is on probation: the machine has so many
    # turns in which to put off most of a round's ops, or the loop is pinned.
    cdef bint is_loop, has_middling_work
    cdef Py_ssize_t seen_middling, seen_large, middling, probation, owed
    cdef double elements  # that a library's function has been handed
    # Its plain form has NumPy's bits, so it stays hot once `own_results` show that it had others.
    cdef Py_ssize_t own_results
    cdef bint is_pinned
    # While it is cold it runs on the loop machine, unless that cannot or does not gain.
    cdef bint is_plain
    cdef object program  # or why there is none
    cdef double saving, seen_saving
    cdef Py_ssize_t skips, backoff  # the rounds with large arrays to sit out, now and the next time

    cdef void resume(self, Tracer tracer) noexcept
    cdef bint is_hot(self, Tracer tracer) noexcept
    cdef bint wakes(self) noexcept
    cdef void give_up_machine(self) noexcept


cdef class Substitute:
    cdef object function, attempt


cdef class Source:
    cdef object iterator
    cdef int effect  # see iteration.pyx
    cdef Source other  # that a loop has left, too

cdef class Tracer:
    cdef Trace trace
    cdef readonly Py_ssize_t large  # the elements from which an array is worth a rule or a callee
    cdef double gain  # a rough count of the nanoseconds that rewriting has saved so far
    cdef double saving  # and of those that the loop machine has
    cdef Py_ssize_t middling_ops, large_ops  # so far, by their sizes
    cdef bint may_cool, has_cooled
    cdef bint runs_once  # as a program does, so no later call wins back the time of rewriting
    cdef Py_ssize_t first_calls  # of the user's functions that have no loop
    cdef dict sites
    # Arrays that nothing else has: two on their way from an operator, and two used ones.
    cdef object newest, older, scrap, older_scrap
    cdef object handed  # from one helper to the next
    cdef Source left  # by a loop that ended early, while work was pending

    cdef int watch(self, Watcher watcher) except -1
    cdef void count_deferred_op(self, Py_ssize_t elements) noexcept
    cdef Tracer sibling(self)
    cdef Site site(self, object key)
    cdef int stop(self, Cause cause, object culprit, tuple values=*) except -1
    cdef object refusal(self, object error, Py_ssize_t failures)
    cdef bint must_leave_to_numpy(self) except -1
    cdef int barrier(self, Cause cause, object culprit) except -1
    cdef int before_reading(self, cnp.ndarray array) except -1
    cpdef object lift(self, object value, bint as_tensor=*)
    cpdef object adopt(self, object result, bint as_tensor=*)
    cdef object inside(self, object function, tuple args, dict kwargs, int traits, bint as_numpy)
    cdef object reading(self, object function, tuple args, dict kwargs, int traits, Cause cause=*)
    cdef object outside(self, object function, tuple args, dict kwargs, int traits, Cause cause=*)


cdef tuple REFUSALS

cdef object EXACTNESS

cdef Tracer new_tracer(type kind)
cpdef bint is_exact() except -1
cdef bint are_loops_forced() noexcept
cdef bint is_nested_deeply() noexcept
cdef object call_nested(object function, tuple args, dict kwargs)


cdef inline bint is_busy(Tracer tracer) noexcept:
    """Whether a barrier would have anything to do."""
    return has_work(tracer.trace) or tracer.trace.recording is not None or (
        tracer.trace.watcher is not None
    )


cdef inline void count_op(Tracer tracer, Py_ssize_t elements) noexcept:
    """Any op saves more than this by being put off."""
    tracer.gain += QUICK_GAIN + 0.2 * elements
    tracer.large_ops += elements >= MIDDLE_SIZE
    tracer.middling_ops += DEFERRED_SIZE <= elements < MIDDLE_SIZE


cdef inline int count_quick_op(Tracer tracer, object array) except -1:
    """It is None if the quick path has declined. On small arrays the loop machine does better."""
    if tracer.trace.watcher is not None and array is not None:
        tracer.trace.watcher.computed()
    if cnp.PyArray_Check(array) and cnp.PyArray_SIZE(array) >= DEFERRED_SIZE:
        count_op(tracer, cnp.PyArray_SIZE(array))
    else:
        tracer.gain -= 3 * HELPER_COST
    return 0
