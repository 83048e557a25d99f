"""Iterating and unpacking. A cursor or a counter does the work of an iterator, without one."""

cimport numpy as cnp
from cpython.object cimport PyObject
from cpython.ref cimport Py_XINCREF

from tensorops._core.machine.registers cimport (
    ARRAY, COUNTER, CURSOR, DECLINED, DONE, INT, ITEM_COUNT, JUMPS, OBJECT, Array, assign, give_int,
    is_exactly, is_index, references, release, unbox,
)
from tensorops._core.machine.subscripts cimport item_at

import itertools

cnp.import_array()

cdef object END = object()
cdef set OVER_SEQUENCES = {
    type(iter(each)) for each in ([], (), range(0), cnp.PyArray_Arange(0, 1, 1, cnp.NPY_INTP))
}
# Their items come with no Python code.
cdef set INERT = {
    type(iter(each)) for each in ([], (), range(0), "", "é", {}, {}.values(), {}.items(), set())
} | {type(reversed([])), itertools.product, itertools.combinations, itertools.permutations}


cdef Py_ssize_t length_of(Value* sequence) noexcept:
    """Of a list, a tuple or an array; or -1."""
    if sequence.tag == ARRAY:
        return (<Array*>sequence.o).dimensions[0] if (<Array*>sequence.o).nd else -1
    return (
        ITEM_COUNT(sequence.o) if is_exactly(sequence, list) or is_exactly(sequence, tuple) else -1
    )


cdef inline bint is_near(int64_t number) noexcept:
    return -(<int64_t>1 << 61) < number < <int64_t>1 << 61


cdef bint start_counter(int64_t start, int64_t stop, int64_t stride, Value* counter) noexcept:
    """Its `stop` is the number of items that are left."""
    if not stride or not is_near(start) or not is_near(stop) or not is_near(stride):
        return False
    counter.tag, counter.i, counter.stride = COUNTER, start, stride
    counter.stop = max((stop - start + stride - (1 if stride > 0 else -1)) // stride, 0)
    return True


cdef bint start_cursor(Value* items, Py_ssize_t index, Value* cursor) except -1:
    if is_exactly(items, range):
        rest = (<object>items.o)[index:]
        return max(abs(rest.start), abs(rest.stop), abs(rest.step)) < 1 << 61 and (
            start_counter(rest.start, rest.stop, rest.step, cursor)
        )
    if length_of(items) < 0:
        return False
    Py_XINCREF(items.o)
    cursor.tag, cursor.o, cursor.stop = CURSOR, items.o, index
    return True


cdef inline bint count_from(int64_t start, Value* counter) noexcept:
    return start_counter(start, (<int64_t>1 << 61) - 1, 1, counter) and start < <int64_t>1 << 60


cdef bint start_cursors(Step* step, Value** cursors) except -1:
    cdef Value** given = step.operands + 1
    cdef int count = step.count - 1, k
    if step.detail == <PyObject*>None:
        return start_cursor(step.near[0], 0, cursors[0])
    function = <object>step.near[0].o if step.near[0].tag == OBJECT else None
    if function is range and step.outputs == 1:
        for k in range(count):
            if not is_index(given[k]):
                return False
        if count == 1:
            return start_counter(0, given[0].i, 1, cursors[0])
        return start_counter(given[0].i, given[1].i, given[2].i if count == 3 else 1, cursors[0])
    if function is enumerate and step.outputs == 2 and count <= 2:
        return (count == 1 or is_index(given[1])) and (
            count_from(given[1].i if count == 2 else 0, cursors[0])
            and start_cursor(given[0], 0, cursors[1])
        )
    if function is not zip or step.outputs != count or count < 2:
        return False
    for k in range(count):
        if not start_cursor(given[k], 0, cursors[k]):
            return False
    return True


cdef void clear(State* state, Value** values, int count) noexcept:
    cdef int k
    for k in range(count):
        release(state, values[k])


cdef int iterate(State* state, Step* step, Value* out) except -1:
    cdef Value** cursors = step.operands + step.count
    cdef int k
    for k in range(step.outputs):
        if cursors[k].tag >= OBJECT:  # releasing it could unload an operand
            return DECLINED
    if start_cursors(step, cursors):
        return DONE
    clear(state, cursors, step.outputs)
    return DECLINED


cdef bint take_over_one(State* state, object iterator, Value* cursor) except -1:
    cdef Value items
    if type(iterator) not in OVER_SEQUENCES:
        return False
    _, (sequence,), *index = iterator.__reduce__()
    unbox(sequence, &items)
    try:
        return start_cursor(&items, (index or [0])[0] or 0, cursor)
    finally:
        release(state, &items)


cdef bint take_over(State* state, object iterator, Value** cursors, int count) except -1:
    """Start the cursors where the iterator is. Nothing else may have it, and it stays behind."""
    cdef int k, first = type(iterator) is enumerate
    if count == 1:
        return take_over_one(state, iterator, cursors[0])
    if not first and type(iterator) is not zip:
        return False
    _, parts, *strict = iterator.__reduce__()
    if strict or len(parts) != count or first and not (
        abs(parts[1]) < 1 << 60 and count_from(parts[1], cursors[0])
    ):
        return False
    for k in range(count - first):
        part = parts[k]
        # The iterator has it, and so do `parts` and this variable; a zip's `parts` are its own.
        if references(<PyObject*>part) > 2 + first or not take_over_one(
            state, part, cursors[k + first]
        ):
            clear(state, cursors, count)
            return False
    return True


cdef int64_t place_of(Value* cursor) noexcept:
    """It goes up by one with each item."""
    return -cursor.stop if cursor.tag == COUNTER else cursor.stop


cdef int store(State* state, Step* step, Value* items) except -1:
    cdef int k
    for k in range(step.outputs):
        assign(state, &items[k], step.operands[step.count + k])
    return DONE


cdef inline void sequence_of(Value* cursor, Value* sequence) noexcept:
    sequence.tag, sequence.o = ARRAY if type(<object>cursor.o) is cnp.ndarray else OBJECT, cursor.o


cdef int advance(State* state, Step* step, Value* out) except -1:
    cdef Value items[MOST_RESULTS]
    cdef Value sequence
    cdef Value* cursor = step.near[0]
    cdef int k
    if cursor.tag != COUNTER and cursor.tag != CURSOR:
        if step.outputs > 1 or type(<object>cursor.o) not in INERT:
            return DECLINED
        item = next(<object>cursor.o, END)
        if item is END:
            return DONE
        unbox(item, out)
        return JUMPS
    for k in range(step.count):
        cursor = step.operands[k]
        if cursor.tag == CURSOR:
            sequence_of(cursor, &sequence)
        if not cursor.stop if cursor.tag == COUNTER else cursor.stop >= length_of(&sequence):
            return DONE
    for k in range(step.count):
        cursor = step.operands[k]
        if cursor.tag == COUNTER:
            give_int(cursor.i, INT, &items[k])
            cursor.i, cursor.stop = cursor.i + cursor.stride, cursor.stop - 1
        else:
            sequence_of(cursor, &sequence)
            item_at(state, &sequence, cursor.stop, &items[k])
            cursor.stop += 1
    store(state, step, items)
    return JUMPS


cdef int unpack(State* state, Step* step, Value* out) except -1:
    cdef Value items[MOST_RESULTS]
    cdef int k
    if length_of(step.near[0]) != step.outputs:
        return DECLINED
    for k in range(step.outputs):
        item_at(state, step.near[0], k, &items[k])
    return store(state, step, items)
