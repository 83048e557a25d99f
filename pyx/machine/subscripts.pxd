from tensorops._core.machine.registers cimport State, Step, Value

cdef int get_item(State* state, Step* step, Value* out) except -1
cdef int set_item(State* state, Step* step, Value* out) except -1
cdef int view_to_set(State* state, Step* step, Value* out) except -1
cdef int item_at(State* state, Value* sequence, Py_ssize_t index, Value* out) except -1
cdef bint is_plain_key(object key) noexcept
