from tensorops._core.machine.registers cimport State, Step, Value

cdef enum:  # besides DECLINED, which has the formula evaluated first, and DONE
    PASSES = -2  # the step's general form may run ahead of the formula

cdef int only_moves(State* state, Step* step, Value* out) except -1
cdef int only_reads(State* state, Step* step, Value* out) except -1
cdef int defer_operator(State* state, Step* step, Value* out) except -1
cdef int defer_item(State* state, Step* step, Value* out) except -1
cdef int defer_set_item(State* state, Step* step, Value* out) except -1
cdef int defer_call(State* state, Step* step, Value* out) except -1
