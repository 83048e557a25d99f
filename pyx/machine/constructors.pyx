"""The natives that make arrays and scalars: from lists, from shapes and from other arrays."""

cimport numpy as cnp
from cpython.object cimport PyObject
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from tensorops._core.machine.arrays cimport (
    ARRAY_SAVING, Part, array_in, cast_part, copy_part, give_new, give_view, is_dense, is_small,
    product, size_of, small_array_in, whole_of,
)
from tensorops._core.machine.natives cimport Arguments, Native, define, pure
from tensorops._core.machine.registers cimport (
    ARRAY, DECLINED, DONE, DTYPES, FLOAT64, INT, INT64, ITEMS, ITEM_COUNT, ITEM_SIZE, MOST_RANK,
    NUMBER_TYPES, OBJECT, TAG_OF_TYPE, TYPE_OF, TYPE_OF_TAG, Array, copy, give, give_int,
    is_exactly, is_index, is_none, is_number, number_in, read_element, release, unbox,
    write_element,
)

import numpy as np

cnp.import_array()

cdef enum:
    ANY_TYPE = -1
    UNKNOWN_TYPE = -2
    EMPTY = -1  # in place of the number to fill with

cdef dict TYPES = {}  # by the id of each way to name a dtype


cdef int dtype_in(Value* value) except -3:
    if is_none(value):
        return ANY_TYPE
    if value.tag != OBJECT:
        return UNKNOWN_TYPE
    return TYPES.get(<object>value.o if is_exactly(value, str) else <size_t>value.o, UNKNOWN_TYPE)


cdef inline bint is_listed(PyObject* value) noexcept:
    return type(<object>value) is list or type(<object>value) is tuple


cdef bint read_shape(State* state, Value** given, int count, Part* part) except -1:
    """From integers, or from one tuple or list of them. A length may be -1."""
    cdef bint is_packed = count == 1 and given[0].tag == OBJECT and is_listed(given[0].o)
    cdef Value length
    cdef int axis
    part.rank = min(ITEM_COUNT(given[0].o), MOST_RANK + 1) if is_packed else count
    if not 0 < part.rank <= MOST_RANK:
        return False
    for axis in range(part.rank):
        if is_packed:
            unbox(<object>ITEMS(given[0].o)[axis], &length)
        else:
            copy(given[axis], &length)
        if (
            not is_index(&length)
            or length.i < -1
            or not length.i
            or length.i >= state.most_elements
        ):
            is_small(state, length.i if is_index(&length) and length.i > 0 else 0)
            release(state, &length)
            return False
        part.shape[axis] = length.i
    return True


cdef bint measure(PyObject* item, int axis, Part* part) except -1:
    """Find the shape of nested lists, and whether they hold floats or only integers."""
    cdef Value leaf, spare
    cdef Py_ssize_t i
    if is_listed(item):
        if not has_length(part, axis, ITEM_COUNT(item)):
            return False
        for i in range(ITEM_COUNT(item)):
            if not measure(ITEMS(item)[i], axis + 1, part):
                return False
        return True
    unbox(<object>item, &leaf)
    cdef Array* array = array_in(&leaf)
    cdef Value* number = number_in(&leaf, &spare)
    cdef int tag = number.tag if number != NULL else 0
    release(NULL, &leaf)  # its list has it too
    if array != NULL and array.nd:
        tag = TAG_OF_TYPE[TYPE_OF(array)]
        for i in range(array.nd):
            if not has_length(part, axis, array.dimensions[i]):
                return False
            axis += 1
    if part.data == NULL:  # the first leaf fixes the rank
        part.data = <char*>item
    if tag | 1 == FLOAT64:
        part.dtype = cnp.NPY_DOUBLE
    return axis == part.rank and (tag | 1 == FLOAT64 or tag | 1 == INT64)


cdef inline bint has_length(Part* part, int axis, Py_ssize_t length) noexcept:
    if axis == part.rank < MOST_RANK and part.data == NULL:
        part.shape[axis], part.rank = length, axis + 1
    return (
        axis < part.rank
        and part.shape[axis] == length
        and 0 < product(part.shape, part.rank) < 1 << 12
    )


