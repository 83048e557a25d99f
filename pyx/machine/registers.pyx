"""The values in registers, and how they pass to and from Python.

Numbers are unboxed, and globals are kept in registers too. No other Python code may run until
`synchronise` has put those back. Arrays are real ndarrays, and the dead ones are used again.
"""

cimport cython
cimport numpy as cnp
from cpython.complex cimport PyComplex_FromDoubles, PyComplex_ImagAsDouble, PyComplex_RealAsDouble
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.ref cimport Py_INCREF
from libc.float cimport FLT_MAX
from libc.math cimport fabs, isfinite
from libc.stdint cimport int16_t, int32_t, int8_t, uint16_t, uint8_t
from libc.string cimport memcpy

import numpy as np

cnp.import_array()


cdef enum:
    MOST_POOLED = 256
    MOST_ITEMS_CHECKED = 8

cdef union Element:
    double parts[2]
    float single
    int64_t i8
    int32_t i4
    int16_t i2
    int8_t i1
    uint32_t u4
    uint16_t u2
    uint8_t u1

cdef PyTypeObject* CLASSES[NUMBER_TAGS]
cdef int SIZES[NUMBER_TAGS]
cdef list dtypes = [cnp.PyArray_DescrFromType(number) for number in range(NUMBER_TYPES)]
cdef object NP_FALSE = np.False_, NP_TRUE = np.True_, MISSING = object()


cdef int describe_numbers() except -1:
    for number in range(NUMBER_TYPES):
        DTYPES[number] = <PyObject*>dtypes[number]
    for tag, kind in {
        NP_BOOL: np.bool_, INT64: np.int64, FLOAT64: np.float64, COMPLEX128: np.complex128,
        FLOAT32: np.float32, INT8: np.int8, UINT8: np.uint8, INT16: np.int16, UINT16: np.uint16,
        INT32: np.int32, UINT32: np.uint32, UINT64: np.uint64,
    }.items():
        dtype = np.dtype(kind)
        TAG_OF_TYPE[dtype.num], TYPE_OF_TAG[tag] = tag, dtype.num
        CLASSES[tag], SIZES[tag] = <PyTypeObject*>kind, dtype.itemsize
        if dtype.kind in "iu":
            LOWEST[tag], HIGHEST[tag] = np.iinfo(kind).min, min(np.iinfo(kind).max, (1 << 63) - 1)
    kind = type(1j)
    CLASSES[COMPLEX] = <PyTypeObject*>kind
    LOWEST[INT], HIGHEST[INT] = LOWEST[INT64], HIGHEST[INT64]
    for tag in BOOL, INT, FLOAT, COMPLEX:
        TYPE_OF_TAG[tag] = TYPE_OF_TAG[tag + 1]
    return 0


describe_numbers()


cdef Step* leave(Step* step, State* state) noexcept:
    """The typed form of a step that has none."""
    return step


cdef bint read_element(char* data, int dtype, Value* out) noexcept:
    """Whether a register can hold it unboxed."""
    cdef int tag = TAG_OF_TYPE[dtype] if dtype < NUMBER_TYPES else 0
    cdef Element element
    if tag == FLOAT64 or tag == INT64 or tag == UINT64:
        memcpy(&out.i, data, 8)
        if tag == UINT64 and out.i < 0:
            return False
    elif tag == COMPLEX128:
        memcpy(&element, data, 16)
        out.f, out.imag = element.parts[0], element.parts[1]
    elif tag == FLOAT32:
        memcpy(&element, data, 4)
        if element.single != element.single:  # widening would change a signalling one
            return False
        out.f = element.single
    elif tag == INT32 or tag == UINT32:
        memcpy(&element, data, 4)
        out.i = <int64_t>element.i4 if tag == INT32 else <int64_t>element.u4
    elif tag == INT16 or tag == UINT16:
        memcpy(&element, data, 2)
        out.i = <int64_t>element.i2 if tag == INT16 else <int64_t>element.u2
    elif tag == INT8 or tag == UINT8:
        out.i = <int64_t>(<int8_t*>data)[0] if tag == INT8 else <int64_t>(<uint8_t*>data)[0]
    elif tag == NP_BOOL:
        out.i = data[0] != 0
    else:
        return False
    out.tag = tag
    return True


