from cpython.mem cimport PyMem_Malloc

cdef extern from "<fenv.h>" nogil:
    ctypedef struct FloatMode "fenv_t":  # rounding, and flushing to zero
        pass
    int get_float_mode "fegetenv"(FloatMode* mode) noexcept
    int set_float_mode "fesetenv"(const FloatMode* mode) noexcept

ctypedef void (*Role)(void* context, int rank) noexcept nogil

cdef double now() noexcept nogil
cdef void nap() noexcept nogil
cdef void* map_pages(size_t size) noexcept nogil
cdef void unmap_pages(void* start, size_t size) noexcept nogil
cdef void* remap_pages(void* start, size_t size, size_t new_size) noexcept nogil
cdef void prefer_huge_pages(void* start, size_t size) noexcept nogil
cdef long process_id() noexcept nogil
cdef bint on_main_thread() noexcept nogil
cdef bint handles_signals() noexcept
cdef bint was_forked() except -1
cdef void call_before_fork(void (*handler)() noexcept nogil) noexcept
cdef int startable_threads(int wanted) noexcept nogil
cdef void run_with_helpers(Role role, void* context, int helpers) noexcept nogil
cdef int openmp_limit() noexcept nogil
cdef int usable_cores() noexcept nogil
cdef void end_openmp_pool() noexcept nogil


cdef inline void* allocated(size_t size) except NULL:
    cdef void* memory = PyMem_Malloc(size)
    if memory == NULL:
        raise MemoryError
    return memory
