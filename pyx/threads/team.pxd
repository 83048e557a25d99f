from cpython.ref cimport PyObject

from tensorops._core.base.system cimport FloatMode

cdef struct Team

cdef struct Worker:
    Team* team
    void* context
    char* scratch  # aligned to a cache line, and starting with a null pointer
    bint polls  # whether it is this worker that lets Python handle signals
    double unclocked  # the cost of its work since it read the clock
    Py_ssize_t next_task, end  # its share, from which idle workers steal
    char[128] padding  # keeps workers off each other's cache lines

ctypedef void (*Task)(Worker* worker, Py_ssize_t index) noexcept nogil

cdef struct Team:
    Task task
    double task_cost
    Worker* workers
    int size
    Py_ssize_t stopped, working
    bint polls  # whether the caller is the thread that handles signals
    double next_poll
    double began, finished  # when the caller started on its tasks, and ran out of them
    FloatMode mode  # the caller's
    PyObject* meanwhile  # borrowed, or null
    PyObject* errors  # likewise
    PyObject* variables  # the caller's context, if there is a list of errors

cdef bint interrupted(Worker* worker, double cost) noexcept nogil
cdef void* reserve_scratch(size_t scratch) except? NULL
cdef void end_reserve(void* outer) noexcept
cdef int run_tasks(
    Task task, void* context, Py_ssize_t count, size_t scratch, double cost, bint must_end=*,
    object meanwhile=*, list errors=*,
) except -1


cdef inline void raise_any() except *:
    """Raise the exception that C code has left on this thread, if any."""
