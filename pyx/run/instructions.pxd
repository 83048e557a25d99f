"""Run one instruction on a block."""

from tensorops._core.kernels.signatures cimport STATE_FIELDS, Address, Folding, Loop
from tensorops._core.run.plan cimport (
    APPLY, BY_SHAPE, FOLD_ROWS, REPEAT, Instruction, Plan, Reduction,
)


cdef inline int call(Loop loop, char* out, char* x, Py_ssize_t n, Folding* folding) noexcept nogil:
    cdef Address[2] operands = [out, x]
    return loop(operands, n, 0, folding)


cdef inline void finish(
    Reduction* reduction, char* out, char* state, char* totals, Py_ssize_t n, Folding* folding
) noexcept nogil:
    call(reduction.finish, totals, state, n, folding)
    call(reduction.cast, out, totals, n, NULL)


cdef inline Folding whole_rows(
    Reduction* reduction, Py_ssize_t rows, Py_ssize_t length, Py_ssize_t stride
) noexcept nogil:
    """For a block that has all the elements behind each of its results."""
    return Folding(rows, length, 1, 0, stride, length, 0, NULL, True, 0, reduction.chunk)


cdef inline void fold_stretch(
    Plan* plan, Reduction* reduction, char* state, char* x, Py_ssize_t length, Folding* folding
) noexcept nogil:
    """Part of one long row, a step at a time."""
    call(reduction.start, state, NULL, 1, folding)
    folding.rows_before = 0
    while folding.rows_before < length:
        folding.rows = min(plan.row_step, length - folding.rows_before)
        call(reduction.fold, state, x + folding.rows_before * reduction.itemsize, 1, folding)
        folding.rows_before += folding.rows


cdef inline void fold_rows(
    Plan* plan, Reduction* reduction, char* out, char* x, Py_ssize_t rows, char* state
) noexcept nogil:
    """In the very order of a pass that did only this. There is room for two states."""
    cdef Folding folding = whole_rows(reduction, rows, plan.row, plan.state_stride)
    cdef char* other = state + STATE_FIELDS * plan.state_stride
    cdef Py_ssize_t start = 0
    call(reduction.start, state, NULL, rows, &folding)
    if reduction.order != BY_SHAPE or plan.row_step == plan.row:
        call(reduction.fold, state, x, rows, &folding)
    elif plan.row_segment >= plan.row:
        fold_stretch(plan, reduction, state, x, plan.row, &folding)
    else:
        while start < plan.row:
            fold_stretch(
                plan, reduction, other, x + start * reduction.itemsize,
                min(plan.row_segment, plan.row - start), &folding,
            )
            folding.rows_before = start // plan.row_segment
            call(reduction.merge, state, other, 1, &folding)
            start += plan.row_segment
    finish(reduction, out, state, other, rows, &folding)


cdef inline int run_instruction(
    Plan* plan, Instruction* instruction, char** slots, Py_ssize_t size, char* state
) noexcept nogil:
    """Return how many instructions that has done."""
    if instruction.span and size >= instruction.strip:
        instruction.chain_loop(slots, size, 0, instruction.steps)
        return instruction.span
    cdef Address[4] operands = [
        slots[instruction.target], slots[instruction.sources[0]], slots[instruction.sources[1]],
        slots[instruction.sources[2]],
    ]
    cdef Py_ssize_t itemsize = instruction.itemsize
    if instruction.action == APPLY:
        instruction.loop(operands, size, instruction.scalars, instruction.parameters)
    elif instruction.action == FOLD_ROWS:
        fold_rows(plan, instruction.reduction, operands[0], operands[1], size // plan.row, state)
    elif instruction.action == REPEAT:
        instruction.repeat(
            operands[0], plan.row * itemsize, operands[1], itemsize, 0, size // plan.row, plan.row
        )
    else:
        instruction.loop(operands, size // plan.row, instruction.scalars, instruction.parameters)
    return 1
