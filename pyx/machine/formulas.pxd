from cpython.object cimport PyObject

from tensorops._core.lazy.trace cimport Trace
from tensorops._core.machine.registers cimport Array, State, Value
from tensorops._core.plan.overlap cimport Span

cdef enum:
    MOST_TERMS = 160
    MOST_HELD = 48

cdef enum Storing:
    NEVER  # the term is an input, or a later one has taken its array
    IF_WANTED  # its array is new, and so may die before the formula runs
    ALWAYS

cdef struct Term:  # an op on earlier terms; or with no op, an input array or a number
    PyObject* op
    int count
    int sources[3]
    int dtypes[3]  # that they are cast to
    int dtype
    int axis, shift  # of a roll
    Storing storing
    Array* array  # a reference; or NULL
    Span span
    double number[2]  # as its dtype has it
    bint is_fixed  # the number's value chooses the kernel

cdef struct Call:  # of an op, which is to be a term
    Term term
    Value* operands[3]


cdef class Formula:
    cdef State* state
    cdef Trace trace  # which is always empty, and has the meaning
    cdef Term terms[MOST_TERMS]
    cdef int length, arrays
    cdef dict plans
    cdef object error  # that a signal's handler has raised during `evaluate`

    cdef int add(self, Call* call, Array* destination, Value* out) except -1
    cdef bint awaits(self, Array* array) noexcept
    cdef bint has_written(self, Array* array) noexcept
    cdef void evaluate(self) noexcept

cdef Formula new_formula(State* state)
