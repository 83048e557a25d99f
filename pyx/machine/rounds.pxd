from tensorops._core.machine.registers cimport State, Step

cdef bint run_block(State* state, Step* last) except -1