cdef bint write_items(State* state, PyObject* item, Array* array, char** place) except -1:
    """They have been measured."""
    cdef Value leaf, spare
    cdef Part part
    cdef Py_ssize_t i
    if is_listed(item):
        for i in range(ITEM_COUNT(item)):
            if not write_items(state, ITEMS(item)[i], array, place):
                return False
        return True
    if type(<object>item) is cnp.ndarray:
        whole_of(<Array*>item, &part)
        place[0] += size_of(<Array*>item) * ITEM_SIZE(array)
        return cast_part(
            state, &part, place[0] - size_of(<Array*>item) * ITEM_SIZE(array), TYPE_OF(array)
        )
    unbox(<object>item, &leaf)
    place[0] += ITEM_SIZE(array)
    is_written = write_element(
        state, number_in(&leaf, &spare), place[0] - ITEM_SIZE(array), TYPE_OF(array)
    )
    release(NULL, &leaf)
    return is_written


cdef int from_items(State* state, Value* items, int dtype, Value* out) except -1:
    """``np.array`` of nested lists and tuples. A negative dtype is to be found."""
    cdef Part part
    part.data, part.rank, part.dtype = NULL, 0, TYPE_OF_TAG[INT64]
    if items.tag != OBJECT or not is_listed(items.o) or not measure(items.o, 0, &part) or (
        not is_small(state, product(part.shape, part.rank))
    ):
        return DECLINED
    cdef Array* array = give_new(
        state, part.rank, part.shape, part.dtype if dtype < 0 else dtype, out
    )
    part.data = array.data
    state.saving += ARRAY_SAVING
    return write_items(state, items.o, array, &part.data)


cdef int converted(State* state, Native native, Arguments* given, Value* out) except -1:
    """``array``, ``copy`` or ``astype``; or if its `variant` is set, ``asarray``."""
    cdef int dtype = dtype_in(given.at[1])
    cdef Array* source = array_in(given.at[0])
    cdef Part part, target
    if dtype == UNKNOWN_TYPE or dtype == ANY_TYPE and native.least == 2:
        return DECLINED
    if source == NULL:
        return from_items(state, given.at[0], dtype, out)
    dtype = TYPE_OF(source) if dtype == ANY_TYPE else dtype
    if native.variant and dtype == TYPE_OF(source):
        copy(given.at[0], out)
        return given.at[1] == NULL or <PyObject*>source.descr == DTYPES[dtype]
    if not source.nd or source.nd > 1 and not is_dense(source) or not size_of(source) or (
        not is_small(state, size_of(source))
    ):
        return DECLINED
    whole_of(source, &part)
    whole_of(give_new(state, part.rank, part.shape, dtype, out), &target)
    if dtype != part.dtype:
        return cast_part(state, &part, target.data, dtype)
    copy_part(&part, &target, ITEM_SIZE(source))
    return DONE


cdef int fill_new(State* state, Part* part, Value* number, Value* out) except -1:
    """With no number, it is left empty."""
    cdef Part cell, target
    cdef double element[2]
    cdef int axis
    for axis in range(part.rank):
        if part.shape[axis] <= 0:
            return DECLINED
        cell.strides[axis] = 0
    if part.dtype == UNKNOWN_TYPE or not is_small(state, product(part.shape, part.rank)):
        return DECLINED
    cdef Array* array = give_new(state, part.rank, part.shape, part.dtype, out)
    if number == NULL:
        return DONE
    if number.tag == INT and number.i == 0:
        memset(array.data, 0, size_of(array) * ITEM_SIZE(array))
        return DONE
    cell.data = <char*>element
    whole_of(array, &target)
    if not write_element(state, number, cell.data, part.dtype):
        return DECLINED
    copy_part(&cell, &target, ITEM_SIZE(array))
    return DONE


cdef int filled(State* state, Native native, Arguments* given, Value* out) except -1:
    """With its `variant`."""
    cdef Part part
    cdef Value number
    part.dtype = dtype_in(given.at[1])
    if not read_shape(state, given.at, 1, &part):
        return DECLINED
    part.dtype = cnp.NPY_DOUBLE if part.dtype == ANY_TYPE else part.dtype
    give_int(native.variant, INT, &number)
    return fill_new(state, &part, NULL if native.variant == EMPTY else &number, out)


cdef int filled_like(State* state, Native native, Arguments* given, Value* out) except -1:
    cdef Array* model = array_in(given.at[0])
    cdef int dtype = dtype_in(given.at[1])
    cdef Part part
    cdef Value number
    if model == NULL or not model.nd or model.nd > 1 and not is_dense(model):
        return DECLINED
    whole_of(model, &part)
    part.dtype = part.dtype if dtype == ANY_TYPE else dtype
    give_int(native.variant, INT, &number)
    return fill_new(state, &part, NULL if native.variant == EMPTY else &number, out)


