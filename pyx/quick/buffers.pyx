"""Run one kernel without a plan, which would cost a small call more than its work."""

from tensorops._core.base.dtypes cimport TYPES
from tensorops._core.kernels.isa cimport GATHER, SCATTER
from tensorops._core.threads.pacer cimport CHEAPEST_WITHOUT_GIL, task_cost
from tensorops._core.threads.team cimport Worker, run_tasks


cdef inline void run_piece(Direct* call, Py_ssize_t start) noexcept nogil:
    cdef char* operands[4]
    cdef int k
    for k in range(call.count + 1):
        operands[k] = call.grids[k].data + start * call.grids[k].column_stride
    if call.shortcut.loop(operands, min(call.piece, call.columns - start), call.scalars, NULL):
        call.divided_by_zero = True


cdef void piece_task(Worker* worker, Py_ssize_t index) noexcept nogil:
    run_piece(<Direct*>worker.context, index * (<Direct*>worker.context).piece)


cdef int run_in_place(Direct* call) except -1:
    """For one row, whose operands are all dense or are scalars that the kernel takes."""
    cdef double cost = call.columns * call.shortcut.cost
    if cost < CHEAPEST_WITHOUT_GIL:
        call.piece = call.columns
        run_piece(call, 0)
        return 0
    call.piece = (<Py_ssize_t>(call.columns * task_cost(cost) / cost) | 255) + 1
    return run_tasks(piece_task, call, (call.columns - 1) // call.piece + 1, 0, cost, True)


cdef inline char* corner_of(Grid* grid, Py_ssize_t row, Py_ssize_t column) noexcept:
    return grid.data + row * grid.row_stride + column * grid.column_stride


cdef void run_chunk(
    Direct* call, Py_ssize_t row, Py_ssize_t column, Py_ssize_t rows, Py_ssize_t columns
) noexcept:
    cdef Cell[5][CHUNK] buffers  # one for each operand, and one before or after a cast
    cdef char* operands[4]
    cdef char* casting[2]
    cdef Shortcut* shortcut = call.shortcut
    cdef Grid* grid
    cdef Py_ssize_t n = rows * columns
    cdef int size, k
    cdef bint is_one
    for k in range(1, call.count + 1):
        grid = &call.grids[k]
        size, is_one = TYPES[grid.code].size, k == call.scalars or k > 1 and call.has_parameters
        casting[0], casting[1] = <char*>buffers[k], corner_of(grid, row, column)
        if not is_one and not (grid.is_dense or rows == 1 and grid.column_stride == size):
            operands[k] = <char*>buffers[4 if k <= 2 and shortcut.before[k - 1] else k]
            GATHER[size](
                operands[k], columns * size, casting[1], grid.row_stride, grid.column_stride,
                rows, columns,
            )
            casting[1] = operands[k]
        operands[k] = casting[1]
        if k <= 2 and shortcut.before[k - 1]:
            shortcut.before[k - 1](casting, 1 if is_one else n, 0, NULL)
            operands[k] = casting[0]
    grid = &call.grids[0]
    size = TYPES[grid.code].size
    cdef bint lies_open = not call.clashes and (
        grid.is_dense or rows == 1 and grid.column_stride == size
    )
    casting[0] = corner_of(grid, row, column) if lies_open else <char*>buffers[0]
    casting[1] = operands[0] = <char*>buffers[4] if shortcut.after else casting[0]
    if shortcut.loop(operands, n, call.scalars, NULL):
        call.divided_by_zero = True
    if shortcut.after:
        shortcut.after(casting, n, 0, NULL)
    if not lies_open:
        SCATTER[size](
            casting[0], columns * size, corner_of(grid, row, column), grid.row_stride,
            grid.column_stride, rows, columns,
        )


cdef void run_through_buffers(Direct* call) noexcept:
    """For any strides and casts. With a clash, all must be one chunk."""
    if call.depth:
        run_planes(call, 0)
    else:
        run_plane(call)


cdef void run_planes(Direct* call, int axis) noexcept:
    cdef char* corners[4]
    cdef Py_ssize_t i
    cdef int k
    if axis == call.depth:
        run_plane(call)
        return
    for k in range(call.count + 1):
        corners[k] = call.grids[k].data
    for i in reversed(range(call.outer[axis].length)):  # which leaves the grids as they were
        for k in range(call.count + 1):
            call.grids[k].data = corners[k] + i * call.outer[axis].strides[k]
        run_planes(call, axis + 1)


cdef void run_plane(Direct* call) noexcept:
    cdef Py_ssize_t rows = 1, row = 0, column
    if call.rows > 1:
        rows = max(CHUNK // call.columns, 1)
    while row < call.rows:
        column = 0
        while column < call.columns:
            run_chunk(
                call, row, column, min(rows, call.rows - row), min(CHUNK, call.columns - column)
            )
            column += CHUNK
        row += rows
