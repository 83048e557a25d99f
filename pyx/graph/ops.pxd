from tensorops._core.base.dtypes cimport TYPES
from tensorops._core.kernels.isa cimport Kernel

cdef enum Ordering:  # of a result in memory
    AS_A_UFUNC
    AS_A_COPY  # of its last operand, whose broadcast axes come innermost
    BY_ITS_RULE


cdef class Op:
    cdef readonly str name
    cdef readonly object row
    cdef object ufunc
    cdef bint binary, predicate, divides
    cdef bint is_total  # a sum, a mean or a product
    cdef float cost
    cdef Ordering ordering
    cdef Op on_bool, on_bits
    cdef int own_bits  # the least kind of dtype on which its bits may not be NumPy's; or 0
    cdef bint only_zeros  # they differ only in the choice between -0 and +0
    cdef void* rule  # a rules.Rule
    cdef void* numpy_rule  # a meaning.NumPyRule, or null
    cdef void* shortcuts  # see quick/shortcuts.pyx
    cdef list kernels
    cdef dict resolved
    cdef int[32][32] usual  # with no dtype asked for: the three resolved codes, packed, or 0

    cdef Kernel kernel(self, int code)
    cdef (int, int, int) resolve(self, int x, int y, int wanted) except *


cdef inline bint has_own_bits(Op op, int code) noexcept:
    """When it computes in that dtype."""
    return 0 < op.own_bits <= TYPES[code].kind

cdef object NoKernel

cdef Op op_named(str name)