cdef int full(State* state, Native native, Arguments* given, Value* out) except -1:
    cdef Part part
    if not is_number(given.at[1]) or not read_shape(state, given.at, 1, &part):
        return DECLINED
    part.dtype = TYPE_OF_TAG[given.at[1].tag]
    return fill_new(state, &part, given.at[1], out)


cdef int identity(State* state, Native native, Arguments* given, Value* out) except -1:
    cdef Part part
    cdef Value zero
    cdef Py_ssize_t i
    if not is_index(given.at[0]) or not read_shape(state, given.at, 1, &part):
        return DECLINED
    part.rank, part.shape[1], part.dtype = 2, part.shape[0], cnp.NPY_DOUBLE
    give_int(0, INT, &zero)
    if not fill_new(state, &part, &zero, out):
        return DECLINED
    for i in range(part.shape[0]):
        (<double*>(<Array*>out.o).data)[i * (part.shape[0] + 1)] = 1
    state.saving += 2 * ARRAY_SAVING
    return DONE


cdef int joined(State* state, Native native, Arguments* given, Value* out) except -1:
    """Vectors end to end; or if its `variant` is set, vectors and dense matrices as rows."""
    cdef Value* items = given.at[0]
    cdef Value item
    cdef Array* array
    cdef Part part, source, target
    cdef Py_ssize_t k, width = 0
    if (
        items.tag != OBJECT
        or not is_listed(items.o)
        or not 0 < ITEM_COUNT(items.o) < state.most_elements
    ):
        return DECLINED
    part.rank, part.shape[0] = 1 + native.variant, 0
    for k in range(ITEM_COUNT(items.o)):
        item.tag, item.o = ARRAY, ITEMS(items.o)[k]
        array = small_array_in(state, &item) if type(<object>item.o) is cnp.ndarray else NULL
        if array == NULL or not 0 < array.nd <= part.rank or array.nd == 2 and not is_dense(array):
            return DECLINED
        width = array.dimensions[array.nd - 1] if native.variant else 1
        if k and (TYPE_OF(array) != part.dtype or width != part.shape[1]) or not size_of(array):
            return DECLINED
        part.dtype, part.shape[1] = TYPE_OF(array), width
        part.shape[0] += size_of(array) // width
    if not is_small(state, part.shape[0] * width):
        return DECLINED
    cdef char* place = give_new(state, part.rank, part.shape, part.dtype, out).data
    for k in range(ITEM_COUNT(items.o)):
        array = <Array*>ITEMS(items.o)[k]
        if is_dense(array):
            memcpy(place, array.data, size_of(array) * ITEM_SIZE(array))
        else:
            whole_of(array, &source)
            target = source
            target.data, target.strides[0] = place, ITEM_SIZE(array)
            copy_part(&source, &target, ITEM_SIZE(array))
        place += size_of(array) * ITEM_SIZE(array)
    state.saving += 3 * ARRAY_SAVING
    return DONE


cdef int flattened(State* state, Native native, Arguments* given, Value* out) except -1:
    cdef Array* array = small_array_in(state, given.at[0])
    cdef Part source, target
    cdef int axis
    if array == NULL or not array.nd or not size_of(array):
        return DECLINED
    whole_of(array, &source)
    target = source
    for axis in range(target.rank):
        target.strides[axis] = ITEM_SIZE(array) * product(
            source.shape + axis + 1, source.rank - axis - 1
        )
    cdef Py_ssize_t size = size_of(array)
    target.data = give_new(state, 1, &size, source.dtype, out).data
    copy_part(&source, &target, ITEM_SIZE(array))
    return DONE


