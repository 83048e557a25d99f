cdef enum:
    MAX_DIMS = 64
    CACHE_LINE = 64

cdef struct Axis:
    Py_ssize_t length
    Py_ssize_t* strides  # by operand
    bint reduced
    Py_ssize_t tile  # a block's extent
    Py_ssize_t tiles

cdef void sort_by_memory(Axis* axes, int* order, int ndim, int first, int last) noexcept
cdef void group_reduced(Axis* axes, int* order, int ndim) noexcept
cdef int merge(Axis* axes, int ndim, int operands) noexcept
cdef int crosswise_axis(Axis* axes, int ndim, int operand) noexcept
cdef void cut(Axis* axes, int ndim, Py_ssize_t block, int crosswise, bint by_row) noexcept
cdef bint is_contiguous(Axis* axes, int ndim, int operand, Py_ssize_t itemsize) noexcept
