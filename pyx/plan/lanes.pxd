"""The runs of elements whose quantiles are wanted: how to load one, and to write its results."""

from libc.math cimport NAN

from tensorops._core.kernels.signatures cimport Address, Loop, Move
from tensorops._core.scalar.numbers cimport real

cdef struct Lanes:
    # Groups of lanes of elements, with strides in bytes.
    char* data
    Py_ssize_t groups, count, length
    Py_ssize_t group_stride, lane_stride, stride
    int itemsize
    Move gather
    Loop cast  # of integers to the float that they are compared in, or null
    bint in_double
    # The same for the results, of which each lane has one for each fraction.
    char* out
    Py_ssize_t out_group_stride, out_lane_stride, out_stride
    bint gives_double
    const double* fractions  # ascending
    const Py_ssize_t* places  # of each among the results
    Py_ssize_t wanted
    bint skips_nan, is_median
    double wraps_at  # the gap between two signed integers that NumPy's subtraction wraps
    Py_ssize_t tile, tiles  # the lanes of a task, and the tasks of a group


cdef inline void load(
    Lanes* lanes, real* block, char* spare, char* corner, Py_ssize_t rows, Py_ssize_t row_stride,
    Py_ssize_t columns, Py_ssize_t column_stride,
) noexcept nogil:
    """Integers go by way of `spare`."""
    cdef Address[2] operands = [<char*>block, <char*>block]
    if lanes.cast != NULL:
        operands[1] = spare
    lanes.gather(
        operands[1], columns * lanes.itemsize, corner, row_stride, column_stride, rows, columns
    )
    if lanes.cast != NULL:
        lanes.cast(operands, rows * columns, 0, NULL)


cdef inline bint has_results(Lanes* lanes, Py_ssize_t count) noexcept nogil:
    """Whether a lane with so many elements besides NaN gives anything but NaN."""
    return count == lanes.length or lanes.skips_nan and count


cdef inline Py_ssize_t lower_rank(Lanes* lanes, Py_ssize_t k, Py_ssize_t count) noexcept nogil:
    return <Py_ssize_t>((count - 1) * lanes.fractions[k])


cdef inline void write(Lanes* lanes, char* out, Py_ssize_t k, double value) noexcept nogil:
    if lanes.gives_double:
        (<double*>(out + lanes.places[k] * lanes.out_stride))[0] = value
    else:
        (<float*>(out + lanes.places[k] * lanes.out_stride))[0] = <float>value


cdef inline void write_nan(Lanes* lanes, char* out) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(lanes.wanted):
        write(lanes, out, k, NAN)


cdef inline double interpolated(
    Lanes* lanes, Py_ssize_t k, Py_ssize_t count, real low, real high
) noexcept nogil:
    """Between the elements of the lower rank and the next, rounding where NumPy does."""
    cdef double part = (count - 1) * lanes.fractions[k] - lower_rank(lanes, k, count)
    # Which of two unlike zeros has a rank may depend on the threads.
    low, high = low + <real>0, high + <real>0
    if lanes.is_median:
        return low if count & 1 else (low + high) / <real>2
    cdef real gap = high - low
    if lanes.wraps_at and gap >= lanes.wraps_at:
        gap -= <real>(2 * lanes.wraps_at)
    if lanes.gives_double:
        return low + gap * part if part < 0.5 else high - gap * (1 - part)
    return low + gap * <real>part if part < 0.5 else high - gap * <real>(1 - part)
