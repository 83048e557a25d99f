"""Gather the items that a mask selects, or put them back, on every core.

NumPy branches at each change of the mask. This finds the items from 64 of its bits at a time.
"""

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy

from tensorops._core.base.dtypes cimport MAX_DIMS, code_of
from tensorops._core.plan.memory cimport new_array
from tensorops._core.plan.overlap cimport overlaps
from tensorops._core.threads.team cimport Worker, run_tasks

import numpy as np

cnp.import_array()

cdef extern from * nogil:
    int trailing_zeros "__builtin_ctzll"(uint64_t bits) noexcept

cdef enum:
    TASK_SIZE = 1 << 14  # of the mask's elements
    WORDS_IN_A_SUM = 64  # so few that no byte of it overflows

# In nanoseconds: for an element of the mask, and for a byte that is moved.
cdef double SCAN_COST = 0.05, MOVE_COST = 0.1

cdef struct Packing:
    const uint8_t* mask
    Py_ssize_t length, itemsize
    Py_ssize_t* starts  # for each task, and for the end: how many items are selected before it
    char* whole
    char* packed
    bint gathers


cdef inline uint64_t truths_at(const uint8_t* mask) noexcept nogil:
    """Eight bytes, each as 0 or 1."""
    cdef uint64_t word, low = 0x7f7f7f7f7f7f7f7fULL
    memcpy(&word, mask, 8)
    return ((word & low) + low | word) >> 7 & 0x0101010101010101ULL


cdef inline uint64_t bits_at(const uint8_t* mask, Py_ssize_t count) noexcept nogil:
    """A bit for each of up to 64 bytes."""
    cdef uint64_t bits = 0, word, seen = 0
    cdef int i
    if count < 64:
        for i in range(count):
            bits |= <uint64_t>(mask[i] != 0) << i
        return bits
    for i in range(8):
        memcpy(&word, mask + 8 * i, 8)
        seen |= word
    if seen:
        for i in range(8):
            bits |= truths_at(mask + 8 * i) * 0x0102040810204080ULL >> 56 << 8 * i
    return bits


cdef void count_task(Worker* worker, Py_ssize_t task) noexcept nogil:
    cdef Packing* packing = <Packing*>worker.context
    cdef Py_ssize_t start = task * TASK_SIZE, end = min(start + TASK_SIZE, packing.length), i
    cdef const uint8_t* mask = packing.mask
    cdef uint64_t lanes, low = 0x00ff00ff00ff00ffULL
    cdef Py_ssize_t total = 0
    while start + 8 * WORDS_IN_A_SUM <= end:
        lanes = 0
        for i in range(WORDS_IN_A_SUM):
            lanes += truths_at(mask + start + 8 * i)
        total += ((lanes & low) + (lanes >> 8 & low)) * 0x0001000100010001ULL >> 48
        start += 8 * WORDS_IN_A_SUM
    for i in range(start, end):
        total += mask[i] != 0
    packing.starts[task + 1] = total


cdef inline void move_bytes(bint gathers, char* whole, char* packed, size_t size) noexcept nogil:
    memcpy(packed if gathers else whole, whole if gathers else packed, size)


