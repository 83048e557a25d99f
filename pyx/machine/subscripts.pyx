"""Subscripts of arrays, lists, tuples and dicts."""

cimport numpy as cnp
from cpython.object cimport PyObject
from cpython.slice cimport PySlice_AdjustIndices
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from tensorops._core.base.sizes cimport DEFERRED_SIZE
from tensorops._core.machine.arrays cimport (
    ARRAY_SAVING, Part, array_in, broadcast, cast_part, copy_part, give_element, give_new,
    give_view, is_dense, is_small, may_overlap, product, size_of, small_array_in, whole_of,
)
from tensorops._core.machine.constructors cimport from_items
from tensorops._core.machine.registers cimport (
    ARRAY, DECLINED, DONE, INT64, IS_WRITABLE, ITEMS, ITEM_COUNT, ITEM_SIZE, MOST_RANK, OBJECT,
    TYPE_OF, TYPE_OF_TAG, UNBOUND, Array, Dtype, before_using, box, give, is_exactly, is_index,
    is_int, is_none, is_number, number_in, release, unbox, write_element,
)

import numpy as np

cnp.import_array()

cdef extern from "numpy/arrayobject.h":
    enum: NPY_OBJECT, NPY_UNICODE
    int PyArray_Pack(Dtype* dtype, void* data, object value) except -1
    object PyArray_Scalar(void* data, Dtype* dtype, PyObject* array)

cdef enum:
    FARTHEST = 1 << 30  # of a slice's step, so that no product overflows
    MOST_PARTS = 8

cdef struct Slice:
    Py_ssize_t start, step, length

cdef struct Key:
    int count
    bint is_tuple
    Value* parts[MOST_PARTS]  # or NULL for a slice, whose bounds are then in `bounds`
    Value** bounds[MOST_PARTS]
    Value spare[MOST_PARTS]

cdef Value* EVERYTHING[3]  # the bounds of a slice that has none
cdef object MISSING = object()
cdef set KEYS = {str, int, float, bool, type(None), np.int64, np.int32, np.float64}


cdef bint is_plain_key(object key) noexcept:
    """Whether hashing and comparing it runs no Python code."""
    if type(key) is tuple:
        for item in <tuple>key:
            if type(item) not in KEYS:
                return False
        return True
    return type(key) is str or type(key) in KEYS


cdef bint read_key(Step* step, int first, Key* key) except -1:
    """Its parts borrow their references."""
    cdef tuple form = (<tuple>step.detail)[0]
    cdef Value** operand = step.operands + first
    cdef PyObject* whole = operand[0].o if form else NULL
    cdef int k
    key.count, key.is_tuple = len(form), (<tuple>step.detail)[1] is True
    if not 0 < key.count <= MOST_PARTS:
        return False
    for k in range(key.count):
        if form[k] is None:
            key.parts[k], key.bounds[k] = NULL, operand
            operand += 3
            continue
        key.parts[k] = operand[0]
        operand += 1
        if <Py_ssize_t>form[k]:
            if not is_int(key.parts[k]) or not -FARTHEST < key.parts[k].i < FARTHEST:
                return False
            key.spare[k].tag, key.spare[k].i = (
                key.parts[k].tag,
                key.parts[k].i + <Py_ssize_t>form[k],
            )
            key.parts[k] = &key.spare[k]
    if key.is_tuple or key.parts[0] == NULL or step.operands[0].tag != ARRAY or (
        not is_exactly(key.parts[0], tuple)
    ):
        return True
    key.count = ITEM_COUNT(whole)
    for k in range(key.count if key.count <= MOST_PARTS else 0):
        unbox(<object>ITEMS(whole)[k], &key.spare[k])
        key.parts[k] = &key.spare[k]
        if not is_number(&key.spare[k]):
            release(NULL, &key.spare[k])  # the tuple has it too
            return False
    return 0 < key.count <= MOST_PARTS


cdef inline bint read_slice(Value** bounds, Py_ssize_t length, Slice* out) noexcept:
    cdef Py_ssize_t stop
    cdef int k
    for k in range(3):
        if not is_none(bounds[k]) and not is_index(bounds[k]):
            return False
    out.step = 1 if is_none(bounds[2]) else bounds[2].i
    if not out.step or not -FARTHEST < out.step < FARTHEST:
        return False
    out.start = bounds[0].i if not is_none(bounds[0]) else length if out.step < 0 else 0
    stop = bounds[1].i if not is_none(bounds[1]) else -length - 1 if out.step < 0 else length
    out.length = PySlice_AdjustIndices(length, &out.start, &stop, out.step)
    if not out.length:
        out.start, out.step = 0, 1
    return True


