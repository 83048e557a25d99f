from tensorops._core.machine.registers cimport State, Step, Value

cdef int number_of_attribute(str name) except -1
cdef int get_attribute(State* state, Step* step, Value* out) except -1
cdef int get_method(State* state, Step* step, Value* out) except -1
cdef int set_attribute(State* state, Step* step, Value* out) except -1
