"""What the executor needs to know of a pass, as plain C."""

from tensorops._core.kernels.signatures cimport MOST_SOURCES, Loop, Move, Step

cdef struct Axis:
    Py_ssize_t length
    Py_ssize_t* strides  # by operand
    Py_ssize_t* shifts  # likewise, of inputs that are rolled along it; null if none is
    bint reduced
    Py_ssize_t tile  # a block's extent
    Py_ssize_t tiles
    Py_ssize_t pitch  # elements from one index to the next in a block with gaps; 0 if dense

# How the kernels reach an operand's part of a block.
cdef enum Access:
    BUFFERED  # gathered into a buffer, or scattered from one
    DIRECT  # where it lies
    IN_PLACE  # an output that is an input too: buffered where a chain would do a strip twice
    STREAMED  # a contiguous output that goes past the caches, from a chain or else from a buffer
    PANELLED  # a transposed input, gathered for many blocks at once
    WRAPPED  # a rolled input: where it lies, but buffered in the blocks where it wraps around
    LAGGED  # an output that overlaps an input: held back, as plan/lag.pyx tells

# A box of consecutive blocks: several tiles along one axis, and all of the axes that move faster.
cdef struct Panel:
    int axis
    Py_ssize_t depth
    Py_ssize_t padding  # elements between its rows

cdef struct Operand:
    char* data
    int itemsize
    int parts  # whose bytes swap separately
    bint aligned, is_rolled
    Loop swap  # null in native byte order
    Move move
    Access access
    Py_ssize_t buffer_size
    Py_ssize_t held_offset  # of a LAGGED output, within what is held of a block
    int streaming_strip  # of the chain that streams a STREAMED output, or 0
    Panel panel
    # What to prefetch: this many cache lines a stage, from this offset to the block's corner.
    Py_ssize_t lines_ahead, ahead

cdef enum Order:  # in which a fold must see its elements
    ANY_ORDER
    BY_SHAPE  # tensorops's own, which follows from the shape and the axes alone
    NUMPYS_SEQUENCE  # one after another, as the operand lies in memory
    NUMPYS_TREE  # the same, but runs are summed pairwise and so can be shared among threads

cdef struct Reduction:  # see kernels/folds.pxd
    Loop start, fold, merge, finish
    Loop cast  # from the totals to the result's dtype
    Order order
    Py_ssize_t chunk  # see Folding
    bint takes_pitch
    int slot, itemsize  # of what it folds

cdef enum Action:
    APPLY  # a kernel to each element
    APPLY_TO_ROWS  # a kernel to values that have one element for each row of the block
    FOLD_ROWS  # each row to one element
    REPEAT  # each row's element along it

cdef struct Instruction:
    Action action
    Loop loop
    int scalars
    void* parameters  # of a ufunc's loop, or null
    int target  # a slot
    int count
    int[MOST_SOURCES] sources  # slots
    int[MOST_SOURCES] origins  # the instruction that computed each, or -1
    int[MOST_SOURCES] sizes
    int code  # of the result
    int last_use  # the last instruction to read the result
    void* kernel  # ours live as long as the process, and the program keeps any other
    Reduction* reduction  # of FOLD_ROWS
    Move repeat  # of REPEAT
    int itemsize
    int chain_type  # or -1
    # Where a chain starts, it stands for this many instructions in a block of a strip or more.
    int span, strip
    Loop chain_loop
    Step* steps

# Blocks are numbered by a tile along the kept axes and a step along the reduced ones. A task is
# a run of whole tiles, or one segment of a tile's steps. The slots are, in order: inputs, outputs,
# reductions' results, constants, registers, for each register a place that holds one strip, and
# for each output the block's place in it.
cdef struct Plan:
    int ndim
    Axis* axes
    Operand* operands
    Reduction* reductions
    Instruction* instructions
    char** constants
    int inputs, outputs, results, length, first_register, slots
    Py_ssize_t tiles, steps, tasks, tiles_per_task, segments, steps_per_segment
    Py_ssize_t block, kept_block  # the most elements in a block, and in its totals
    Py_ssize_t kept_size, reduced_size
    Py_ssize_t buffer_size
    Py_ssize_t state_stride  # bytes of one field of a reduction's state
    # If instructions fold rows: their length, and the stretches that an ordered fold takes.
    Py_ssize_t row, row_step, row_segment
    Py_ssize_t pitch  # of a lone input that the fold reads where it lies, though transposed; or 0
    int strip  # the longest of any chain
    int prefetching_stages  # a stage is a gather, an instruction, a fold or a store
    bint streams, gapped
    bint cuts_at_wraps  # a block is part of one row, and runs in pieces in which no input wraps
    bint calls_out  # to another library's loop
    bint must_end  # it writes to existing memory, so no signal handler may run meanwhile
    bint has_runs  # see Folding
    Py_ssize_t chunk
    # Of LAGGED outputs: blocks to wait, blocks that a task holds, their bytes, and their place.
    Py_ssize_t lag, held_per_task, held_size
    char* held
    char* partials  # the states of each segment, when a tile has several
    Py_ssize_t decided  # a segment of the only tile has made the others needless
    double cost, block_cost


cdef inline int operand_count(Plan* plan) noexcept nogil:
    return plan.inputs + plan.outputs + plan.results


cdef inline int register_count(Plan* plan) noexcept nogil:
    return plan.slots - plan.first_register


cdef inline int place_slot(Plan* plan, int output) noexcept nogil:
    return plan.slots + register_count(plan) + output - plan.inputs


cdef inline Py_ssize_t held_bytes(Plan* plan) noexcept nogil:
    return plan.tasks * plan.held_per_task * plan.held_size


cdef inline Py_ssize_t panel_extent(Plan* plan, Panel* panel, int axis) noexcept nogil:
    if axis == panel.axis:
        return panel.depth
    if axis > panel.axis and (plan.axes[axis].reduced or not plan.axes[panel.axis].reduced):
        return plan.axes[axis].length
    return plan.axes[axis].tile
