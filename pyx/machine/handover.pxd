from tensorops._core.machine.code cimport Code
from tensorops._core.machine.registers cimport State, Step

cdef int hand_over(State* state, Code code, Step* step, object wrap) except -1
cdef int pass_through(State* state, Code code, Step* step, object error) except -1
cdef int run_fragment(State* state, Code code, Step* step) except -1
cdef int raise_again(object error) except -1
