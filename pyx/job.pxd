from libc.stdint cimport uint64_t

from tensorops._core.isa cimport Fold, Loop, Move
from tensorops._core.program cimport Instruction, Program
from tensorops._core.tiling cimport Axis

cdef struct Operand:
    char* data
    int itemsize
    bint direct  # kernels use it where it lies, not through a buffer
    Move move
    Loop swap  # null in native byte order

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
    Py_ssize_t reduced_size
    Py_ssize_t buffer_size
    char* partials  # the totals of each segment, when a tile has several
    double cost
    int divided_by_zero


cdef class Job:
    cdef Plan plan
    cdef readonly Program program
    cdef readonly list arrays  # inputs, outputs and the reductions' results


cdef Job plan_job(Program program, list arrays)