cdef bint write_element(State* state, Value* number, char* data, int dtype) noexcept:
    """Unless the cast could fail or warn. Without a state, the number has that dtype already."""
    cdef int tag = TAG_OF_TYPE[dtype] if dtype < NUMBER_TYPES else 0
    cdef double real = real_of(number)
    cdef int64_t whole = number.i
    cdef Element element
    if tag == COMPLEX128:
        element.parts[0], element.parts[1] = real, number.imag if is_complex(number) else 0
        memcpy(data, &element, 16)
    elif not tag or is_complex(number):
        return False
    elif tag == FLOAT64:
        memcpy(data, &real, 8)
    elif tag == FLOAT32:
        if number.tag != FLOAT32 and (
            fabs(real) >= 9e15 if is_whole(number)
            else isfinite(real) and fabs(real) > FLT_MAX or real != real or state.tiny > 0
        ):
            return False
        element.single = <float>real
        memcpy(data, &element, 4)
    elif tag == NP_BOOL:
        data[0] = real != 0
    else:
        if not is_whole(number):
            if not (LOWEST[tag] <= real and fabs(real) < 4e18):
                return False
            whole = <int64_t>real
        if not LOWEST[tag] <= whole <= HIGHEST[tag]:
            return False
        if SIZES[tag] == 8:
            memcpy(data, &whole, 8)
        elif SIZES[tag] == 4:
            element.u4 = <uint32_t>whole
            memcpy(data, &element, 4)
        elif SIZES[tag] == 2:
            element.u2 = <uint16_t>whole
            memcpy(data, &element, 2)
        else:
            data[0] = <char>whole
    return True


cdef int unbox(object value, Value* out) except -1:
    """What `out` held is not released."""
    cdef PyTypeObject* kind = type_of(<PyObject*>value)
    cdef int overflows = 0, tag
    if kind == <PyTypeObject*>float or kind == FLOAT64_TYPE:
        out.tag = FLOAT64 if kind == FLOAT64_TYPE else FLOAT
        out.f = (<double*>ELEMENT_OF(<PyObject*>value))[0]
        if out.f == out.f:
            return 0
    elif kind == <PyTypeObject*>int:
        out.tag, out.i = INT, PyLong_AsLongLongAndOverflow(value, &overflows)
        if not overflows:
            return 0
    elif kind == <PyTypeObject*>cnp.ndarray:
        Py_INCREF(value)
        out.tag, out.o = ARRAY, <PyObject*>value
        return 0
    elif value is True or value is False:
        out.tag, out.i = BOOL, value is True
        return 0
    elif kind == CLASSES[COMPLEX]:
        out.tag, out.f, out.imag = (
            COMPLEX,
            PyComplex_RealAsDouble(value),
            PyComplex_ImagAsDouble(value),
        )
        return 0
    elif kind != <PyTypeObject*>list and kind != <PyTypeObject*>tuple and value is not None:
        for tag in range(NP_BOOL, NUMBER_TAGS):
            if kind == CLASSES[tag]:
                if read_element(ELEMENT_OF(<PyObject*>value), TYPE_OF_TAG[tag], out):
                    return 0
    Py_INCREF(value)
    out.tag, out.o = OBJECT, <PyObject*>value
    return 0


cdef object box(Value* value):
    """The register must be bound, and hold neither a cursor nor a counter."""
    cdef Element element
    cdef Py_ssize_t tag = value.tag
    if tag == METHOD:
        return (<object>value.method).__get__(<object>value.o)
    if tag >= OBJECT:
        return <object>value.o
    if tag == INT:
        return value.i
    if is_float(value):
        boxed = <object>value.f if tag == FLOAT else new_float64(value.f)
        if value.f != value.f:
            Py_INCREF(boxed)
            value.tag, value.o = OBJECT, <PyObject*>boxed
        return boxed
    if tag == BOOL:
        return value.i != 0
    if tag == NP_BOOL:
        return NP_TRUE if value.i else NP_FALSE
    if tag == COMPLEX:
        return PyComplex_FromDoubles(value.f, value.imag)
    write_element(NULL, value, <char*>&element, TYPE_OF_TAG[tag])
    return NEW_SCALAR(&element, DTYPES[TYPE_OF_TAG[tag]])


cdef inline bint is_plain_array(PyObject* value) noexcept:
    cdef Array* array = <Array*>value
    return type_of(value) == <PyTypeObject*>cnp.ndarray and TYPE_OF(array) < NUMBER_TYPES and (
        <PyObject*>array.descr == DTYPES[TYPE_OF(array)] and not IS_WATCHED(array)
    )


cdef bint ends_quietly(PyObject* value, int depth) noexcept:
    """Whether losing a reference to it surely runs no Python code."""
    cdef PyTypeObject* kind = type_of(value)
    cdef Py_ssize_t i
    if references(value) > 1 or kind == FLOAT64_TYPE or kind == <PyTypeObject*>float or (
        kind == <PyTypeObject*>int or kind == <PyTypeObject*>str or kind == <PyTypeObject*>range
        or kind == CLASSES[INT64]
    ):
        return True
    if is_plain_array(value):
        return (<Array*>value).base == NULL or depth and ends_quietly((<Array*>value).base, 0)
    if kind == METHOD_TYPE:
        return references(METHOD_SELF(value)) > 1 and references(METHOD_FUNCTION(value)) > 1
    if not depth or kind != <PyTypeObject*>tuple and kind != <PyTypeObject*>list or (
        ITEM_COUNT(value) > MOST_ITEMS_CHECKED
    ):
        return False
    for i in range(ITEM_COUNT(value)):
        if not ends_quietly(ITEMS(value)[i], depth - 1):
            return False
    return True