cdef inline bint is_within(Py_ssize_t* index, Py_ssize_t length) noexcept:
    index[0] += length if index[0] < 0 else 0
    return <size_t>index[0] < <size_t>length


cdef bint select(Array* array, Key* key, Part* part) noexcept:
    """By integers, slices, None and an ellipsis. With no axes left, it is an element."""
    cdef int axis = 0, named = 0, ellipses = 0, k, _
    cdef Py_ssize_t index
    cdef Value* each
    cdef Slice piece
    for k in range(key.count):
        each = key.parts[k]
        if each == NULL or is_index(each):
            named += 1
        elif each.tag == OBJECT and each.o == <PyObject*>Ellipsis:
            ellipses += 1
        elif not is_none(each):
            return False
    if named > array.nd or ellipses > 1:
        return False
    part.data, part.rank, part.dtype = array.data, 0, TYPE_OF(array)
    for k in range(key.count + 1):
        each = key.parts[k] if k < key.count else NULL
        if k == key.count or each != NULL and each.tag == OBJECT and not is_none(each):
            for _ in range(array.nd - (axis if k == key.count else named)):
                if not add_axis(part, array.dimensions[axis], array.strides[axis]):
                    return False
                axis += 1
        elif each == NULL:
            if not read_slice(key.bounds[k], array.dimensions[axis], &piece) or (
                not add_axis(part, piece.length, piece.step * array.strides[axis])
            ):
                return False
            part.data += piece.start * array.strides[axis]
            axis += 1
        elif each.tag == OBJECT:
            if not add_axis(part, 1, 0):
                return False
        else:
            index = each.i
            if not is_within(&index, array.dimensions[axis]):
                return False
            part.data += index * array.strides[axis]
            axis += 1
    return part.rank or not ellipses


cdef inline bint add_axis(Part* part, Py_ssize_t length, Py_ssize_t stride) noexcept:
    if part.rank == MOST_RANK:
        return False
    part.shape[part.rank], part.strides[part.rank] = length, stride
    part.rank += 1
    return True


cdef int item_at(State* state, Value* sequence, Py_ssize_t index, Value* out) except -1:
    """Of a list, a tuple, or an array whose first axis has that index."""
    cdef Array* array = array_in(sequence)
    cdef Part row
    cdef int axis
    if sequence.tag != ARRAY:
        return give(<object>ITEMS(sequence.o)[index], out)
    if array == NULL:
        return give((<object>sequence.o)[index], out)
    row.data, row.rank = array.data + index * array.strides[0], array.nd - 1
    if not row.rank:
        return give_element(row.data, array, out)
    for axis in range(row.rank):
        row.shape[axis], row.strides[axis] = array.dimensions[axis + 1], array.strides[axis + 1]
    return give_view(state, array, &row, out)


cdef Py_ssize_t read_choices(Array* chooser, Py_ssize_t length, Py_ssize_t* rows) noexcept:
    """The rows that a vector of indices or a mask picks from so many. Return their count, or -1."""
    cdef Py_ssize_t count = 0, i
    if TYPE_OF(chooser) == cnp.NPY_BOOL and chooser.dimensions[0] == length:
        for i in range(length):
            rows[count] = i
            count += chooser.data[i * chooser.strides[0]] != 0
        return count
    if TYPE_OF(chooser) != TYPE_OF_TAG[INT64]:
        return -1
    for i in range(chooser.dimensions[0]):
        rows[i] = (<int64_t*>(chooser.data + i * chooser.strides[0]))[0]
        if not is_within(&rows[i], length):
            return -1
    return chooser.dimensions[0]


cdef inline void copy_row(char* target, char* source, Py_ssize_t size) noexcept:
    if size == 8:
        memcpy(target, source, 8)
    else:
        memcpy(target, source, size)


