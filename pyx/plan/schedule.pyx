"""Decide how a pass goes through memory: its order, its blocks and its tasks."""

from libc.math cimport llround
from libc.string cimport memcpy

from tensorops._core.base.intrinsics cimport CACHE_LINE, CAN_STREAM, cache_aligned, magnitude
from tensorops._core.kernels.signatures cimport STATE_FIELDS, Tree
from tensorops._core.run.plan cimport (
    ANY_ORDER, BUFFERED, BY_SHAPE, NUMPYS_SEQUENCE, NUMPYS_TREE, STREAMED, Axis, Instruction,
    Operand, Order, operand_count,
)
from tensorops._core.plan.access cimport choose_access, choose_prefetch, pass_rows_as_scalars
from tensorops._core.plan.linker cimport is_one_chain, link_chains
from tensorops._core.base.dtypes cimport MAX_DIMS
from tensorops._core.plan.lag cimport choose_lag, make_room_to_lag
from tensorops._core.threads.pacer cimport MOVE_COST, task_cost
from tensorops._core.plan.program cimport Reducer
from tensorops._core.base.system cimport usable_cores
from tensorops._core.plan.tiles cimport (
    adopt_pitches, crosswise_axis, cut, group_reduced, has_pitches, is_contiguous, merge,
    sort_by_memory,
)

from tensorops._core.base.cpu import WORTH_PREFETCHING

cdef double[2] worth_prefetching = WORTH_PREFETCHING
cdef int cores = usable_cores()

cdef enum:
    # In bytes. All of a block's values should stay in the first-level cache.
    WORKING_SET = 32 * 1024
    SMALLEST_BUFFER = 2048
    LARGEST_BUFFER = 8192
    UNBUFFERED_BLOCK = 32 * 1024  # of a chain that goes from memory to memory
    LONGEST_GAPPED_ROW = 3072
    LONG_ROW = 1024  # which is worth a block of its own
    CHAIN_AHEAD = 3072
    NEAR = 64 << 10  # what was read this far back is still in the second-level cache
    WIDENING_STREAMS = 48 << 20  # below, a chain that mostly writes lost up to a tenth by streaming
    # In elements.
    VECTOR = 256  # a whole number of any chain's strips
    CROSSWISE_BLOCK = 4096
    LONGEST_FOLDED_ROW = 16384
    ROW_OF_ITS_OWN = 512
    MOST_PREFETCHING_STAGES = 16
    MOST_GROUPED_ROWS = 8
    MOST_PITCHED_ROWS = 1024
    SHORTEST_TILE = 16
    TALLEST_TILE = 128
    NARROWEST_TILE = 64
    COST_OF_A_CALL = 6  # nanoseconds
    STREAMING_TASK_FACTOR = 4  # such a task ends by waiting for its stores
    MOST_COMPARED = 32  # inputs, each with each


cdef int schedule(
    Plan* plan, Program program, Py_ssize_t size, Step* steps, list clashes
) except -1:
    """Complete a plan that has its axes, operands and reductions; size is not 0."""
    cdef Order order = ANY_ORDER
    cdef tuple nesting = None
    cdef double read = 0, written = 0
    cdef int k
    for k in range(plan.results):
        if plan.reductions[k].order != ANY_ORDER:
            order, plan.chunk = plan.reductions[k].order, plan.reductions[k].chunk
            nesting = (<Reducer>program.reducers[k]).nesting
    order_axes(plan, order, nesting, program.folds_rows)
    for k in range(plan.inputs):
        read += 0 if trails(plan, k) else bytes_of(plan, k)
    for k in range(plan.inputs, plan.inputs + plan.outputs):
        written += 0 if is_in_place(plan, k) else bytes_of(plan, k)
    cdef double traffic = read + written
    plan.streams = CAN_STREAM and written and traffic >= (
        WIDENING_STREAMS if written > 2 * read and is_one_chain(plan) else BEYOND_CACHE
    )
    cut_blocks(plan, program, order)
    if program.folds_rows:
        order_row_folds(plan, size)
    plan.cost, plan.strip = program.cost, 1
    if clashes:
        choose_lag(plan, clashes)
    plan.cuts_at_wraps = not clashes and not program.folds_rows and is_worth_cutting(plan, program)
    for k in range(program.operands):
        choose_access(plan, program, k, order != ANY_ORDER)
    cdef bint reads_steadily = not plan.results and (plan.length == 1 or is_one_chain(plan))
    # The hardware keeps up with a lone fold, and with a lone op in place.
    if traffic >= worth_prefetching[reads_steadily] and (
        plan.length > (reads_steadily and not written)
    ):
        plan_prefetching(plan, program, steps)
    else:
        link_chains(plan, steps, 0)
    plan.block_cost = plan.cost * plan.block
    plan.cost *= size
    cut_tasks(plan, bool(clashes))
    return 0


