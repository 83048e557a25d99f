cimport numpy as cnp

from tensorops._core.base.dtypes cimport Cell
from tensorops._core.kernels.isa cimport Kernel
from tensorops._core.graph.ops cimport Op
from tensorops._core.plan.program cimport Program


cdef class Folder:
    cdef Program program
    cdef Kernel cast  # the last before the fold, if there is any
    cdef int code  # of the result

    cdef bint fold_block(self, cnp.ndarray array, Cell* result) noexcept
    cdef cnp.ndarray fold(self, cnp.ndarray array, bint keepdims)


cdef Folder folder_of(Op op, int code, int ndim, object axis, bint in_numpys_order)
