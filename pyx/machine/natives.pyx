"""The table of functions and methods that the machine runs without a frame, and calls of them.

A native has its original's result, or declines. It knows only the parameters that it lists.
"""

cimport cython
cimport numpy as cnp
from cpython.object cimport PyObject

from tensorops._core.machine.arrays cimport array_in, is_small, size_of
from tensorops._core.machine.registers cimport (
    ARRAY, DECLINED, ITEMS, METHOD, METHOD_FUNCTION, METHOD_SELF, METHOD_TYPE, OBJECT, Array,
    before_using, box, give, is_number, type_of,
)
from tensorops._core.machine.typed_steps cimport UFUNC, for_builtin

import sys

import numpy as np

cnp.import_array()

cdef extern from *:
    """
    #define IS_BUILTIN(o) (PyCFunction_CheckExact(o) || PyCMethod_CheckExact(o))
    static void *identity_of(PyObject *callee) {
        if (IS_BUILTIN(callee))
            return ((PyCFunctionObject *) callee)->m_ml;
        return Py_IS_TYPE(callee, &PyMethodDescr_Type) ? ((PyMethodDescrObject *) callee)->d_method
                                                       : (void *) callee;
    }
    static PyObject *receiver_of(PyObject *callee) {
        PyObject *owner = IS_BUILTIN(callee) ? PyCFunction_GET_SELF(callee) : NULL;
        return owner != NULL && PyModule_CheckExact(owner) ? NULL : owner;
    }
    """
    void* identity_of(PyObject* callee) noexcept  # the same for a builtin method, bound or not
    PyObject* receiver_of(PyObject* callee) noexcept
    object PyObject_Vectorcall(object callee, PyObject** arguments, size_t count, PyObject* names)

cdef enum:
    MOST_ITEMS = 32  # of a list that is looked through

cdef dict table = {}  # by identity. Nothing leaves it, so no address changes its meaning.
cdef set PLAIN = {type(None), type, str, bool, int, float, np.float64, np.int64}


@cython.final
cdef class Native:
    pass


cdef Native make(
    object original, Function function, str parameters, int variant=0, object target=None
):
    """In ``"_ axis= * keepdims="``, ``_`` is a parameter with no name and ``=`` marks a default."""
    cdef Native native = Native()
    words = parameters.replace("*", "").split()
    native.original, native.function, native.variant = original, function, variant
    native.target = original if target is None else target
    native.names = tuple(
        [None if word[0] == "_" else sys.intern(word.rstrip("=")) for word in words]
    )
    native.least = len([word for word in words if not word.endswith("=")])
    native.most = len(parameters.partition("*")[0].split())
    return native


cdef int register(Native native) except -1:
    table.setdefault(<size_t>identity_of(<PyObject*>native.original), native)
    return 0


cdef Native define(
    object original, Function function, str parameters, int variant=0, object target=None
):
    cdef Native native = make(original, function, parameters, variant, target)
    register(native)
    return native


cdef Native native_for(object callee):
    return table.get(<size_t>identity_of(<PyObject*>callee))


cdef inline bint bind(Native native, Step* step, Value* receiver, Arguments* given) except -1:
    cdef tuple keywords = <tuple>step.detail
    cdef int positional = step.count - 1 - len(keywords), k, place
    given.count = positional + (receiver != NULL)
    if given.count > native.most:
        return False
    for k in range(MOST_ARGUMENTS):
        given.at[k] = NULL
    given.at[0] = receiver
    for k in range(positional):
        given.at[k + (receiver != NULL)] = step.operands[k + 1]
    for k in range(len(keywords)):
        if keywords[k] not in native.names:
            return False
        place = native.names.index(keywords[k])
        if given.at[place] != NULL:
            return False
        given.at[place], given.count = (
            step.operands[positional + 1 + k],
            max(given.count, place + 1),
        )
    for k in range(native.least):
        if given.at[k] == NULL:
            return False
    return True


cdef Native bound_native(Step* step, Value* receiver, Arguments* given):
    """The native that the step calls, if its arguments fit; or None."""
    cdef Value* callee = step.near[0]
    if callee.tag != OBJECT and callee.tag != METHOD:
        return None
    cdef PyObject* function = callee.method if callee.tag == METHOD else callee.o
    receiver.o = callee.o if callee.tag == METHOD else receiver_of(function)
    if type_of(function) == METHOD_TYPE:
        receiver.o, function = METHOD_SELF(function), METHOD_FUNCTION(function)
    if step.identity != identity_of(function):
        found = native_for(<object>function)
        step.identity, step.native = identity_of(function), <PyObject*>found
    if step.native == <PyObject*>None:
        return None
    cdef Native native = <Native>step.native
    if receiver.o != NULL:
        receiver.tag = ARRAY if type(<object>receiver.o) is cnp.ndarray else OBJECT
    elif native.builtin and function == <PyObject*>native.original and not <tuple>step.detail:
        step.key, step.cache = function, <void*>native.of_a_real
        if native.builtin == UFUNC:
            step.cache, step.op = native.ufunc.table, native.ufunc.row_of_a_real()
        step.run = for_builtin(step, native.builtin)
    return native if bind(native, step, NULL if receiver.o == NULL else receiver, given) else None


cdef int call_native(State* state, Step* step, Value* out) except -1:
    cdef Value receiver
    cdef Arguments given
    cdef Native native = bound_native(step, &receiver, &given)
    return DECLINED if native is None else native.function(state, native, &given, out)


cdef bint is_plain(State* state, object value, int depth) except -1:
    """Whether a C function can read it with no Python code, no warning and little time."""
    cdef Value held
    if type(value) is cnp.ndarray:
        held.tag, held.o = ARRAY, <PyObject*>value
        # Some functions warn of a 0-d array.
        return array_in(&held) != NULL and (<Array*>value).nd > 0 and (
            is_small(state, size_of(<Array*>value))
        )
    if type(value) is not list and type(value) is not tuple:
        return type(value) in PLAIN
    if not depth or len(value) > MOST_ITEMS:
        return False
    for item in value:
        if not is_plain(state, item, depth - 1):
            return False
    return True


cdef int pure(State* state, Native native, Arguments* given, Value* out) except -1:
    """Call the target, a C function that gives no warning and changes nothing if it fails.

    `variant` has a bit for each argument that it only keeps or is a method of.
    """
    cdef int k
    cdef list arguments = []
    for k in range(given.count):
        if given.at[k] == NULL:
            return DECLINED
        arguments.append(box(given.at[k]))
        if not (
            native.variant >> k & 1 or is_number(given.at[k]) or is_plain(state, arguments[k], 2)
        ):
            return DECLINED
    if arguments and isinstance(arguments[0], dict):
        before_using(state, <PyObject*>arguments[0])
    try:
        result = PyObject_Vectorcall(native.target, ITEMS(<PyObject*>arguments), given.count, NULL)
    except Exception:
        return DECLINED
    state.saving -= 40
    return give(result, out)