cdef int order_axes(Plan* plan, Order fold, tuple nesting, bint folds_rows) except -1:
    """Follow the outputs' memory, else the inputs'; an ordered fold has its own way."""
    cdef Axis[MAX_DIMS] axes
    cdef int[MAX_DIMS] order
    cdef int ndim = plan.ndim, first = plan.inputs if plan.outputs else 0, axis
    cdef int last = 0 if fold != ANY_ORDER or folds_rows else plan.inputs + plan.outputs
    sort_by_memory(plan.axes, order, ndim, first, last)
    for axis in range(0 if nesting is None else ndim):
        order[axis] = nesting[axis]
    group_reduced(plan.axes, order, ndim)
    memcpy(axes, plan.axes, ndim * sizeof(Axis))
    plan.ndim = 0
    for axis in order[:ndim]:
        if axes[axis].length > 1:
            plan.axes[plan.ndim] = axes[axis]
            plan.ndim += 1
    if fold != BY_SHAPE:
        ndim = plan.ndim
        plan.ndim = merge(plan.axes, ndim - folds_rows, operand_count(plan))
        if folds_rows:
            plan.axes[plan.ndim] = plan.axes[ndim - 1]
            plan.ndim += 1
    plan.has_runs = fold == NUMPYS_TREE and plan.ndim and plan.axes[plan.ndim - 1].reduced
    return 0


cdef double bytes_of(Plan* plan, int k) noexcept:
    cdef double total = plan.operands[k].itemsize
    cdef int i
    for i in range(plan.ndim):
        total *= plan.axes[i].length if plan.axes[i].strides[k] else 1
    return total


cdef bint is_in_place(Plan* plan, int output) noexcept:
    """Then reading has brought it into the cache."""
    cdef Operand operand
    for operand in plan.operands[:plan.inputs]:
        if operand.data == plan.operands[output].data:
            return True
    return False


cdef bint trails(Plan* plan, int k) noexcept:
    """Whether it is an input that another one, just ahead of it, brings into the cache."""
    cdef Py_ssize_t lead
    cdef int other
    for other in range(plan.inputs if k < plan.inputs <= MOST_COMPARED else 0):
        lead = plan.operands[other].data - plan.operands[k].data
        if (0 < lead <= NEAR or lead == 0 and other < k) and is_shifted(plan, k, other, lead):
            return True
    return False


cdef bint is_shifted(Plan* plan, int k, int other, Py_ssize_t lead) noexcept:
    """Whether two operands, so many bytes apart, have most of their elements in common."""
    cdef Py_ssize_t stride, shift
    cdef int i
    for i in range(plan.ndim):
        stride = plan.axes[i].strides[k]
        shift = llround(<double>lead / stride) if stride else 0
        if stride != plan.axes[i].strides[other] or 8 * magnitude(shift) > plan.axes[i].length:
            return False
        lead -= shift * stride
    return lead == 0


cdef bint gathers_runs(Plan* plan) noexcept:
    """Whether an input has to be copied along the last axis, so that no chain prefetches it."""
    cdef Py_ssize_t stride
    cdef int k
    for k in range(plan.inputs if plan.ndim else 0):
        stride = plan.axes[plan.ndim - 1].strides[k]
        if stride and (stride != plan.operands[k].itemsize or plan.operands[k].swap != NULL):
            return True
    return False


