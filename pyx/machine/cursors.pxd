from libc.stdint cimport int64_t

from tensorops._core.machine.registers cimport State, Step, Value

cdef enum:
    MOST_RESULTS = 30

cdef bint start_counter(int64_t start, int64_t stop, int64_t stride, Value* counter) noexcept
cdef int iterate(State* state, Step* step, Value* out) except -1
cdef int advance(State* state, Step* step, Value* out) except -1
cdef int unpack(State* state, Step* step, Value* out) except -1
cdef Py_ssize_t length_of(Value* sequence) noexcept
cdef bint take_over(State* state, object iterator, Value** cursors, int count) except -1
cdef int64_t place_of(Value* cursor) noexcept
