from tensorops._core.machine.inner_loops cimport Ufunc
from tensorops._core.machine.registers cimport State, Step, Value
from tensorops._core.machine.typed_steps cimport Builtin, RealFunction

cdef enum:
    MOST_ARGUMENTS = 8

cdef struct Arguments:
    int count
    Value* at[MOST_ARGUMENTS]  # by parameter; NULL for one that was not given

ctypedef int (*Function)(State* state, Native native, Arguments* given, Value* out) except -1


cdef class Native:
    cdef Function function
    cdef Function defer  # makes it a term of the formula; or NULL
    cdef tuple names  # of its parameters
    cdef int least, most  # arguments; and of those that may be positional
    cdef int variant
    cdef object original, target
    cdef Ufunc ufunc
    cdef Builtin builtin
    cdef RealFunction of_a_real

cdef Native define(
    object original, Function function, str parameters, int variant=*, object target=*
)
cdef Native make(object original, Function function, str parameters, int variant=*, object target=*)
cdef int register(Native native) except -1
cdef Native native_for(object callee)
cdef Native bound_native(Step* step, Value* receiver, Arguments* given)
cdef int call_native(State* state, Step* step, Value* out) except -1
cdef int pure(State* state, Native native, Arguments* given, Value* out) except -1
