"""Quantiles along an axis, on every core: by a network, by selection or by brackets."""

cimport numpy as cnp
from libc.stdint cimport int32_t

from tensorops._core.kernels.orders cimport drop_nan, select, sort_columns
from tensorops._core.plan.brackets cimport MOST_BRACKETS, by_brackets
from tensorops._core.plan.lanes cimport (
    Lanes, has_results, interpolated, load, lower_rank, write, write_nan,
)
from tensorops._core.scalar.numbers cimport real
from tensorops._core.base.dtypes cimport (
    FLOAT32, FLOAT64, NAMES, TYPES, code_of, is_float, is_signed,
)
from tensorops._core.kernels.isa cimport GATHER, find_kernel
from tensorops._core.threads.team cimport Worker, run_tasks

cnp.import_array()

cdef enum:
    LONGEST_SORTED = 128  # elements of a lane
    SORTED_TOGETHER = 64  # lanes
    WORTH_A_TILE = 16  # lanes that are neighbours in memory, and so share cache lines
    LARGEST_TILE = 1 << 16  # elements
    SHORTEST_BRACKETED = 1 << 16  # unless there are lanes enough to share among the threads
    ALWAYS_BRACKETED = 1 << 20

cdef double COST = 3  # nanoseconds an element


cdef inline void write_all(
    Lanes* lanes, char* out, const real* lane, Py_ssize_t step, Py_ssize_t count
) noexcept nogil:
    """From a lane that is in order where it matters."""
    cdef Py_ssize_t k, rank
    for k in range(lanes.wanted):
        rank = lower_rank(lanes, k, count)
        write(lanes, out, k, interpolated(
            lanes, k, count, lane[rank * step], lane[min(rank + 1, count - 1) * step]
        ))


cdef inline Py_ssize_t list_ranks(Lanes* lanes, Py_ssize_t count, Py_ssize_t* ranks) noexcept nogil:
    cdef Py_ssize_t listed = 0, k, rank
    for k in range(2 * lanes.wanted):
        rank = lower_rank(lanes, k // 2, count) + k % 2
        if rank < count and (not listed or rank > ranks[listed - 1]):
            ranks[listed] = rank
            listed += 1
    return listed


cdef void rank_tile(Lanes* lanes, Py_ssize_t task, Py_ssize_t* ranks, real* block) noexcept nogil:
    cdef Py_ssize_t group = task // lanes.tiles, first = task % lanes.tiles * lanes.tile
    cdef Py_ssize_t width = min(lanes.tile, lanes.count - first), n = lanes.length, i, count
    cdef char* corner = lanes.data + group * lanes.group_stride + first * lanes.lane_stride
    cdef char* out = lanes.out + group * lanes.out_group_stride + first * lanes.out_lane_stride
    cdef char* spare = <char*>(block + width * n)
    cdef int32_t[SORTED_TOGETHER] counts
    cdef bint sorts = n <= LONGEST_SORTED and width >= 4
    if sorts:
        load(lanes, block, spare, corner, n, lanes.stride, width, lanes.lane_stride)
        sort_columns(block, n, width, counts)
    else:
        load(lanes, block, spare, corner, width, lanes.lane_stride, n, lanes.stride)
    for i in range(width):
        count = counts[i] if sorts else drop_nan(block + i * n, n)
        if not has_results(lanes, count):
            write_nan(lanes, out)
        elif sorts:
            write_all(lanes, out, block + i, width, count)
        else:
            select(block + i * n, count, ranks, list_ranks(lanes, count, ranks))
            write_all(lanes, out, block + i * n, 1, count)
        out += lanes.out_lane_stride


cdef void tile_task(Worker* worker, Py_ssize_t task) noexcept nogil:
    cdef Lanes* lanes = <Lanes*>worker.context
    cdef Py_ssize_t* ranks = <Py_ssize_t*>worker.scratch
    if lanes.in_double:
        rank_tile(lanes, task, ranks, <double*>(ranks + 2 * lanes.wanted))
    else:
        rank_tile(lanes, task, ranks, <float*>(ranks + 2 * lanes.wanted))


cdef int by_tiles(Lanes* lanes) except -1:
    cdef Py_ssize_t n = lanes.length
    lanes.tile = SORTED_TOGETHER if n <= LONGEST_SORTED else min(WORTH_A_TILE, LARGEST_TILE // n)
    lanes.tile = max(min(lanes.tile, lanes.count), 1)
    lanes.tiles = (lanes.count - 1) // lanes.tile + 1
    cdef size_t size = (8 if lanes.in_double else 4) + lanes.itemsize * (lanes.cast != NULL)
    return run_tasks(
        tile_task, lanes, lanes.groups * lanes.tiles,
        2 * lanes.wanted * sizeof(Py_ssize_t) + lanes.tile * n * size,
        COST * lanes.groups * lanes.count * n,
    )


cdef int one_by_one(Lanes* lanes, double deviations) except -1:
    cdef Lanes one = lanes[0]
    cdef Py_ssize_t group, lane
    one.groups = one.count = 1
    for group in range(lanes.groups):
        for lane in range(lanes.count):
            one.data = lanes.data + group * lanes.group_stride + lane * lanes.lane_stride
            one.out = lanes.out + group * lanes.out_group_stride + lane * lanes.out_lane_stride
            if not (
                by_brackets[double](&one, one.data, one.out, deviations, 0) if one.in_double
                else by_brackets[float](&one, one.data, one.out, deviations, 0)
            ):
                by_tiles(&one)
    return 0


def write_quantiles(
    cnp.ndarray x not None, cnp.ndarray out not None, cnp.ndarray fractions not None,
    cnp.ndarray places not None, bint skips_nan, bint is_median, double deviations,
):
    """Set out[i, places[k], j] to the quantile of x[i, :, j] at fractions[k], which ascend.

    x has native integers, float32 or float64, and out floats. Neither is empty. A bracket reaches
    that many standard deviations to each side.
    """
    cdef Lanes lanes
    cdef int code = code_of(x.descr)
    cdef int across = 2 if x.shape[2] >= min(x.shape[0], WORTH_A_TILE) else 0
    lanes.data, lanes.itemsize = x.data, TYPES[code].size
    lanes.groups, lanes.length, lanes.count = x.shape[2 - across], x.shape[1], x.shape[across]
    lanes.group_stride, lanes.lane_stride = x.strides[2 - across], x.strides[across]
    lanes.stride, lanes.gather, lanes.cast = x.strides[1], GATHER[lanes.itemsize], NULL
    lanes.in_double = code != FLOAT32 and lanes.itemsize > 2
    if not is_float(code):
        lanes.cast = find_kernel(f"to_{NAMES[FLOAT64 if lanes.in_double else FLOAT32]}", code).loop
    lanes.out, lanes.gives_double = out.data, code_of(out.descr) == FLOAT64
    lanes.out_group_stride, lanes.out_lane_stride = out.strides[2 - across], out.strides[across]
    lanes.out_stride, lanes.wanted = out.strides[1], out.shape[1]
    lanes.fractions, lanes.places = <double*>fractions.data, <Py_ssize_t*>places.data
    lanes.skips_nan, lanes.is_median = skips_nan, is_median
    lanes.wraps_at = TYPES[code].highest + 1.0 if is_signed(code) else 0
    if lanes.wanted <= MOST_BRACKETS and lanes.length >= (
        SHORTEST_BRACKETED if lanes.groups * lanes.count < WORTH_A_TILE else ALWAYS_BRACKETED
    ):
        one_by_one(&lanes, deviations)
    else:
        by_tiles(&lanes)
