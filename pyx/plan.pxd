from libc.stdint cimport uint64_t

from tensorops._core.isa cimport Fold, Loop, Move
from tensorops._core.program cimport Instruction, Program
from tensorops._core.tiling cimport Axis

cdef enum:
    # Bytes that a pass reads and writes, from which its results are unlikely to stay in cache.
    BEYOND_CACHE = 32 << 20

# How the kernels reach an operand's part of a block.
cdef enum Access:
    BUFFERED  # gathered into a buffer, or scattered from one
    DIRECT  # where it lies
    STREAMED  # a contiguous output, copied from a buffer past the caches
    PANELLED  # a transposed input, gathered for many blocks at once

# A box of consecutive blocks: several tiles along one axis, and all of the axes that move faster.
cdef struct Panel:
    int axis
    Py_ssize_t depth
    Py_ssize_t padding  # elements between its rows

cdef struct Operand:
    char* data
    int itemsize
    bint aligned
    Loop swap  # null in native byte order
    Move move
    Access access
    Py_ssize_t buffer_size
    Panel panel
    # What to prefetch: this many cache lines a stage, from this offset to the block's corner.
    Py_ssize_t lines_ahead, ahead

cdef struct Reduction:  # see node.Reducer
    Fold fold, merge
    Loop fill, finish
    int slot
    int total_size
    uint64_t identity
    bint rounds, averages

# What the executor needs, as plain C. Blocks are numbered by a tile along the kept axes and a
# step along the reduced ones. A task is a run of whole tiles, or one segment of a tile's steps.
cdef struct Plan:
    int ndim
    Axis* axes
    Operand* operands
    Reduction* reductions
    Instruction* instructions
    uint64_t* constants
    int inputs, outputs, results, length, first_register, slots
    Py_ssize_t tiles, steps, tasks, tiles_per_task, segments, steps_per_segment
    Py_ssize_t block, kept_block  # the most elements in a block, and in its totals
    Py_ssize_t kept_size, reduced_size
    Py_ssize_t buffer_size
    int prefetching_stages  # a stage is a gather, an instruction, a fold or a store
    bint streams
    char* partials  # the totals of each segment, when a tile has several
    double cost
    int divided_by_zero

cdef int schedule(Plan* plan, Program program, Py_ssize_t size) except -1
cdef Py_ssize_t panel_extent(Plan* plan, Panel* panel, int axis) noexcept nogil
