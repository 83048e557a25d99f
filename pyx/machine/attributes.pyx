"""Attributes of modules, arrays, numbers and the user's objects, that no code stands behind."""

cimport numpy as cnp
from cpython.object cimport PyObject
from cpython.ref cimport Py_XINCREF

from tensorops._core.base.lookup cimport HAS_USUAL_GETTER, HAS_USUAL_SETTER, IS_DESCRIPTOR, LOOK_UP
from tensorops._core.machine.arrays cimport Part, array_in, give_view, size_of
from tensorops._core.machine.natives cimport native_for
from tensorops._core.machine.registers cimport (
    ARRAY, COMPLEX, DECLINED, DONE, FLOAT, FLOAT64, INT, METHOD, OBJECT, UNLOADED, Array, Global,
    box, copy, give, give_float, give_int, global_named, is_complex, load_global, release, type_of,
    unbox,
)
from tensorops._core.machine.typed_steps cimport for_module_attribute

import collections
import types

cnp.import_array()

cdef extern from *:
    """
    #define HAS_NO_DICT(o) (!Py_TYPE(o)->tp_dictoffset && !PyType_HasFeature(Py_TYPE(o), 1 << 4))
    #define IS_FROZEN(o) PyType_HasFeature(Py_TYPE(o), Py_TPFLAGS_IMMUTABLETYPE)
    #define VERSION_OF(o) (Py_TYPE(o)->tp_version_tag) /* 0 once its class has been changed */
    """
    bint HAS_NO_DICT(object value) noexcept
    bint IS_FROZEN(object value) noexcept
    unsigned int VERSION_OF(object value) noexcept
    object PyObject_GenericGetAttr(object owner, PyObject* name)
    PyObject* PyModule_GetDict(PyObject* module) noexcept

cdef enum:  # as in KNOWN
    OTHER, SHAPE, SIZE, RANK, DTYPE, TRANSPOSE, REAL, IMAG
    COST = 15  # nanoseconds beyond Python's own way, which has a cache

cdef list KNOWN = ["", "shape", "size", "ndim", "dtype", "T", "real", "imag"]
cdef set kept = set()  # the builtin types whose addresses steps have
cdef type MODULE = types.ModuleType, MEMBER = types.MemberDescriptorType
cdef set PLAIN = {
    types.FunctionType, MEMBER, types.MethodDescriptorType, staticmethod,
    type(collections.namedtuple("Pair", "first second").first),
}


cdef int number_of_attribute(str name) except -1:
    """For a step's `op`."""
    return KNOWN.index(name) if name in KNOWN else OTHER


cdef int of_array(State* state, Value* owner, int name, Value* out) except -1:
    cdef Array* array = <Array*>owner.o
    cdef Part part
    cdef int axis
    if name == SHAPE:
        return give(tuple([array.dimensions[axis] for axis in range(array.nd)]), out)
    if name == SIZE or name == RANK:
        return give_int(size_of(array) if name == SIZE else array.nd, INT, out)
    if name == DTYPE:
        return give(<object>array.descr, out)
    if name != TRANSPOSE or array_in(owner) == NULL or not array.nd:
        return DECLINED
    part.data, part.rank = array.data, array.nd
    for axis in range(array.nd):
        part.shape[array.nd - 1 - axis] = array.dimensions[axis]
        part.strides[array.nd - 1 - axis] = array.strides[axis]
    return give_view(state, array, &part, out)


cdef int of_module(State* state, Step* step, Value* out) except -1:
    cdef PyObject* names = PyModule_GetDict(step.near[0].o)
    if step.key != names:
        if LOOK_UP(MODULE, step.detail) != NULL:
            return DECLINED
        step.cache = global_named(state, names, <object>step.detail)
        step.key = names
    cdef Global* variable = <Global*>step.cache
    if variable.value.tag == UNLOADED and not load_global(state, variable) or variable.is_builtin:
        return DECLINED
    step.run = for_module_attribute(step)
    copy(&variable.value, out)
    return DONE


cdef inline bint is_plain(PyObject* member) except -1:
    return member == NULL or not IS_DESCRIPTOR(member) or type(<object>member) in PLAIN


cdef int get_attribute(State* state, Step* step, Value* out) except -1:
    cdef Value* value = step.near[0]
    if value.tag == ARRAY:
        return of_array(state, value, step.op, out)
    if is_complex(value) and step.op >= REAL:
        return give_float(
            value.f if step.op == REAL else value.imag,
            FLOAT if value.tag == COMPLEX else FLOAT64,
            out,
        )
    if value.tag != OBJECT:
        return DECLINED
    owner = <object>value.o
    if type(owner) is MODULE:
        return of_module(state, step, out)
    state.saving -= COST
    if not step.version or step.version != VERSION_OF(owner):
        if not is_plain(LOOK_UP(type(owner), step.detail)):
            return DECLINED
        if not HAS_USUAL_GETTER(owner):
            is_found = type(owner) is type and LOOK_UP(owner, step.detail) != NULL
            return is_found and is_plain(LOOK_UP(owner, step.detail)) and (
                give(getattr(owner, <object>step.detail), out)
            )
        step.version = VERSION_OF(owner)
    try:
        return give(PyObject_GenericGetAttr(owner, step.detail), out)
    except AttributeError:
        return DECLINED


cdef int get_method(State* state, Step* step, Value* out) except -1:
    """A native method of a builtin type is left unbound."""
    cdef Value* value = step.near[0]
    if value.tag != ARRAY and value.tag != OBJECT:
        return DECLINED
    owner = <object>value.o
    if step.identity != NULL and step.native == <PyObject*>type_of(value.o):
        Py_XINCREF(value.o)
        out.tag, out.o, out.method = METHOD, value.o, <PyObject*>step.identity
        return DONE
    if not HAS_NO_DICT(owner) or not IS_FROZEN(owner) or not HAS_USUAL_GETTER(owner):
        return get_attribute(state, step, out)
    cdef PyObject* member = LOOK_UP(type(owner), step.detail)
    if member == NULL or not IS_DESCRIPTOR(member) or not callable(<object>member):
        return get_attribute(state, step, out)
    if native_for(<object>member) is None:
        return is_plain(member) and give(getattr(owner, <object>step.detail), out)
    step.identity, step.native = member, <PyObject*>type_of(value.o)
    kept.add(type(owner))
    return get_method(state, step, out)


cdef int set_attribute(State* state, Step* step, Value* out) except -1:
    cdef Value old
    if step.near[0].tag != OBJECT:
        return DECLINED
    owner, name = <object>step.near[0].o, <object>step.detail
    cdef PyObject* member
    if not step.version or step.version != VERSION_OF(owner):
        member = LOOK_UP(type(owner), step.detail)
        if (
            not HAS_USUAL_SETTER(owner)
            or not HAS_USUAL_GETTER(owner)
            or isinstance(owner, MODULE)
            or (member != NULL and IS_DESCRIPTOR(member) and type(<object>member) is not MEMBER)
        ):
            return DECLINED
        step.version = VERSION_OF(owner)
    state.saving -= 2 * COST
    unbox(getattr(owner, name, None), &old)
    try:
        setattr(owner, name, box(step.near[1]))
    except (AttributeError, TypeError):
        return DECLINED
    finally:
        release(state, &old)
    return DONE
