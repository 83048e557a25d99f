from tensorops._core.machine.inner_loops cimport Ufunc
from tensorops._core.machine.registers cimport State, Value

cdef Ufunc ufunc_behind(int op, Value* x, Value** y)

cdef int binary(State* state, int op, Value* x, Value* y, Value* out) except -1
cdef int update(State* state, int op, Value* x, Value* y, Value* out) except -1
cdef int unary(State* state, int op, Value* x, Value* out) except -1
cdef int truth(Value* x) noexcept
