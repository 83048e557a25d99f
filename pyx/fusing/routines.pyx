"""The rewritten form of each code object, and functions made of it. No function is changed."""

from cpython.object cimport PyObject

from tensorops._core.fusing.hooks cimport HOOKS
from tensorops._core.fusing.tracer cimport call_nested, is_nested_deeply

import weakref

cdef extern from "Python.h":
    ctypedef struct PyFunctionObject:
        PyObject* func_qualname

    PyObject* PyFunction_GET_CODE(object function) noexcept
    PyObject* PyFunction_GET_GLOBALS(object function) noexcept
    PyObject* PyFunction_GET_CLOSURE(object function) noexcept
    PyObject* PyFunction_GET_DEFAULTS(object function) noexcept
    PyObject* PyFunction_GET_KW_DEFAULTS(object function) noexcept
    object PyFunction_NewWithQualName(object code, PyObject* names, PyObject* qualified_name)
    int PyFunction_SetClosure(object function, object closure) except -1
    int PyFunction_SetDefaults(object function, PyObject* defaults) except -1
    int PyFunction_SetKwDefaults(object function, PyObject* defaults) except -1
    object PyCell_New(object value)

cdef dict routines = {}  # by the id of the plain code, for as long as that lives


cdef class Routine:
    """A subclass has `rewrite(function)`, which is tried until it calls `accept` or `refuse`.

    It also has `compile(function)`, which gives a program for the loop machine, or None.
    """

    def __init__(self, bint is_users, bint pauses, bint is_short, bint has_loop, double price):
        self.has_loop, self.price = has_loop, price
        self.is_users, self.pauses, self.is_short = is_users, pauses, is_short

    def accept(self, code, tuple cells not None):
        self.cells = cells
        self.code = code

    def refuse(self, str reason not None):
        self.refusal = reason

    cdef void rest(self) noexcept:
        """The machine did not suit its last call."""
        self.backoff = min(8 * self.backoff + 16, 1 << 30)
        self.wait, self.saving = self.backoff, 0


cdef class Wrapper:
    """What `fuse` returns."""

    def __init__(self, body, bint strict, bint exact, bint may_go_cold=False, bint joins=True):
        self._body, self._strict, self._exact, self.joins = body, strict, exact, joins
        self.site = Site() if may_go_cold else None


cdef Routine routine_of(object function):
    key = <size_t>PyFunction_GET_CODE(function)
    found = routines.get(key)
    if found is None:
        found = HOOKS.routine_of(function)
        weakref.finalize(function.__code__, routines.pop, key, None).atexit = False
        routines[key] = found
    return <Routine>found


cdef object program_of(object function, Routine routine):
    """Or None."""
    if routine.program is None:
        routine.program = routine.compile(function) or False
    return routine.program or None


cdef object call_on_machine(object function, Routine routine, tuple args, dict kwargs):
    """The result; or the routine, if the call has not been made."""
    if routine.wait:
        routine.wait -= 1
        return routine
    if routine.program is False or is_nested_deeply() or program_of(function, routine) is None:
        return routine
    return call_nested(HOOKS.run_call, (function, routine, args, kwargs), None)


def try_on_machine(function, /, *args):
    """Call it there, or else plain. Return whether the machine gained on it."""
    cdef Routine routine = routine_of(function)
    routine.wait, routine.saving, routine.is_general = 0, 0, True
    if call_on_machine(function, routine, args, None) is routine:
        function(*args)
        return False
    return not routine.wait


cdef object rewritten(object function, Routine routine, Tracer tracer):
    """The function to call in its place, or None."""
    if routine.code is None:
        if routine.refusal is None:
            routine.rewrite(function)
        if routine.code is None:
            return None
    cdef PyObject* closure = PyFunction_GET_CLOSURE(function)
    cdef Py_ssize_t place
    made = PyFunction_NewWithQualName(
        routine.code, PyFunction_GET_GLOBALS(function), (<PyFunctionObject*>function).func_qualname
    )
    helpers = tracer if tracer.trace.recording is None else tracer.for_recording()
    if closure == NULL and routine.cells:
        PyFunction_SetClosure(made, (PyCell_New(helpers),))
    else:
        PyFunction_SetClosure(made, tuple([
            PyCell_New(helpers) if place < 0 else (<tuple>closure)[place] for place in routine.cells
        ]))
    if PyFunction_GET_DEFAULTS(function) != NULL:
        PyFunction_SetDefaults(made, PyFunction_GET_DEFAULTS(function))
    if PyFunction_GET_KW_DEFAULTS(function) != NULL:
        PyFunction_SetKwDefaults(made, PyFunction_GET_KW_DEFAULTS(function))
    return made
