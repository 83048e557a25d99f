from tensorops._core.machine.registers cimport State

cdef int learn_draws(State* state) except -1
