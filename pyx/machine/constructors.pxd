from tensorops._core.machine.registers cimport State, Value

cdef int from_items(State* state, Value* items, int dtype, Value* out) except -1
