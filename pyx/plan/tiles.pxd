from tensorops._core.run.plan cimport Axis

cdef void sort_by_memory(Axis* axes, int* order, int ndim, int first, int last) noexcept
cdef void group_reduced(Axis* axes, int* order, int ndim) noexcept
cdef int merge(Axis* axes, int ndim, int operands) noexcept
cdef int crosswise_axis(Axis* axes, int ndim, int operand) noexcept
cdef void cut(
    Axis* axes, int ndim, Py_ssize_t block, Py_ssize_t vector, int crosswise, int long_row
) noexcept
cdef bint is_contiguous(Axis* axes, int ndim, int operand, Py_ssize_t itemsize) noexcept
cdef Py_ssize_t adopt_pitches(Axis* axes, int ndim, int operand, Py_ssize_t itemsize) noexcept
cdef bint has_pitches(Axis* axes, int ndim, int operand, Py_ssize_t itemsize) noexcept