cdef int exchange(
    State* state, Array* array, Part* part, Array* chooser, Value* value, Value* out
) except -1:
    """Get the chosen rows of the part, or with a value, set them."""
    cdef Py_ssize_t rows[DEFERRED_SIZE]
    cdef Py_ssize_t size = ITEM_SIZE(array), step = 0, count, i
    cdef Array* other = array_in(value)
    cdef Part theirs = part[0]
    cdef Value spare
    cdef double cell[2]
    for i in range(part.rank - 1, 0, -1):
        if part.strides[i] != size or not is_dense(array):
            return DECLINED
        size *= part.shape[i]
    theirs.shape[0] = count = read_choices(chooser, part.shape[0], rows)
    if count < 0 or not is_small(state, product(theirs.shape, theirs.rank)):
        return DECLINED
    if value == NULL:
        other = give_new(state, theirs.rank, theirs.shape, theirs.dtype, out)
        for i in range(count):
            copy_row(other.data + i * size, part.data + rows[i] * part.strides[0], size)
        return DONE
    if other == NULL:
        value, theirs.data = number_in(value, &spare), <char*>cell
        if (
            part.rank > 1
            or value == NULL
            or not write_element(state, value, theirs.data, part.dtype)
        ):
            return DECLINED
    else:
        if (
            other.nd != part.rank
            or TYPE_OF(other) != part.dtype
            or other.nd > 1
            and not is_dense(other)
        ):
            return DECLINED
        for i in range(other.nd):
            if other.dimensions[i] != theirs.shape[i]:
                return DECLINED
        whole_of(other, &theirs)
        step = theirs.strides[0]
        if may_overlap(part, &theirs, ITEM_SIZE(array)):
            return DECLINED
    for i in range(count):
        copy_row(part.data + rows[i] * part.strides[0], theirs.data + i * step, size)
    state.saving += ARRAY_SAVING
    return DONE


cdef int by_vector(State* state, Array* array, Key* key, Value* value, Value* out) except -1:
    """Where the first part that is not an integer is a vector or a list."""
    cdef Value holder
    cdef Part part
    cdef Array* chooser
    cdef int k = 0
    while k < key.count and key.parts[k] != NULL and is_index(key.parts[k]):
        k += 1
    if k == key.count or key.parts[k] == NULL:
        return DECLINED
    holder.tag = UNBOUND
    try:
        if is_exactly(key.parts[k], list) and from_items(state, key.parts[k], -1, &holder):
            key.parts[k] = &holder
        chooser = small_array_in(state, key.parts[k])
        key.parts[k], key.bounds[k] = NULL, EVERYTHING
        if chooser == NULL or chooser.nd != 1 or not select(array, key, &part):
            return DECLINED
        return exchange(state, array, &part, chooser, value, out)
    finally:
        release(state, &holder)


cdef int fill(State* state, Array* array, Part* part, Value* value) except -1:
    """Assign a number or an array to the part, which has some axes."""
    cdef Array* other = array_in(value)
    cdef Value spare, holder
    cdef Part source
    cdef double cell[2]
    cdef bint overlaps
    if not is_small(state, product(part.shape, part.rank)):
        return DECLINED
    state.saving += ARRAY_SAVING / 2
    holder.tag = UNBOUND
    if other == NULL:
        value = number_in(value, &spare)
        if value == NULL or not write_element(state, value, <char*>cell, part.dtype):
            return DECLINED
        source.data, source.rank = <char*>cell, 0
    else:
        whole_of(other, &source)
        if is_same_part(&source, part):  # as at the end of ``x[1:] += y``
            return DONE
        if not source.rank or not is_small(state, size_of(other)):
            return DECLINED
        overlaps = may_overlap(&source, part, max(ITEM_SIZE(array), ITEM_SIZE(other)))
        # Along one axis NumPy makes no copy, and chooses a direction that suits equal strides.
        if overlaps and part.rank == 1 and (
            source.rank > 1 or source.strides[0] != part.strides[0] or source.dtype != part.dtype
        ):
            return DECLINED
        if (overlaps or source.dtype != part.dtype) and not copied(
            state, &source, part.dtype, &holder
        ):
            release(state, &holder)
            return DECLINED
    cdef bint fits = broadcast(&source, part.rank, part.shape)
    if fits:
        copy_part(&source, part, ITEM_SIZE(array))
    release(state, &holder)
    return fits


cdef inline bint is_same_part(Part* a, Part* b) noexcept:
    cdef int axis
    if a.data != b.data or a.rank != b.rank or a.dtype != b.dtype:
        return False
    for axis in range(a.rank):
        if a.shape[axis] != b.shape[axis] or a.strides[axis] != b.strides[axis]:
            return False
    return True


cdef bint copied(State* state, Part* part, int dtype, Value* holder) except -1:
    """Put a dense copy in the part's place, unless a cast could fail or warn."""
    cdef Array* array = give_new(state, part.rank, part.shape, dtype, holder)
    cdef Part dense
    whole_of(array, &dense)
    if dtype == part.dtype:
        copy_part(part, &dense, ITEM_SIZE(array))
    elif not cast_part(state, part, array.data, dtype):
        return False
    part[0] = dense
    return True


cdef object key_of_dict(Key* key):
    """Or MISSING."""
    cdef int k
    for k in range(key.count):
        if key.parts[k] == NULL:
            return MISSING
    made = (
        tuple([box(key.parts[k]) for k in range(key.count)]) if key.is_tuple else box(key.parts[0])
    )
    return made if is_plain_key(made) else MISSING


