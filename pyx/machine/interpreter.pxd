from cpython.object cimport PyObject

from tensorops._core.fusing.tracer cimport Site
from tensorops._core.machine.code cimport Code
from tensorops._core.machine.formulas cimport Formula
from tensorops._core.machine.registers cimport State, Step, Value
from tensorops._core.machine.stopwatch cimport Stopwatch

cdef enum:  # nanoseconds
    MOST_LOSS = 30_000


cdef class Machine:
    cdef State state
    cdef dict globals, codes
    cdef Formula formula
    cdef Stopwatch stopwatch  # or None
    cdef object errstate
    cdef Py_ssize_t runs, loads, refuels, depth
    cdef Code code  # that is running
    cdef Step* performing  # whose general form is running, if any is
    cdef Value result
    # Of a loop:
    cdef Site site
    cdef Step* turning
    cdef bint has_paused
    cdef long long place  # of its first cursor, as it paused
    # The step that Python has most often had to run:
    cdef Code worst_code
    cdef Step* worst

    cdef int start(self, double saving) except -1
    cdef int look_at_errstate(self) except -1
    cdef Code code_for(self, object program, PyObject* names)
    cdef Code free_code(self, Code code)
    cdef Code code_to_call(self, Step* step, PyObject* function)
    cdef bint bind(
        self, Code code, object function, Value** given, int total, tuple keywords
    ) except -1
    cdef Step* call(self, Step* step, object callee, int flow) except NULL
    cdef Step* perform(self, Step* step) except NULL
    cdef Step* defer(self, Step* step) except? NULL
    cdef Step* deferred(self, Step* step, Value* out) except NULL
    cdef int evaluate(self) except -1
    cdef int in_python(self, Step* step, object wrap) except -1
    cdef void count_saving(self) noexcept
    cdef int refuel(self, Step* step) except -1
    cdef bint must_pause(self) except -1
    cdef object interpret(self)
    cdef object run(self, Code code)

cdef bint is_traced() except -1