cdef int reshaped(State* state, Native native, Arguments* given, Value* out) except -1:
    """A dense array has a view of any shape. ``ravel`` has no shape."""
    cdef Array* array = array_in(given.at[0])
    cdef Part part
    cdef int axis, unknown = -1
    if native.least == 1 and array != NULL and not is_dense(array):
        return flattened(state, native, given, out)
    if array == NULL or not is_dense(array) or not size_of(array):
        return pure(state, native, given, out)
    part.rank, part.shape[0] = 1, -1
    if native.least == 2 and not read_shape(state, given.at + 1, given.count - 1, &part):
        return DECLINED
    for axis in range(part.rank):
        if part.shape[axis] < 0:
            if unknown >= 0:
                return DECLINED
            unknown, part.shape[axis] = axis, 1
    if unknown >= 0:
        part.shape[unknown] = size_of(array) // product(part.shape, part.rank)
    # Given its own shape, NumPy keeps the strides of axes of length 1.
    if (
        product(part.shape, part.rank) != size_of(array)
        or part.rank == array.nd > 1
        or size_of(array) == 1
    ):
        return pure(state, native, given, out)
    part.data = array.data
    for axis in range(part.rank):
        part.strides[axis] = ITEM_SIZE(array) * product(part.shape + axis + 1, part.rank - axis - 1)
    return give_view(state, array, &part, out)


cdef int flipped(State* state, Native native, Arguments* given, Value* out) except -1:
    cdef Array* array = array_in(given.at[0])
    cdef Part part
    cdef int axis
    if array == NULL or not array.nd or not size_of(array):
        return DECLINED
    whole_of(array, &part)
    for axis in range(part.rank):
        part.data += (part.shape[axis] - 1) * part.strides[axis]
        part.strides[axis] = -part.strides[axis]
    return give_view(state, array, &part, out)


cdef int named_dtype(State* state, Native native, Arguments* given, Value* out) except -1:
    return dtype_in(given.at[0]) >= 0 and give(<object>DTYPES[dtype_in(given.at[0])], out)


cdef int scalar(State* state, Native native, Arguments* given, Value* out) except -1:
    """Of the dtype that is its `variant`."""
    cdef double cell[2]
    return (
        is_number(given.at[0])
        and write_element(state, given.at[0], <char*>cell, native.variant)
        and (read_element(<char*>cell, native.variant, out))
    )


cdef int counted(State* state, Native native, Arguments* given, Value* out) except -1:
    """``np.arange`` of Python's integers, with a step of 1."""
    cdef Value* bound
    for bound in given.at[:given.count]:
        if bound.tag != INT or not -1_000_000_000 < bound.i < 1_000_000_000:
            return DECLINED
    cdef Py_ssize_t first = given.at[0].i * (given.count - 1), i
    cdef Py_ssize_t length = given.at[given.count - 1].i - first
    if length <= 0 or not is_small(state, length):
        return DECLINED
    cdef Array* array = give_new(state, 1, &length, TYPE_OF_TAG[INT64], out)
    for i in range(length):
        (<int64_t*>array.data)[i] = first + i
    return DONE


cdef int define_all() except -1:
    for number in range(NUMBER_TYPES):
        dtype = <object>DTYPES[number]
        if TAG_OF_TYPE[number]:
            TYPES.update(dict.fromkeys([id(dtype), id(dtype.type), dtype.name], number))
            define(dtype.type, scalar, "_", number)
    for kind in bool, int, float, complex:
        TYPES[id(kind)] = TYPES[kind.__name__] = np.dtype(kind).num
    define(np.array, converted, "_ dtype=")
    define(np.asarray, converted, "_ dtype=", True)
    define(np.asanyarray, converted, "_ dtype=", True)
    define(np.copy, converted, "_")
    define(np.ndarray.copy, converted, "_")
    define(np.ndarray.astype, converted, "_ dtype")
    for name, number in {"zeros": 0, "ones": 1, "empty": EMPTY}.items():
        define(getattr(np, name), filled, "shape dtype=", number)
        define(getattr(np, f"{name}_like"), filled_like, "_ dtype=", number)
    define(np.full, full, "shape fill_value")
    define(np.arange, counted, "_ _=")
    define(np.eye, identity, "_")
    define(np.identity, identity, "_")
    define(np.concatenate, joined, "_")
    define(np.hstack, joined, "_")
    define(np.vstack, joined, "_", True)
    define(np.ndarray.reshape, reshaped, "_ _ _= _= _=")
    define(np.reshape, reshaped, "_ _", 0, np.ndarray.reshape)
    define(np.ndarray.flatten, flattened, "_")
    define(np.flip, flipped, "_")
    define(np.dtype, named_dtype, "_")
    define(np.ndarray.ravel, reshaped, "_")
    define(np.ravel, reshaped, "_", 0, np.ndarray.ravel)
    return 0


define_all()
