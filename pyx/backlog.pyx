"""Calls that recordings suit, planned one by one and run many at a time."""

cimport cython
cimport numpy as cnp

from tensorops._core.dtypes cimport UNSUPPORTED, code_or_unsupported
from tensorops._core.execute cimport run, run_side_by_side
from tensorops._core.handle cimport Handle
from tensorops._core.job cimport Job
from tensorops._core.overlap cimport Span, span_of
from tensorops._core.replay cimport Recording

import numpy as np

cnp.import_array()

cdef enum:
    COST_TO_SPLIT = 100_000
    MOST_ITEMS = 256
    # The cost bounds the memory of the results too.
    FULL_COST = 1_000_000
    FULL_ARGUMENT_BYTES = 32 << 20

cdef tuple ARRAY_TYPES = (np.ndarray, np.memmap)
cdef tuple VALUE_TYPES = (int, float, str, type(None), np.number, np.bool_)


cpdef tuple signature(tuple arguments, list arrays):
    """What calls must share to share a recording, or None. The arrays are added to the list."""
    cdef list key = []
    cdef cnp.ndarray array
    cdef Py_ssize_t first
    for argument in arguments:
        if type(argument) in ARRAY_TYPES:
            array = <cnp.ndarray>argument
            if code_or_unsupported(array.descr) == UNSUPPORTED:
                return None
        elif isinstance(argument, Handle):
            if (<Handle>argument).open_trace() is not None or (<Handle>argument).scalar:
                return None
            array = (<Handle>argument).array
        elif isinstance(argument, VALUE_TYPES):
            # The bytes tell 0.0 from -0.0, and make a NaN equal itself.
            inexact = isinstance(argument, (float, np.inexact))
            key.append((type(argument), np.array(argument).tobytes() if inexact else argument))
            continue
        else:
            return None
        first = 0
        while arguments[first] is not argument:
            first += 1
        arrays.append(array)
        key.append((type(argument), array.descr, array.ndim, first, position(arrays, array)))
    return tuple(key)


cdef Py_ssize_t position(list arrays, cnp.ndarray array) noexcept:
    cdef Py_ssize_t i = 0
    while arrays[i] is not array:
        i += 1
    return i


@cython.final
@cython.no_gc
cdef class Item:
    cdef Recording recording
    cdef object finish
    cdef tuple arguments
    cdef list arrays, jobs, values
    cdef double cost


@cython.final
cdef class Backlog:
    # By signature: None, or a Recording and what makes a result of (arguments, values).
    cdef readonly dict recordings
    cdef list items
    cdef double cost, argument_bytes

    def __cinit__(self):
        self.recordings, self.items = {}, []

    def offer(self, tuple arguments not None):
        """Plan the call, or return False if the caller must make it."""
        cdef Item item = Item.__new__(Item)
        item.arguments, item.arrays, item.jobs = arguments, [], []
        entry = self.recordings.get(signature(arguments, item.arrays))
        if entry is None:
            return False
        item.recording, item.finish = entry
        try:
            if not item.recording.suits(item.arrays):
                return False
            item.values = item.recording.plan(item.arrays, item.jobs)
        except (ValueError, MemoryError):
            return False  # the call itself will say what is wrong
        for job in item.jobs:
            item.cost += (<Job>job).plan.cost
        self.items.append(item)
        self.cost += item.cost
        for array in item.arrays:
            self.argument_bytes += cnp.PyArray_NBYTES(array)
        return True

    def is_full(self, Py_ssize_t items_read):
        """Reading further ahead only gradually keeps a slow source's first results prompt."""
        return (
            len(self.items) >= min(items_read // 2, MOST_ITEMS) or self.cost >= FULL_COST
            or self.argument_bytes >= FULL_ARGUMENT_BYTES
        )

    def drain(self):
        """Run the planned calls and return their results."""
        cdef Item item
        cdef list items = self.items
        self.items, self.cost, self.argument_bytes = [], 0, 0
        cdef double shared_cost = 0 if interfere(items) else COST_TO_SPLIT
        run_side_by_side([item.jobs for item in items if item.cost < shared_cost])
        for job in [job for item in items if item.cost >= shared_cost for job in item.jobs]:
            run(job)
        return [item.finish(item.arguments, item.values) for item in items]


cdef bint interfere(list items) except -1:
    """Whether one item may write what another uses."""
    cdef Item item
    cdef Span span
    if not any([item.recording.written for item in items]):
        return False
    cdef list spans = []
    for index, item in enumerate(items):
        for number, array in enumerate(item.arrays):
            span = span_of(array)
            spans.append((span.low, span.high, index, number in item.recording.written))
    # Within a run of spans that meet, any write and any two items count as interference.
    end, users, written = 0, set(), False
    for low, high, index, is_written in sorted(spans):
        if low >= end:
            users, written = set(), False
        users.add(index)
        end, written = max(end, high), written or is_written
        if written and len(users) > 1:
            return True
    return False
