from tensorops._core.machine.registers cimport Run, Step

ctypedef double (*RealFunction)(double x) noexcept nogil

cdef enum:
    FEWEST_LANES = 24  # fewer rounds are quicker in order than as a block

cdef enum Builtin:  # those that have typed steps
    UNTYPED, OF_A_REAL, UFUNC, POWER, ABS, MIN, MAX, LEN, TO_INT, TO_FLOAT

cdef Run for_move(Step* step) noexcept
cdef Run for_store(Step* step) noexcept
cdef Run for_clear(Step* step) noexcept
cdef Run for_binary(Step* step) noexcept
cdef Run for_unary(Step* step) noexcept
cdef Run for_branch(Step* step) noexcept
cdef Run for_test(Step* step) noexcept
cdef Run for_jump(Step* step) noexcept
cdef Run for_enter(Step* step) noexcept
cdef Run for_repeat(Step* step) noexcept
cdef Run for_iterate(Step* step) noexcept
cdef Run for_next(Step* step) noexcept
cdef Run for_item(Step* step) noexcept
cdef Run for_set_item(Step* step) noexcept
cdef Run for_module_attribute(Step* step) noexcept
cdef Run for_builtin(Step* step, Builtin builtin) noexcept