cdef Py_ssize_t block_length(Plan* plan, Program program) noexcept:
    cdef int values = program.operands + plan.slots - plan.first_register
    cdef Py_ssize_t buffer = LARGEST_BUFFER
    if plan.streams and plan.length == 1 and (gathers_runs(plan) or not is_one_chain(plan)):
        # A lone kernel waits on memory, and small blocks interleave its reads and writes best.
        buffer = SMALLEST_BUFFER
    elif is_one_chain(plan):  # which reads each operand once, and keeps its values in strips
        if plan.streams and plan.ndim == 1 and not plan.results and not gathers_runs(plan):
            return UNBUFFERED_BLOCK // program.widest
        values = plan.outputs + plan.results + 2
    while buffer > SMALLEST_BUFFER and buffer * values > WORKING_SET:
        buffer //= 2
    return buffer // program.widest


cdef bint folds_rows_with_scalars(Plan* plan, Program program) noexcept:
    """Whether each folded row has values of its own, which a block of several must repeat."""
    cdef bint repeats = program.folds_rows
    cdef int last = plan.ndim - 1, i
    for i in range(plan.ndim):
        if plan.axes[i].reduced != (i == last):
            return False
    for i in range(plan.inputs if plan.ndim else 0):
        repeats |= plan.axes[last].strides[i] == 0
    return repeats


