from tensorops._core.machine.code cimport Code
from tensorops._core.machine.registers cimport Step

cdef enum Spender:
    THE_MACHINE, PYTHON


cdef class Stopwatch:
    cdef double since
    cdef list timed, waiting  # pairs of a code and a step's index

    cdef int add(self, Code code, Step* step, Spender spender, double time) except -1
    cdef double lap(self) noexcept
    cdef int charge(self, Code code, Step* step, Spender spender=*) except -1
    cdef int charge_typed(self, Code code, Step* first, Step* end) except -1
    cdef int charge_deferred(self, Code code, Step* step) except -1
    cdef int charge_formula(self) except -1
    cdef list read(self)

cdef Stopwatch new_stopwatch()
