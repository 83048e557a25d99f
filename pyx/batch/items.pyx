"""The course of a batch: plan items while recordings suit them, run those, yield in order.

Recordings are shared only for as long as no code has run that could change what the function does.
"""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals

from tensorops._core.batch.backlog cimport Backlog
from tensorops._core.fusing.entry cimport IS_OFF
from tensorops._core.base.errstate cimport only_numpy_will_do
from tensorops._core.batch.shared_calls cimport SharedCall, record_item, signature
from tensorops._core.fusing.routines cimport Wrapper

cnp.import_array()

cdef enum:
    MOST_ITEMS = 64
    MOST_RECORDINGS = 64
    FULL_BYTES = 32 << 20  # of the arguments and results that wait

cdef tuple INERT_TYPES = (list, tuple, range, cnp.ndarray)  # whose iterators run no user's code


cdef inline double bytes_in(list arrays) noexcept:
    cdef double total = 0
    for array in arrays:
        total += cnp.PyArray_NBYTES(<cnp.ndarray>array)
    return total


@cython.final
cdef class Batch:
    cdef Wrapper fused
    cdef tuple names, shared  # of the keyword arguments
    cdef object rows
    cdef bint shares
    cdef Py_ssize_t index  # of the first item that is neither done nor planned
    cdef tuple row  # that item, once it is read
    cdef bint needs_body
    cdef object error  # which waits for the results before it
    cdef dict shared_calls  # by signature
    cdef Backlog backlog
    cdef list waiting  # a SharedCall, the arguments and the outputs of each item in the backlog
    cdef double waiting_bytes

    def __init__(self, Wrapper fused not None, tuple columns not None, dict kwargs not None):
        self.fused, self.names, self.shared = fused, tuple(kwargs), tuple(kwargs.values())
        self.rows = zip(*columns, strict=True)
        self.shares = not IS_OFF and all([type(column) in INERT_TYPES for column in columns])
        self.backlog, self.shared_calls, self.waiting = Backlog(), {}, []

    def results(self):
        while True:
            PyErr_CheckSignals()  # no Python code need run between items
            self.plan()
            if self.waiting:
                yield from self.drain()
            elif self.error is not None:
                raise self.take_error()
            elif self.row is None:
                return
            else:
                yield self.call()

    cdef object take_error(self):
        error, self.error = self.error, None  # or its traceback would close a cycle
        return error

    cpdef int plan(self) except -1:
        """Add items to the backlog until it is full, or one of them cannot join it."""
        try:
            while not (self.needs_body or self.error is not None or self.is_full()):
                if self.row is None:
                    self.row = next(self.rows, None)
                if self.row is None:
                    self.rows = iter(())
                    break
                if not self.offer(self.row + self.shared):
                    break
                self.row, self.index = None, self.index + 1
        except Exception as error:
            if self.row is not None:  # what the columns raise is no item's error
                self.blame_item(error)
            self.error = error
        return 0

    cdef int blame_item(self, object error) except -1:
        error.add_note(f"in batch item {self.index}")
        return 0

    cdef bint is_full(self) except -1:
        """Reading further ahead only gradually keeps a slow source's first results prompt."""
        return (
            len(self.waiting) >= min(max(self.index // 2, 1), MOST_ITEMS)
            or self.backlog.is_full() or self.waiting_bytes >= FULL_BYTES
        )

    cdef bint offer(self, tuple arguments) except -1:
        """Plan the item from a recording, unless it must wait for a drain or needs the body."""
        cdef list arrays = [], jobs = [], outputs = None
        cdef SharedCall shared_call = None
        if self.shares and not only_numpy_will_do():
            shared_call = self.shared_calls.get(signature(arguments, arrays))
        cdef bint writes = shared_call is not None and shared_call.recording.writes
        if shared_call is not None and not (writes and self.is_stale_after(arrays)):
            try:
                outputs = shared_call.bind(arrays, jobs)
            except (ValueError, IndexError, MemoryError):
                pass  # the body will say what is wrong, or catch it
        if outputs is None:
            self.needs_body = True
            return False
        self.backlog.add(jobs, writes)
        self.waiting.append((shared_call, arguments, outputs))
        self.waiting_bytes += bytes_in(arrays) + bytes_in(outputs)
        return True

    cdef list drain(self):
        """Finish the planned items. Planning is serial, so it goes on while workers run them."""
        cdef Backlog backlog = self.backlog
        cdef list waiting = self.waiting
        self.backlog, self.waiting, self.waiting_bytes = Backlog(), [], 0
        backlog.run(self.plan)
        return [
            (<SharedCall>shared_call).result(arguments, outputs)
            for shared_call, arguments, outputs in waiting
        ]

    cdef object call(self):
        try:
            return self.run_body(self.row)
        except Exception as error:
            self.blame_item(error)
            raise
        finally:
            self.row, self.index, self.needs_body = None, self.index + 1, False

    cdef object run_body(self, tuple row):
        """Keep a recording that can serve other items."""
        cdef list arrays = []
        key = signature(row + self.shared, arrays) if self.shares else None
        if key is None or key in self.shared_calls:
            result = self.fused(*row, **dict(zip(self.names, self.shared)))
        else:
            if len(self.shared_calls) == MOST_RECORDINGS:
                self.shared_calls.clear()
            result, self.shared_calls[key] = record_item(self.fused, row + self.shared, self.names)
        cdef SharedCall shared_call = self.shared_calls.get(key)
        if shared_call is None or shared_call.recording.writes and self.is_stale_after(arrays):
            self.shares = False
            self.shared_calls.clear()
        return result

    cdef bint is_stale_after(self, list written) except -1:
        """Whether a recording holds any of the arrays as a constant."""
        for shared_call in self.shared_calls.values():
            if (<SharedCall>shared_call).borrows(written):
                return True
        return False
