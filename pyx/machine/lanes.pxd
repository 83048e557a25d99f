from libc.stdint cimport int64_t, uint8_t

from tensorops._core.machine.registers cimport State, Step, Value

cdef enum:
    LANES = 256  # rounds in a block
    MOST_SLOTS = 96
    MOST_CALLS = 4  # one inside another
    MOST_STORES = 24
    MOST_LOADS = 64
    LEVELS = 10  # of paths. The smaller side of a branch goes down one, so a block needs no more.

cdef enum Form:
    UNSET  # in this round. A read would depend on an earlier one.
    UNIFORM
    AFFINE  # an integer that goes up by `stride` from lane to lane
    VARYING

cdef union Cell:
    double f
    int64_t i

cdef struct Slot:  # a register, as the lanes of one path have it. They all have one type.
    Form form
    Value value  # its tag, and unless it is varying, its value. It borrows any reference.
    Cell* cells

cdef struct Path:  # the rounds that have taken the same branches
    int count, depth
    uint8_t lanes[LANES]
    Step* calls[MOST_CALLS]
    Slot slots[MOST_SLOTS]
    Cell cells[MOST_SLOTS][LANES + 8]  # padded, or they would share sets of the cache

cdef struct Access:  # the elements that a step reads, or that some steps write
    Step* step
    char* base  # lane 0's; NULL unless they are evenly spaced
    Py_ssize_t stride, size
    char* low
    char* high
    int first, last  # the lanes whose old values are saved

cdef struct Block:
    int count, used, stores, loads
    Py_ssize_t steps, work  # so far; the second counts each lane
    Value* registers[MOST_SLOTS]
    Access written[MOST_STORES]
    Access read[MOST_LOADS]
    Cell saved[MOST_STORES][LANES]
    Cell scratch[4][LANES + 8]
    Value items[LANES]  # that the rounds add to a comprehension's list
    Path paths[LEVELS]

cdef Cell* as_integers(Path* path, Slot* slot, Cell* scratch) noexcept
cdef Cell* as_floats(Path* path, Slot* slot, int tag, Cell* scratch) noexcept
cdef bint binary(
    State* state, Block* block, Path* path, int op, Slot* x, Slot* y, Slot* out
) noexcept
cdef bint load(
    Block* block, Path* path, Step* step, Slot* array, Slot* key, int* shifts, Slot* out
) noexcept
cdef bint store(
    State* state, Block* block, Path* path, Slot* array, Slot* key, int* shifts, Slot* value
) noexcept
cdef bint are_independent(Block* block) noexcept
cdef void undo(Block* block) noexcept


cdef inline void lane_of(Path* path, Slot* slot, int k, Value* out) noexcept:
    out[0] = slot.value
    if slot.form == VARYING:
        out.i = slot.cells[k].i
    elif slot.form == AFFINE:
        out.i += path.lanes[k] * slot.value.stride
