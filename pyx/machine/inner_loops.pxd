cimport numpy as cnp

from tensorops._core.machine.registers cimport NUMBER_TYPES, Array, State, Value


cdef enum:  # after NumPy's type numbers
    WEAK_INT = NUMBER_TYPES, WEAK_FLOAT, WEAK_COMPLEX
    OPERAND_TYPES


cdef class Ufunc:
    cdef object ufunc
    cdef cnp.PyUFuncObject* table
    cdef bint is_exact  # on real numbers, however its loop is called
    cdef short rows[OPERAND_TYPES][OPERAND_TYPES]  # of its table, from 1; -1 if there is none

    cdef int row_for(self, int x, int y) except -2
    cdef int row_of_a_real(self) except -2
    cdef bint run(
        self, State* state, int row, char** data, Py_ssize_t* shape, Py_ssize_t* steps
    ) noexcept

cdef Ufunc ufunc_for(object ufunc)
cdef int type_in(Value* value, Value* spare) noexcept
cdef int apply(State* state, Ufunc ufunc, Value* x, Value* y, Value* out) except -1
cdef int reduce(
    State* state, Ufunc ufunc, Array* array, Value* axis, Value* keeps, Value* out
) except -1
cdef int multiply_matrices(State* state, Value* x, Value* y, Value* out) except -1
cdef int solve(State* state, Value* a, Value* b, Value* out) except -1
cdef bint is_clean(State* state) noexcept