cdef void let_go(State* state, PyObject* value) noexcept:
    """Of the last reference."""
    cdef Array* array = <Array*>value
    cdef Py_ssize_t size = 0
    cdef PyObject* base
    cdef int axis
    if is_plain_array(value) and 0 < array.nd <= MOST_RANK and (
        (array.base == NULL) == (array.flags & cnp.NPY_ARRAY_OWNDATA != 0)
        and not array.flags & cnp.NPY_ARRAY_WRITEBACKIFCOPY
    ):
        base = array.base
        if base == NULL:
            size = ITEM_SIZE(array)
            for axis in range(array.nd):
                size *= array.dimensions[axis]
        if base != NULL or 0 < size <= POOLED_BYTES:
            if state.pooled >= MOST_POOLED:  # some are of sizes that nothing asks for now
                empty_pool(state)
            array.base = <PyObject*>state.pool[array.nd][size]
            state.pool[array.nd][size] = array
            state.pooled += 1
            if base != NULL:
                if references(base) > 1:
                    drop_reference(base)
                else:
                    let_go(state, base)
            return
    if not ends_quietly(value, 2):
        synchronise(state)
    drop_reference(value)


cdef void empty_pool(State* state) noexcept:
    cdef Array* array
    cdef int rank, size
    for rank in range(1, MOST_RANK + 1):
        for size in range(POOLED_BYTES + 1):
            while state.pool[rank][size] != NULL:
                array = state.pool[rank][size]
                state.pool[rank][size], array.base = <Array*>array.base, NULL
                drop_reference(<PyObject*>array)
    state.pooled = 0


@cython.final
cdef class GlobalOwner:
    cdef Global variable
    cdef object name


cdef Global* global_named(State* state, PyObject* names, object name) except NULL:
    """All the code that a machine runs shares one for each name in each dict."""
    key = <size_t>names, name
    cdef GlobalOwner owner = (<dict>state.globals).get(key)
    if owner is None:
        owner = (<dict>state.globals)[key] = GlobalOwner()
        owner.name, owner.variable.name = name, <PyObject*>name
        owner.variable.names, owner.variable.value.tag = names, UNLOADED
        state.namespaces |= <uint64_t>1 << (<size_t>names >> 4) % 61
    return &owner.variable


cdef bint load_global(State* state, Global* variable) except -1:
    """Whether it is defined."""
    value = (<dict>variable.names).get(<object>variable.name, MISSING)
    variable.is_builtin = value is MISSING
    if variable.is_builtin:
        value = (<dict>state.builtins).get(<object>variable.name, MISSING)
        if value is MISSING:
            return False
    unbox(value, &variable.value)
    variable.next, state.loaded = state.loaded, variable
    return True


cdef int store_global(State* state, Global* variable, Value* value) except -1:
    """Only a number in a number's place waits, so each object ends when it would have."""
    cdef Value old, new
    if variable.value.tag == UNLOADED:
        load_global(state, variable)
    if is_number(value) and is_number(&variable.value) and not variable.is_builtin:
        move(value, &variable.value)
        variable.is_changed = True
        return 0
    boxed = box(value)
    unbox(boxed, &new)
    old.tag = UNBOUND
    if variable.value.tag == UNLOADED:
        variable.next, state.loaded = state.loaded, variable
    else:
        move(&variable.value, &old)
    move(&new, &variable.value)
    variable.is_changed = variable.is_builtin = False
    try:
        (<dict>variable.names)[<object>variable.name] = boxed
    finally:
        release(state, &old)
    return 0


cdef void unlock(State* state) noexcept:
    if state.generator == NULL:
        return
    generator, lock = <object>state.generator, <object>state.lock
    drop_reference(state.generator)
    drop_reference(state.lock)
    state.generator = state.lock = NULL
    lock.release()
    del generator


cdef void synchronise(State* state) noexcept:
    """Other code is about to run."""
    cdef Global* variable = state.loaded
    unlock(state)
    while variable != NULL:
        if variable.is_changed:
            variable.is_changed = False
            (<dict>variable.names)[<object>variable.name] = box(&variable.value)
        variable = variable.next
    cdef Value value
    while state.loaded != NULL:
        variable = state.loaded
        move(&variable.value, &value)
        state.loaded, variable.value.tag = variable.next, UNLOADED
        if value.tag >= OBJECT:
            drop_reference(value.o)
    if state.is_deferring:
        state.evaluate(state)
