from tensorops._core.isa cimport Kernel

cdef enum Ordering:  # of a result in memory
    AS_A_UFUNC
    AS_A_COPY  # of its last operand, whose broadcast axes come innermost
    BY_ITS_RULE


cdef class Op:
    cdef readonly str name
    cdef readonly object row
    cdef object ufunc
    cdef bint binary, predicate, divides
    cdef Ordering ordering
    cdef Op on_bool, on_bits
    cdef void* rule  # a rules.Rule
    cdef void* shortcuts  # see api/shortcuts.pyx
    cdef list kernels
    cdef dict resolved
    cdef int[32][32] usual  # with no dtype asked for: the three resolved codes, packed, or 0

    cdef Kernel kernel(self, int code)
    cdef (int, int, int) resolve(self, int x, int y, int wanted) except *


cdef object NoKernel

cdef Op op_named(str name)
