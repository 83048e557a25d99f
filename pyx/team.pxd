cdef struct Team

cdef struct Worker:
    Team* team
    void* context
    char* scratch  # aligned to a cache line, and starting with a null pointer
    bint polls  # whether it is this worker that lets Python handle signals
    unsigned int checks
    Py_ssize_t next_task, end  # its share, from which idle workers steal
    char[128] padding  # keeps workers off each other's cache lines

ctypedef void (*Task)(Worker* worker, Py_ssize_t index) noexcept nogil

cdef struct Team:
    Task task
    Worker* workers
    int size
    int stopped
    double next_poll
    double finished  # when the caller ran out of tasks
    double began

cdef bint interrupted(Worker* worker) noexcept nogil
cdef int run_tasks(
    Task task, void* context, Py_ssize_t count, size_t scratch, double cost
) except -1
