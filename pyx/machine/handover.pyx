"""Let Python run one step, in a frame that has the user's function, line and variables."""

cimport cython
from cpython.object cimport PyObject
from cpython.ref cimport Py_XINCREF

from tensorops._core.machine.registers cimport (
    CELL, DONE, JUMPS, UNBOUND, UNLOADED, Global, Value, assign, box, references, release,
    synchronise, unbox,
)

import collections.abc
import types

from tensorops._core.fusing.hooks import hooks

cdef extern from "Python.h":
    object PyEval_EvalCode(object code, PyObject* names, object variables)
    PyObject* PyCell_GET(PyObject* cell) noexcept
    void PyErr_Restore(PyObject* kind, PyObject* error, PyObject* traceback) noexcept
    PyObject* PyException_GetTraceback(object error) noexcept

cdef enum:  # after the operands' places
    RESULTS = 32
    JUMP = 64, ITEM, RAISE

cdef object MISSING = object()
cdef dict PLACES = {f"@{k}": k for k in range(RESULTS)} | {
    f"@={k}": RESULTS + k for k in range(RESULTS)
}
PLACES.update({"@=jump": JUMP, "@item": ITEM, "@=item": ITEM, "@raise": RAISE})
cdef dict HELPERS = {"@iter": iter, "@next": next, "@end": MISSING}


cdef int raise_again(object error) except -1:
    """With its traceback and its context as they are."""
    kind = type(error)
    Py_XINCREF(<PyObject*>kind)
    Py_XINCREF(<PyObject*>error)
    PyErr_Restore(<PyObject*>kind, <PyObject*>error, PyException_GetTraceback(error))
    return -1


cdef object value_of(Value* register):
    """Or MISSING."""
    if register.tag == CELL:
        return MISSING if PyCell_GET(register.o) == NULL else <object>PyCell_GET(register.o)
    return MISSING if register.tag == UNBOUND else box(register)


cdef int put(State* state, object value, Value* register) except -1:
    cdef Value unboxed
    unbox(value, &unboxed)
    assign(state, &unboxed, register)
    return 0


@cython.final
@cython.freelist(4)
cdef class Variables:
    """The frame's locals. If it outlives its step, as in a traceback, it keeps a copy."""

    cdef State* state
    cdef Code code
    cdef Step* step
    cdef object wrap, item, error
    cdef dict kept
    cdef bint jumps

    cdef dict copy(self):
        if self.code is None:
            return self.kept
        values = {name: value_of(self.code.register(name)) for name in self.code.variables}
        return {name: value for name, value in values.items() if value is not MISSING}

    cdef object operand(self, int place):
        cdef Value* register = self.step.operands[place]
        cdef Global* variable = <Global*>register
        if register.tag == UNLOADED:
            name = <object>variable.name
            value = (<dict>variable.names).get(name, MISSING)
            value = (<dict>self.state.builtins).get(name, MISSING) if value is MISSING else value
            if value is MISSING:
                raise NameError(f"name {name!r} is not defined", name=name)
        else:
            value = value_of(register)
            if value is MISSING:
                raise self.unbound(place)
            if self.step.spent >> place & 1:  # so that NumPy may use a temporary's memory again
                release(self.state, register)
        return value if place or self.wrap is None else self.wrap(value)

    cdef object unbound(self, int place):
        name = self.code.program.steps[self.step - self.code.steps].operands[place]
        words = f"variable {name!r} where it is not associated with a value"
        if name in self.code.plain.co_freevars:
            return NameError(f"cannot access free {words} in enclosing scope", name=name)
        return UnboundLocalError(f"cannot access local {words}")

    def __getitem__(self, name):
        cdef int place = -1 if self.code is None else PLACES.get(name, -1)
        if 0 <= place < self.step_count():
            return self.operand(place)
        if place == ITEM or place == RAISE:
            return self.item if place == ITEM else self
        return HELPERS[name] if name in HELPERS else self.copy()[name]

    cdef inline int step_count(self) noexcept:
        return 0 if self.code is None else self.step.count

    def __setitem__(self, name, value):
        """As with a function's frame, other code cannot change the variables."""
        cdef int place = -1 if self.code is None else PLACES.get(name, -1)
        if place == JUMP:
            self.jumps = True
        elif place == ITEM:
            self.item = value
        elif place == 0 or 0 <= place - RESULTS < (self.step.outputs if place > 0 else 0):
            put(self.state, value, self.step.operands[place and self.step.count + place - RESULTS])

    def __delitem__(self, name):
        pass

    def __call__(self):
        if self.error is not None:
            raise_again(self.error)

    def __getattr__(self, name):
        return getattr(self.copy(), name)

    def __iter__(self):
        return iter(self.copy())

    def __len__(self):
        return len(self.copy())

    def __contains__(self, name):
        return name in self.copy()

    def __repr__(self):
        return repr(self.copy())

    cdef int run(self, object fallback) except -1:
        synchronise(self.state)
        try:
            PyEval_EvalCode(fallback, self.code.names, self)
        finally:
            if references(<PyObject*>self) > 1:
                self.kept = self.copy()
            self.code = self.item = self.error = None
        return JUMPS if self.jumps else DONE


collections.abc.MutableMapping.register(Variables)


cdef inline Variables variables_of(State* state, Code code, Step* step):
    cdef Variables variables = Variables.__new__(Variables)
    variables.state, variables.code, variables.step = state, code, step
    return variables


cdef object fallback_for(State* state, Code code, Py_ssize_t key):
    synchronise(state)
    return code.program.fallbacks.get(key) or hooks.fallback(code.program, key)


cdef int hand_over(State* state, Code code, Step* step, object wrap) except -1:
    """`wrap`, unless it is None, is applied to the first operand."""
    cdef Variables variables = variables_of(state, code, step)
    variables.wrap = wrap
    if step.fallback == NULL:
        fallback = fallback_for(state, code, step - code.steps)  # which the program keeps
        step.fallback = <PyObject*>fallback
    return variables.run(<object>step.fallback)


cdef int pass_through(State* state, Code code, Step* step, object error) except -1:
    """Enter the step's frame, where signals and other threads have a turn; and raise any error."""
    cdef Variables variables = variables_of(state, code, step)
    variables.error = error
    return variables.run(fallback_for(state, code, ~(step - code.steps)))


cdef int run_fragment(State* state, Code code, Step* step) except -1:
    fragment = <object>step.detail
    helpers, arguments = fragment.helpers(), []
    cells, helpers.given = {}, {}
    cdef Value* register
    cdef int k
    for k, name in enumerate(fragment.names):
        register = step.operands[k]
        if register.tag == CELL:
            cells[name] = <object>register.o
        elif name in fragment.assigned:
            helpers.given[name] = helpers.unbound if register.tag == UNBOUND else box(register)
            arguments.append(None)
            release(state, register)
        else:
            arguments.append(helpers.unbound if register.tag == UNBOUND else box(register))
    closure = tuple(
        [
            cells[name] if name in cells else types.CellType(helpers)
            for name in fragment.code.co_freevars
        ]
    )
    synchronise(state)
    try:
        result = types.FunctionType(fragment.code, <object>code.names, None, None, closure)(
            *arguments
        )
    finally:
        left, helpers.left, helpers.given = helpers.left or helpers.given, None, None
        for k, name in enumerate(fragment.names):
            if name in fragment.assigned and name not in cells and (
                left.get(name, helpers.unbound) is not helpers.unbound
            ):
                put(state, left[name], step.operands[k])
    put(state, result, step.result)
    return DONE