cdef inline void move_items(Packing* packing, Py_ssize_t task, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t start = task * TASK_SIZE, end = min(start + TASK_SIZE, packing.length), i
    cdef char* packed = packing.packed + packing.starts[task] * size
    # The limit matters only if another thread changes the mask meanwhile.
    cdef char* limit = packing.packed + packing.starts[task + 1] * size
    cdef char* whole
    cdef bint gathers = packing.gathers
    cdef uint64_t bits
    cdef Py_ssize_t run = 0  # bytes before `whole` that are all selected, and not yet moved
    for i in range(start, end + 64, 64):
        bits = bits_at(packing.mask + i, end - i) if packed < limit else 0
        whole = packing.whole + i * size
        if not ~bits and packed + run + 64 * size <= limit:
            run += 64 * size
            continue
        if run:  # compilers make a slow string instruction of a long copy of constant size
            move_bytes(gathers, whole - run, packed, run)
            packed, run = packed + run, 0
        while bits and packed < limit:
            move_bytes(gathers, whole + trailing_zeros(bits) * size, packed, size)
            packed, bits = packed + size, bits & (bits - 1)


cdef void move_task(Worker* worker, Py_ssize_t task) noexcept nogil:
    """A constant size makes each copy one instruction."""
    cdef Packing* packing = <Packing*>worker.context
    if packing.itemsize == 1:
        move_items(packing, task, 1)
    elif packing.itemsize == 2:
        move_items(packing, task, 2)
    elif packing.itemsize == 4:
        move_items(packing, task, 4)
    elif packing.itemsize == 8:
        move_items(packing, task, 8)
    elif packing.itemsize == 16:
        move_items(packing, task, 16)
    else:
        move_items(packing, task, packing.itemsize)


cdef cnp.ndarray count(Packing* packing, cnp.ndarray mask):
    """Return the owner of `starts`, whose last element is the total."""
    packing.mask, packing.length = <uint8_t*>mask.data, cnp.PyArray_SIZE(mask)
    cdef Py_ssize_t tasks = (packing.length + TASK_SIZE - 1) // TASK_SIZE, task
    cdef cnp.ndarray starts = np.zeros(tasks + 1, np.intp)
    packing.starts = <Py_ssize_t*>starts.data
    run_tasks(count_task, packing, tasks, 0, SCAN_COST * packing.length)
    for task in range(tasks):
        packing.starts[task + 1] += packing.starts[task]
    return starts


cdef inline Py_ssize_t total_of(cnp.ndarray starts) noexcept:
    return (<Py_ssize_t*>starts.data)[starts.shape[0] - 1]


cdef int move(Packing* packing, cnp.ndarray whole, cnp.ndarray packed, bint gathers) except -1:
    packing.whole, packing.packed, packing.gathers = whole.data, packed.data, gathers
    packing.itemsize = cnp.PyArray_NBYTES(whole) // packing.length
    return run_tasks(
        move_task, packing, (packing.length + TASK_SIZE - 1) // TASK_SIZE, 0,
        SCAN_COST * packing.length + MOVE_COST * cnp.PyArray_NBYTES(packed), not gathers,
    )


cdef bint is_dense(object array) noexcept:
    return type(array) is cnp.ndarray and cnp.PyArray_IS_C_CONTIGUOUS(array) and (
        cnp.PyArray_SIZE(array) > 0 and cnp.PyArray_ISNOTSWAPPED(array)
    )


cdef Py_ssize_t count_selected(cnp.ndarray mask) except -1:
    cdef Packing packing
    return total_of(count(&packing, mask)) if is_dense(mask) else np.count_nonzero(mask)


cdef cnp.ndarray selected(cnp.ndarray array, cnp.ndarray mask):
    """``array[mask]``, for a mask over its first axes."""
    if not is_dense(array) or not is_dense(mask):
        return array[mask]
    cdef Packing packing
    cdef Py_ssize_t[MAX_DIMS] shape
    cdef cnp.ndarray starts = count(&packing, mask)
    cdef int ndim = 1 + array.ndim - mask.ndim, axis
    shape[0] = total_of(starts)
    for axis in range(1, ndim):
        shape[axis] = array.shape[mask.ndim + axis - 1]
    cdef cnp.ndarray result = new_array(code_of(array.descr), ndim, shape, NULL)
    move(&packing, array, result, True)
    return result


def set_selected(array, key, values):
    """``array[key] = values``, for a writable array and values of its dtype."""
    cdef Packing packing
    if (
        is_dense(array) and is_dense(key) and is_dense(values) and key.dtype == bool and key.ndim
        and array.shape[:key.ndim] == key.shape
        and not overlaps(array, key) and not overlaps(array, values)
    ):
        starts = count(&packing, key)
        if values.shape == (total_of(starts), *array.shape[key.ndim:]):
            move(&packing, array, values, False)
            return
    array[key] = values