cdef void cut_blocks(Plan* plan, Program program, Order order) noexcept:
    cdef bint fixed_order = order == BY_SHAPE, is_numpys = order >= NUMPYS_SEQUENCE
    cdef Py_ssize_t block = block_length(plan, program), reach = 0
    cdef Axis* last = &plan.axes[max(plan.ndim - 1, 0)]
    cdef int crosswise = -1, long_row = ROW_OF_ITS_OWN * folds_rows_with_scalars(plan, program), i
    if order != ANY_ORDER:
        cut(plan.axes, plan.ndim, SUM_BLOCK, SUM_VECTOR, -1, long_row)
    elif program.folds_rows:
        block = last.length if last.length >= ROW_OF_ITS_OWN else max(block, last.length)
        cut(plan.axes, plan.ndim, block, VECTOR, -1, 0)
    else:
        for i in range(plan.inputs + plan.outputs):
            crosswise = max(crosswise, crosswise_axis(plan.axes, plan.ndim, i))
        # Another library's loop might raise, or never end, on what lies in a gap.
        if crosswise < 0 and not plan.results and not plan.calls_out:
            reach = cut_through_gaps(plan, program, block)
        if not reach:
            block = block if crosswise < 0 else CROSSWISE_BLOCK
            long_row = long_row if plan.results else max(VECTOR, LONG_ROW // program.widest)
            cut(plan.axes, plan.ndim, block, VECTOR, crosswise, long_row)
    # A lone fold needs no registers, so it can read whole rows. Its order stays the same.
    if not plan.length and plan.ndim and crosswise < 0 and not last.reduced and last.tiles > 1:
        cut(last, 1, LONGEST_FOLDED_ROW, SUM_VECTOR, -1, 0)
    if is_numpys and not program.folds_rows and plan.ndim and not last.reduced:
        share_columns(plan)
    count_blocks(plan)
    plan.steps_per_segment, plan.pitch = steps_per_segment(plan.steps, plan.kept_size), 0
    if is_numpys:
        plan.steps_per_segment = plan.steps if not plan.has_runs else (
            steps_per_segment(plan.steps, plan.tiles * SUM_BLOCK)
        )
        if not plan.length:
            group_rows(plan)
    elif fixed_order and not program.folds_rows and is_transposed_matrix(plan):
        if last.reduced:
            read_with_pitch(plan)
        else:
            cut_tall_tiles(plan)
    elif fixed_order and not plan.length:
        group_rows(plan)
    plan.gapped = reach > 0
    # The last row's gap counts too, since bytes are swapped by whole pitches.
    plan.buffer_size = cache_aligned((2 * reach if reach else plan.block) * program.widest)
    plan.block = max(plan.block, reach)
    plan.state_stride = cache_aligned(8 * plan.kept_block) if plan.results else 0
    if plan.has_runs and plan.steps > 1:
        plan.state_stride = cache_aligned(tree_size(plan) // STATE_FIELDS + 1)
    if has_ufunc_loops(plan):  # NumPy 2.0 takes buffers that touch to overlap, and rounds otherwise
        plan.buffer_size += CACHE_LINE


cdef bint has_ufunc_loops(Plan* plan) noexcept:
    cdef Instruction instruction
    for instruction in plan.instructions[:plan.length]:
        if instruction.parameters != NULL:
            return True
    return False


cdef void share_columns(Plan* plan) noexcept:
    """Rows that are folded in sequence leave only their columns to share among the threads."""
    cdef Axis* last = &plan.axes[plan.ndim - 1]
    cdef Py_ssize_t parts = min(cores, last.length // VECTOR), others = 1
    cdef int i
    for i in range(plan.ndim - 1):
        others *= 1 if plan.axes[i].reduced else plan.axes[i].tiles
    if others * last.tiles < parts:
        last.tile = (last.length - 1) // (parts * SUM_VECTOR) * SUM_VECTOR + SUM_VECTOR
        for i in range(plan.ndim - 1):
            plan.axes[i].tile = 1


cdef Py_ssize_t tree_size(Plan* plan) noexcept:
    """The bytes of a segment's state, for a run of up to 2 ** 64 elements."""
    cdef Py_ssize_t chunks = plan.chunk and plan.steps_per_segment * plan.block // plan.chunk
    return sizeof(Tree) + (2 * 64 + chunks) * sizeof(double)


cdef void count_blocks(Plan* plan) noexcept:
    cdef Axis* axis
    cdef int i
    plan.tiles = plan.steps = plan.block = plan.kept_block = plan.kept_size = plan.reduced_size = 1
    for i in range(plan.ndim):
        axis = &plan.axes[i]
        axis.tiles = (axis.length - 1) // axis.tile + 1
        plan.block *= axis.tile
        if axis.reduced:
            plan.steps *= axis.tiles
            plan.reduced_size *= axis.length
        else:
            plan.tiles *= axis.tiles
            plan.kept_block *= axis.tile
            plan.kept_size *= axis.length


cdef bint is_transposed_matrix(Plan* plan) noexcept:
    """Whether one of two axes is reduced, and the operands that have both are all transposed."""
    cdef int matrices = 0, transposed = 0, k
    if plan.ndim != 2 or plan.axes[0].reduced == plan.axes[1].reduced:
        return False
    for k in range(plan.inputs + plan.outputs):
        matrices += plan.axes[0].strides[k] != 0 and plan.axes[1].strides[k] != 0
        transposed += crosswise_axis(plan.axes, 2, k) == 0
    return 0 < transposed == matrices


cdef void read_with_pitch(Plan* plan) noexcept:
    """A lone float sum along rows takes many rows at a time, as they lie."""
    cdef Operand* operand = plan.operands
    cdef Axis* rows = plan.axes
    if plan.length or plan.outputs or plan.results > 1 or not plan.reductions.takes_pitch:
        return
    if operand.aligned and not operand.swap and not operand.is_rolled and (
        rows.strides[0] == operand.itemsize and rows[1].strides[0] % operand.itemsize == 0
    ):
        rows.tile = min(rows.length, MOST_PITCHED_ROWS)
        plan.pitch = rows[1].strides[0] // operand.itemsize
        count_blocks(plan)


cdef void cut_tall_tiles(Plan* plan) noexcept:
    """Columns are folded in order, so any blocks will do that keep to the same segments."""
    cdef Axis* rows = plan.axes
    cdef Axis* columns = plan.axes + 1
    cdef Py_ssize_t segment = plan.steps_per_segment * rows.tile
    cdef Py_ssize_t height = min(segment, rows.length, TALLEST_TILE)
    while segment < rows.length and segment % height:
        height -= 1
    if height < SHORTEST_TILE:
        return
    rows.tile, plan.steps_per_segment = height, (segment - 1) // height + 1
    columns.tile = max(CROSSWISE_BLOCK // height & -NARROWEST_TILE, NARROWEST_TILE)
    while columns.length % columns.tile == 1:  # a lone column would be summed as a row is
        columns.tile += 1
    columns.tile = min(columns.tile, columns.length)
    count_blocks(plan)


cdef void group_rows(Plan* plan) noexcept:
    """Give a lone fold several of a dense matrix's long rows at a time, in the same segments."""
    cdef Axis* rows = plan.axes
    cdef Py_ssize_t count = MOST_GROUPED_ROWS
    if plan.ndim != 2 or plan.inputs != 1 or plan.outputs or plan.tiles > 1 or rows.tile > 1:
        return
    if rows[1].reduced or rows.strides[0] != plan.block * plan.operands[0].itemsize:
        return
    while plan.steps_per_segment % count:
        count -= 1
    rows.tile, plan.steps_per_segment = count, plan.steps_per_segment // count
    count_blocks(plan)


cdef Py_ssize_t cut_through_gaps(Plan* plan, Program program, Py_ssize_t block) noexcept:
    """Slices of like arrays have like strides, so their short rows can be computed as one run.

    Return the reach of a block if that spares more copies than it costs, else 0.
    """
    cdef Py_ssize_t reach = 0
    cdef int gain = 0, k
    if plan.ndim < 2 or plan.axes[plan.ndim - 1].length * program.widest > LONGEST_GAPPED_ROW:
        return 0
    cut(plan.axes, plan.ndim, block, 1, -1, 0)
    for k in range(plan.inputs):
        reach = reach or adopt_pitches(plan.axes, plan.ndim, k, plan.operands[k].itemsize)
    for k in range(plan.inputs + plan.outputs if reach else 0):
        gain += k < plan.inputs and has_pitches(plan.axes, plan.ndim, k, plan.operands[k].itemsize)
        gain -= is_contiguous(plan.axes, plan.ndim, k, plan.operands[k].itemsize)
    return reach if gain > 0 else 0


cdef Py_ssize_t steps_per_segment(Py_ssize_t steps, Py_ssize_t results) noexcept:
    cdef Py_ssize_t most = MOST_SEGMENTS // ((results - 1) // SUM_BLOCK + 1)
    return (steps - 1) // max(min(steps // FEWEST_STEPS, most), 1) + 1


cdef bint is_worth_cutting(Plan* plan, Program program) noexcept:
    """A wrap costs either a piece, with a call for each instruction, or a copy of the block."""
    if plan.results or not plan.ndim or plan.axes[plan.ndim - 1].shifts == NULL:
        return False
    return plan.block == plan.axes[plan.ndim - 1].tile and (
        plan.length * COST_OF_A_CALL < plan.block * program.widest * MOVE_COST
    )


cdef void order_row_folds(Plan* plan, Py_ssize_t size) noexcept:
    """Fold a row in the steps and segments that it would have in a pass of its own."""
    plan.row = plan.axes[plan.ndim - 1].length
    plan.row_step = plan.row if plan.row <= LONGEST_WHOLE_SUM else SUM_BLOCK
    plan.row_segment = plan.row_step * steps_per_segment(
        (plan.row - 1) // plan.row_step + 1, size // plan.row
    )
    plan.state_stride = max(
        plan.state_stride, <Py_ssize_t>cache_aligned(8 * plan.block // plan.row)
    )
    if plan.block == plan.row:
        pass_rows_as_scalars(plan)


cdef void plan_prefetching(Plan* plan, Program program, Step* steps) noexcept:
    """Share a later block's cache lines out among the stages, or leave them to a lone chain."""
    cdef int stages = plan.length + plan.results, k
    # A rolled row starts by reading its far end.
    cdef Py_ssize_t ahead = CHAIN_AHEAD // program.widest + plan.block * plan.cuts_at_wraps
    for k in range(plan.inputs + plan.outputs):
        if not trails(plan, k):
            choose_prefetch(plan, k)
        stages += plan.operands[k].access == BUFFERED or plan.operands[k].access == STREAMED
    stages -= link_chains(plan, steps, ahead if is_one_chain(plan) else 0)
    plan.prefetching_stages = min(stages, MOST_PREFETCHING_STAGES)
    for k in range(plan.inputs + plan.outputs):
        plan.operands[k].lines_ahead += plan.prefetching_stages - 1
        plan.operands[k].lines_ahead //= plan.prefetching_stages


cdef void cut_tasks(Plan* plan, bint lags) noexcept:
    plan.segments = (plan.steps - 1) // plan.steps_per_segment + 1
    plan.tiles_per_task = 1
    cdef double cost = task_cost(plan.cost) * (STREAMING_TASK_FACTOR if plan.streams else 1)
    if plan.segments == 1:
        plan.tiles_per_task += <Py_ssize_t>(cost * (plan.tiles / plan.cost))
    if lags:
        make_room_to_lag(plan)
    plan.tasks = ((plan.tiles - 1) // plan.tiles_per_task + 1) * plan.segments
