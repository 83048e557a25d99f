from tensorops._core.machine.registers cimport State, Value

cdef int binary(State* state, int op, Value* x, Value* y, Value* out) except -1
cdef int update(State* state, int op, Value* x, Value* y, Value* out) except -1
cdef int unary(State* state, int op, Value* x, Value* out) except -1
cdef int truth(Value* x) noexcept
