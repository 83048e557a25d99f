"""How kernels are called."""

ctypedef char* Address

# Every kernel that computes. operands[0] is the result and the inputs follow: n > 0 contiguous,
# aligned elements each. The result may be an input of equal item size. `scalars` is 1 or 2 if the
# first or second input is a single element, else 0. The status is 0 unless a kernel says otherwise.
ctypedef int (*Loop)(
    char** operands, Py_ssize_t n, int scalars, const void* parameters
) noexcept nogil

# A gather into contiguous rows, `width` bytes apart, from a grid of any strides; or a scatter back.
ctypedef void (*Move)(
    void* block, Py_ssize_t width, char* grid, Py_ssize_t row_stride, Py_ssize_t column_stride,
    Py_ssize_t rows, Py_ssize_t columns,
) noexcept nogil

cdef enum:
    MOST_SOURCES = 3
    STATE_FIELDS = 3  # of eight bytes each: the most that a reduction keeps for one result
    LARGEST_STRIP = 2048  # bytes: a strip of float32, widened
    LEAF = 128  # the most elements that NumPy sums without halving them
    ADDRESS_OF_ZERO = 8  # to the gather that counts: see plan/positions.pyx. A null one means none.

cdef struct Folding:  # the parameters of a reduction's kernels: see folds.pxd
    Py_ssize_t outer, rows, columns
    Py_ssize_t rows_before  # that the state has seen; in a merge, the states
    Py_ssize_t stride  # bytes between the fields of the state
    Py_ssize_t count  # of the elements behind a finished result
    Py_ssize_t pitch  # elements between the rows of a float sum's transposed block; or 0
    double* spare  # with a pitch, room for five fields, which a thread's stack may not have
    # For pairwise.pyx: whether the rows are runs, the place of the block's first among all that
    # are behind a result, and how many NumPy takes at a time, if not all.
    bint has_runs
    Py_ssize_t first_row, chunk

cdef struct Tree:  # the state of a part of a run, as pairwise.pyx sums it; its sums follow it
    double total
    Py_ssize_t start, end  # the elements that it has seen
    Py_ssize_t count  # of the sums: at most two for each level, and one for each chunk
    double[2][LEAF] leaves  # the elements of those that its start and its end cut

cdef struct Step:  # the parameters of a chain's kernel are its steps: see chains.pyx.in
    int opcode
    int[3] slots  # indices into the operands
    short[3] strides  # bytes an element; 0 for a scalar, and for a place that holds one strip
    short[3] aheads  # the bytes from the strip to one that the step prefetches, or 0