cdef char* other_element(Value* container, Key* key) noexcept:
    """The place of one element of an array of objects or of strings; or NULL."""
    cdef Array* array = <Array*>container.o
    cdef Part part
    if container.tag != ARRAY or TYPE_OF(array) != NPY_OBJECT and TYPE_OF(array) != NPY_UNICODE or (
        array.nd > MOST_RANK or not select(array, key, &part) or part.rank
    ):
        return NULL
    return part.data


cdef int get_item(State* state, Step* step, Value* out) except -1:
    cdef Value* container = step.operands[0]
    cdef Array* array = array_in(container)
    cdef Py_ssize_t index
    cdef Slice piece
    cdef Part part
    cdef Key key
    if not read_key(step, 1, &key):
        return DECLINED
    if array != NULL:
        if not select(array, &key, &part):
            return by_vector(state, array, &key, NULL, out)
        return (
            give_view(state, array, &part, out)
            if part.rank
            else give_element(part.data, array, out)
        )
    part.data = other_element(container, &key)
    if part.data != NULL:
        return give(PyArray_Scalar(part.data, (<Array*>container.o).descr, container.o), out)
    if is_exactly(container, dict):
        names, name = <object>container.o, key_of_dict(&key)
        before_using(state, <PyObject*>names)
        found = MISSING if name is MISSING else (<dict>names).get(name, MISSING)
        return DECLINED if found is MISSING else give(found, out)
    if is_exactly(container, str) and not key.is_tuple and key.parts[0] != NULL:
        index = key.parts[0].i
        return is_index(key.parts[0]) and is_within(&index, len(<str>container.o)) and (
            give((<object>container.o)[index], out)
        )
    if key.is_tuple or not is_exactly(container, list) and not is_exactly(container, tuple):
        return DECLINED
    if key.parts[0] == NULL:
        if not read_slice(key.bounds[0], ITEM_COUNT(container.o), &piece) or piece.step != 1:
            return DECLINED
        state.fuel -= piece.length
        return give((<object>container.o)[piece.start : piece.start + piece.length], out)
    index = key.parts[0].i
    if not is_index(key.parts[0]) or not is_within(&index, ITEM_COUNT(container.o)):
        return DECLINED
    return item_at(state, container, index, out)


cdef int set_other(State* state, Value* container, Key* key, Value* value) except -1:
    cdef Array* array = <Array*>container.o
    cdef char* place = other_element(container, key)
    cdef Value old
    if place == NULL or not IS_WRITABLE(array) or not (is_exactly(value, str) or is_number(value)):
        return DECLINED
    unbox(
        PyArray_Scalar(place, array.descr, container.o) if TYPE_OF(array) == NPY_OBJECT else None,
        &old,
    )
    try:
        PyArray_Pack(array.descr, place, box(value))
    finally:
        release(state, &old)
    return DONE


cdef int view_to_set(State* state, Step* step, Value* out) except -1:
    """The part of an array that `set_item` would fill, if that has any axes."""
    cdef Array* array = array_in(step.operands[0])
    cdef Part part
    cdef Key key
    if array == NULL or not read_key(step, 2, &key) or not select(array, &key, &part):
        return DECLINED
    return part.rank and give_view(state, array, &part, out)


cdef int set_item(State* state, Step* step, Value* out) except -1:
    cdef Value* container = step.operands[0]
    cdef Value* value = step.operands[1]
    cdef Array* array = array_in(container)
    cdef Py_ssize_t index
    cdef Value old
    cdef Part part
    cdef Key key
    if not read_key(step, 2, &key):
        return DECLINED
    if array != NULL:
        if not IS_WRITABLE(array):
            return DECLINED
        if not select(array, &key, &part):
            return by_vector(state, array, &key, value, out)
        if part.rank:
            return fill(state, array, &part, value)
        value = number_in(value, &old)
        return value != NULL and write_element(state, value, part.data, part.dtype)
    if container.tag == ARRAY:
        return set_other(state, container, &key, value)
    if is_exactly(container, dict):
        names, name, new = <object>container.o, key_of_dict(&key), box(value)
        if name is MISSING:
            return DECLINED
        before_using(state, <PyObject*>names)
        unbox((<dict>names).get(name), &old)
    else:
        if key.is_tuple or not is_exactly(container, list) or key.parts[0] == NULL:
            return DECLINED
        index = key.parts[0].i
        if not is_index(key.parts[0]) or not is_within(&index, ITEM_COUNT(container.o)):
            return DECLINED
        names, name, new = <object>container.o, index, box(value)
        unbox(names[name], &old)
    try:
        names[name] = new
    finally:
        release(state, &old)
    return DONE
