from tensorops._core.kernels.isa cimport Kernel

cdef Kernel loop_kernel(object ufunc, int code, int result, tuple are_single, float cost)
