# An elementwise loop over n > 0 contiguous, aligned elements; out may be an input of equal size.
# `scalars` is 1 or 2 if x or y is a single element, else 0. It returns whether it divided by 0.
ctypedef int (*Loop)(void* x, void* y, void* z, void* out, Py_ssize_t n, int scalars) noexcept nogil

# A gather into contiguous rows, `width` bytes apart, from a grid of any strides; or a scatter back.
ctypedef void (*Move)(
    void* block, Py_ssize_t width, char* grid, Py_ssize_t row_stride, Py_ssize_t column_stride,
    Py_ssize_t rows, Py_ssize_t columns,
) noexcept nogil

# See kernel/folds.pxd. Only float sums use `recent` and `rows_before`.
ctypedef void (*Fold)(
    void* x, void* totals, double* recent,
    Py_ssize_t outer, Py_ssize_t rows, Py_ssize_t columns, Py_ssize_t rows_before,
) noexcept nogil


cdef class Kernel:
    cdef readonly str name
    cdef void* address
    cdef float cost  # nanoseconds an element
    cdef bint takes_scalars
    cdef bint takes_bounds  # y and z are always single elements


cdef void* address_of(str name, int code) except NULL
cdef Kernel find_kernel(str name, int code, float cost=*, bint takes_scalars=*)
