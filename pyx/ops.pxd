from tensorops._core.dtypes cimport CODES
from tensorops._core.isa cimport Kernel, Loop

cdef enum:
    UNSET = -1  # in place of a dtype: no second operand, or no dtype asked for

cdef struct Shortcut:  # see quick.pyx
    bint known
    Loop loop  # null if there is none
    int result
    bint takes_scalars
    float cost
    int traffic  # bytes an element


cdef class Op:
    cdef str name
    cdef object row
    cdef object ufunc
    cdef bint predicate
    cdef Op on_bool
    cdef void* rule  # a lowering.Rule
    cdef list kernels
    cdef dict resolved
    cdef Shortcut[CODES] shortcuts

    cdef Kernel kernel(self, int code)
    cdef (int, int, int) resolve(self, int x, int y, int wanted) except *


cdef Op op_named(str name)
