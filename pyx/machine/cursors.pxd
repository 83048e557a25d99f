from libc.stdint cimport int64_t

from tensorops._core.machine.registers cimport State, Step, Value

cdef enum:
    MOST_RESULTS = 30

cdef int iterate(State* state, Step* step, Value* out) except -1
cdef int advance(State* state, Step* step, Value* out) except -1
cdef int unpack(State* state, Step* step, Value* out) except -1
cdef Py_ssize_t length_of(Value* sequence) noexcept
cdef bint take_over(State* state, object iterator, Value** cursors, int count) except -1
cdef int64_t place_of(Value* cursor) noexcept
