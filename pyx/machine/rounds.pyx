"""Run a block of a loop's rounds side by side, one step at a time, if they prove independent.

The lanes of a path have taken the same branches, so each register has one type in all of them. A
branch that divides them makes a new path, and paths never join. No Python code runs in a block.
Anything unusual undoes it, and those rounds then run in order.
"""

cimport numpy as cnp
from cpython.mem cimport PyMem_Calloc
from cpython.object cimport PyObject
from libc.math cimport fabs
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

cimport tensorops._core.base.counters as counters
from tensorops._core.base.dtypes cimport FLOAT64 as DOUBLE
from tensorops._core.graph.ops cimport op_named
from tensorops._core.kernels.isa cimport Kernel, run_kernel
from tensorops._core.machine.arrays cimport array_in
from tensorops._core.machine.code cimport Code
from tensorops._core.machine.cursors cimport length_of, start_counter
from tensorops._core.machine.inner_loops cimport is_clean
from tensorops._core.machine.instructions cimport INSTRUCTIONS, number_of
from tensorops._core.machine.lanes cimport (
    AFFINE, LANES, MOST_CALLS, MOST_SLOTS, UNIFORM, UNSET, VARYING, Block, Cell, Path, Slot,
    are_independent, as_floats, as_integers, binary, lane_of, load, store, undo,
)
from tensorops._core.machine.natives cimport MOST_ARGUMENTS, Arguments, Native, native_for
from tensorops._core.machine.registers cimport (
    ARRAY, CELL, COUNTER, CURSOR, DECLINED, FLOAT, FLOAT64, INT, ITEMS, ITEM_COUNT, JUMPS,
    METHOD_FUNCTION, METHOD_SELF, METHOD_TYPE, NEAR_OPERANDS, OBJECT, UNBOUND, UNLOADED, Array,
    Global, Value, assign, box, copy, is_complex, is_float, is_index, is_number, is_whole,
    load_global, release, store_global, type_of, unbox,
)
from tensorops._core.machine.scalars cimport GT, IS_NOT, LT, NE, NEG, unary_on_number
from tensorops._core.machine.typed_steps cimport (
    ABS, FEWEST_LANES, LEN, MAX, MIN, OF_A_REAL, TO_FLOAT, TO_INT, UFUNC,
)

import math

import numpy as np

cnp.import_array()

cdef extern from "Python.h":
    bint PyFunction_Check(PyObject* value) noexcept
    PyObject* PyFunction_GET_CODE(PyObject* function) noexcept
    PyObject* PyFunction_GET_GLOBALS(PyObject* function) noexcept
    PyObject* PyFunction_GET_DEFAULTS(PyObject* function) noexcept

cdef extern from *:
    int trailing_zeros "__builtin_ctzll"(uint64_t bits) noexcept

cdef enum:
    MOST_WORK = 1 << 21  # steps times lanes, which take a few milliseconds
    STEP_COST = 16  # the lanes whose steps take as long, in order, as one step of a block
    MOST_OPERANDS = 8

ctypedef fused item:
    int64_t
    uint8_t

cdef struct Run:
    State* state
    Block* block
    PyObject* kept  # a list of the objects that slots borrow
    PyObject* items  # the list of a comprehension, once a round has added to it
    Step* last  # of the loop
    int own  # the slots of the registers that the loop's own steps write
    bint is_global[MOST_SLOTS]
    int latest[MOST_SLOTS]  # the last lane that has set each of those
    Value finals[MOST_SLOTS]

cdef int MOVE = number_of("move"), STORE = number_of("store"), CLEAR = number_of("clear")
cdef int BINARY = number_of("binary"), UPDATE = number_of("update"), UNARY = number_of("unary")
cdef int BRANCH = number_of("branch"), TEST = number_of("test"), JUMP = number_of("jump")
cdef int REPEAT = number_of("repeat"), ITERATE = number_of("iterate"), NEXT = number_of("next")
cdef int ITEM = number_of("item"), SET_ITEM = number_of("set_item"), CALL = number_of("call")
cdef int ATTRIBUTE = number_of("attribute"), METHOD = number_of("method")
cdef int ENTER = number_of("enter"), RETURN = number_of("return"), APPEND = number_of("append")
cdef Kernel SQRT = op_named("sqrt").kernel(DOUBLE)
cdef object MATH_SQRT = math.sqrt, NP_SQRT = np.sqrt, NP_ABS = np.abs


cdef inline int place_of(Block* block, Value* register) noexcept:
    """Or -1. A register that has a slot keeps its number where a counter keeps its stride."""
    cdef Py_ssize_t place = register.stride
    return place if 0 <= place < block.used and block.registers[place] == register else -1


cdef int give_place(Block* block, Value* register) noexcept:
    if place_of(block, register) < 0 and block.used < MOST_SLOTS and register.tag != COUNTER:
        block.registers[block.used], register.stride = register, block.used
        block.used += 1
    return place_of(block, register)


cdef bint read(Run* run, Path* path, Value* register, Slot* out) except -1:
    cdef int place = place_of(run.block, register)
    if place >= 0:
        out[0] = path.slots[place]
        return out.form != UNSET
    if register.tag == UNLOADED and not load_global(run.state, <Global*>register):
        return False
    out.form, out.value = UNIFORM, register[0]
    return register.tag != UNBOUND


cdef bint write(Run* run, Path* path, Slot* source, Value* register) noexcept:
    cdef int place = give_place(run.block, register)
    if place < 0 or source.form == VARYING and is_complex(&source.value):
        return False
    if source.form == VARYING and source.cells != path.cells[place]:
        memcpy(path.cells[place], source.cells, path.count * sizeof(Cell))
    path.slots[place] = source[0]
    path.slots[place].cells = path.cells[place]
    return True


cdef inline void forget_spent(Run* run, Path* path, Step* step) noexcept:
    cdef int k, place
    for k in range(step.count):
        place = place_of(run.block, step.operands[k])
        if (step.spent >> k & 1 or step.instruction == CLEAR) and place >= 0:
            path.slots[place].form = UNSET


cdef inline uint8_t* list_bits(uint64_t bits, int first, uint8_t* places) noexcept:
    while bits:
        places[0] = first + trailing_zeros(bits)
        bits, places = bits & (bits - 1), places + 1
    return places


cdef void partition(Cell* truths, int count, uint8_t* falses, uint8_t* trues) noexcept:
    """By way of bits, since loads wait for any store whose address depends on the data."""
    cdef uint64_t bits
    cdef int first, length, k
    for first in range(0, count, 64):
        bits, length = 0, min(count - first, 64)
        for k in reversed(range(length)):
            bits = 2 * bits + truths[first + k].i
        trues = list_bits(bits, first, trues)
        falses = list_bits(~bits << (64 - length) >> (64 - length), first, falses)


cdef inline void pick(item* source, uint8_t* places, int count, item* target) noexcept:
    cdef int k
    for k in range(count):
        target[k] = source[places[k]]


cdef bint split(Run* run, Path* path, Cell* truths, bint* truth) noexcept:
    """Move the smaller side to the next level, and give the other's truth; unless all agree."""
    cdef Path* other = path + 1
    cdef int count = path.count, trues = 0, k, place
    cdef uint8_t sides[2][LANES]
    for k in range(count):
        trues += truths[k].i
    truth[0] = 2 * trues >= count
    if trues == 0 or trues == count:
        return False
    cdef int kept = trues if truth[0] else count - trues, moved = count - kept
    cdef uint8_t* staying = sides[truth[0]]
    cdef uint8_t* moving = sides[not truth[0]]
    partition(truths, count, sides[0], sides[1])
    for place in range(run.block.used, MOST_SLOTS):
        other.slots[place].form = UNSET
    for place in range(run.block.used):
        other.slots[place] = path.slots[place]
        other.slots[place].cells = other.cells[place]
        if path.slots[place].form == VARYING:
            pick(<int64_t*>path.cells[place], moving, moved, <int64_t*>other.cells[place])
            pick(<int64_t*>path.cells[place], staying, kept, <int64_t*>path.cells[place])
    pick(&path.lanes[0], moving, moved, &other.lanes[0])
    pick(&path.lanes[0], staying, kept, &path.lanes[0])
    other.count, path.count, other.depth = moved, kept, path.depth
    memcpy(other.calls, path.calls, sizeof(path.calls))
    return True


cdef int uniformly(Run* run, Step* step, Slot* given, Slot* out) except -1:
    """The step's general form, on one value of each operand."""
    cdef Step alone = step[0]
    cdef Value* operands[MOST_OPERANDS]
    cdef int k, status
    for k in range(step.count):
        operands[k] = &given[k].value
        if k < NEAR_OPERANDS:
            alone.near[k] = operands[k]
    alone.operands, out.form, out.value.tag = operands, UNIFORM, UNBOUND
    status = INSTRUCTIONS[step.instruction].perform(run.state, &alone, &out.value)
    if out.value.tag >= OBJECT:
        (<list>run.kept).append(<object>out.value.o)
        k = out.value.tag
        release(run.state, &out.value)
        out.value.tag = k
    return status


cdef bint each_lane(
    Run* run, Path* path, Native native, Slot* given, int total, Slot* out
) except -1:
    cdef Value values[MOST_ARGUMENTS]
    cdef Value result
    cdef Arguments arguments
    cdef int k, j
    # A ufunc may clear the flags.
    if not native.least <= total <= native.most or not is_clean(run.state):
        return False
    arguments.count = total
    for j in range(MOST_ARGUMENTS):
        arguments.at[j] = &values[j] if j < total else NULL
    for k in range(path.count):
        for j in range(total):
            lane_of(path, &given[j], k, &values[j])
        result.tag = UNBOUND
        if (
            not native.function(run.state, native, &arguments, &result)
            or not is_number(&result)
            or (k and result.tag != out.value.tag)
        ):
            release(run.state, &result)
            return False
        out.value.tag, out.cells[k].i = result.tag, result.i
    return True


cdef bint call_native(
    Run* run, Path* path, Native native, Slot* given, int total, Slot* out
) except -1:
    """Of numbers, some of which differ between lanes."""
    cdef Slot* x = given
    cdef Cell* cells
    cdef int k, count = path.count
    cdef bint is_root = native.original is MATH_SQRT or native.original is NP_SQRT
    out.form = VARYING
    if total == 1 and native.builtin == TO_INT and is_whole(&x.value):
        out[0] = x[0]
        out.value.tag = INT
        return True
    if total == 1 and (native.builtin in (OF_A_REAL, TO_FLOAT) or is_float(&x.value) and (
        is_root or native.builtin == ABS or native.original is NP_ABS
    )):
        cells = as_floats(path, x, FLOAT64, run.block.scratch[0])
        if cells == NULL:
            return False
        out.value.tag = (
            FLOAT64 if native.builtin == UFUNC else x.value.tag if native.builtin == ABS else FLOAT
        )
        if native.builtin == TO_FLOAT:
            out.cells = cells
        elif is_root:
            run_kernel(SQRT, out.cells, cells, NULL, count)
        elif native.builtin != OF_A_REAL:
            for k in range(count):
                out.cells[k].f = fabs(cells[k].f)
        else:
            for k in range(count):
                out.cells[k].f = native.of_a_real(cells[k].f)
        return True
    return each_lane(run, path, native, given, total, out)


cdef inline void borrow(Run* run, PyObject* value, Slot* out) noexcept:
    """An object that something else keeps alive."""
    unbox(<object>value, &out.value)
    cdef Py_ssize_t tag = out.value.tag
    release(run.state, &out.value)
    out.form, out.value.tag = UNIFORM, tag


cdef Step* enter(Run* run, Path* path, Step* step, Slot* given) noexcept:
    """The first step of the function that this one has called before; or NULL."""
    cdef PyObject* function = given[0].value.o
    cdef int first = type_of(function) == METHOD_TYPE, k
    if first:
        borrow(run, METHOD_SELF(function), given)
        function = METHOD_FUNCTION(function)
    if step.code == NULL or not PyFunction_Check(function) or path.depth == MOST_CALLS:
        return NULL
    code = <Code>step.code
    for k in range(path.depth):
        if path.calls[k].code == step.code:
            return NULL
    cdef PyObject* defaults = PyFunction_GET_DEFAULTS(function)
    cdef int missing = code.positional - (step.count - 1 + first)
    cdef Slot default
    if (
        PyFunction_GET_CODE(function) != <PyObject*>code.original or code.is_running or code.cells
        or PyFunction_GET_GLOBALS(function) != code.names or code.positional != len(code.parameters)
        or not 0 <= missing <= (0 if defaults == NULL else ITEM_COUNT(defaults))
    ):
        return NULL
    for k in range(code.positional - missing):
        if not write(run, path, &given[k + 1 - first], &code.registers[k]):
            return NULL
    for k in range(1, missing + 1):
        borrow(run, ITEMS(defaults)[ITEM_COUNT(defaults) - k], &default)
        if not write(run, path, &default, &code.registers[code.positional - k]):
            return NULL
    forget_spent(run, path, step)
    path.calls[path.depth] = step
    path.depth += 1
    return code.steps


cdef Step* give_back(Run* run, Path* path, Slot* result) noexcept:
    cdef int place
    path.depth -= 1
    cdef Step* call = path.calls[path.depth]
    cdef Value* registers = (<Code>call.code).registers
    for place in range(run.block.used):
        if registers <= run.block.registers[place] < registers + (<Code>call.code).changing:
            path.slots[place].form = UNSET
    return call + 1 if write(run, path, result, call.result) else NULL


cdef Step* choose(Run* run, Path* path, Step* step, Slot* given, int op) except? NULL:
    """`min` or `max` of two. Where their types differ, so do the lanes' paths."""
    cdef Slot better
    cdef Cell* first
    cdef Cell* second
    cdef bint truth
    cdef int k
    better.cells = run.block.scratch[2]
    if not binary(run.state, run.block, path, op, &given[2], &given[1], &better):
        return NULL
    if given[1].value.tag == given[2].value.tag:
        first = as_integers(path, &given[1], run.block.scratch[0])
        second = as_integers(path, &given[2], run.block.scratch[1])
        for k in range(path.count):
            better.cells[k].i = second[k].i if better.cells[k].i else first[k].i
        better.value.tag = given[1].value.tag
    elif split(run, path, better.cells, &truth):
        return step if follow(run, path + 1, step) else NULL
    else:
        better = given[1 + truth]
    forget_spent(run, path, step)
    return step + 1 if write(run, path, &better, step.result) else NULL


cdef Step* decide(Run* run, Path* path, Step* step, Slot* given) except? NULL:
    cdef Slot truths, zero
    cdef bint truth
    truths.cells = run.block.scratch[2]
    zero.form, zero.value.tag, zero.value.i = UNIFORM, INT, 0
    if not (
        binary(run.state, run.block, path, step.op, &given[0], &given[1], &truths)
        if step.instruction == BRANCH
        else binary(run.state, run.block, path, NE, &given[0], &zero, &truths)
    ):
        return NULL
    forget_spent(run, path, step)
    if split(run, path, truths.cells, &truth) and (
        not follow(run, path + 1, step + 1 if truth == step.sense else step.target)
    ):
        return NULL
    return step.target if truth == step.sense else step + 1


cdef Step* count_on(Run* run, Path* path, Step* step, Slot* given) noexcept:
    """An inner loop over a range, which must be the same in all lanes."""
    cdef Slot counter = given[0]
    cdef int k
    if step.instruction == NEXT:
        if step.count != 1 or counter.value.tag != COUNTER:
            return NULL
        if not counter.value.stop:
            return step + 1
        counter.value.i, counter.value.stop = (
            counter.value.i + counter.value.stride,
            counter.value.stop - 1,
        )
        given[0].value.tag = INT
        return (
            step.target
            if write(run, path, &counter, step.near[0]) and write(run, path, given, step.result)
            else NULL
        )
    for k in range(1, step.count):
        if not is_index(&given[k].value):
            return NULL
    if (
        counter.value.tag != OBJECT
        or counter.value.o != <PyObject*>range
        or not 1 < step.count <= 4
        or (
            step.outputs != 1
            or not start_counter(
                given[1].value.i if step.count > 2 else 0,
                given[min(step.count - 1, 2)].value.i,
                given[3].value.i if step.count == 4 else 1,
                &counter.value,
            )
        )
    ):
        return NULL
    forget_spent(run, path, step)
    return step + 1 if write(run, path, &counter, step.result) else NULL


cdef bint append(Run* run, Path* path, Slot* given) noexcept:
    """A round may add one number to a list."""
    cdef int k
    if not is_number(&given[1].value) or run.items != NULL and run.items != given[0].value.o:
        return False
    for k in range(run.block.count if run.items == NULL else 0):
        run.block.items[k].tag = UNBOUND
    run.items = given[0].value.o
    for k in range(path.count):
        if run.block.items[path.lanes[k]].tag != UNBOUND:
            return False
        lane_of(path, &given[1], k, &run.block.items[path.lanes[k]])
    return True


cdef Step* perform(Run* run, Path* path, Step* step) except? NULL:
    """Return the next step, or NULL if the block must be undone."""
    cdef Slot given[MOST_OPERANDS]
    cdef Slot out
    cdef Array* array
    cdef Native native
    cdef int kind = step.instruction, k, place, status
    cdef bint varies = False, has_objects = False
    if kind == JUMP or kind == ENTER or kind == REPEAT or kind == CLEAR:
        forget_spent(run, path, step)
        return step + 1 if kind == CLEAR else step.target
    if step.count > MOST_OPERANDS:
        return NULL
    for k in range(step.count):
        if not read(run, path, step.operands[k], &given[k]):
            return NULL
        varies |= given[k].form != UNIFORM
        has_objects |= not is_number(&given[k].value) and (k or kind != CALL)
    # A result goes straight to its slot, unless that is an operand's.
    place = -1 if step.result == NULL else place_of(run.block, step.result)
    out.cells = &run.block.scratch[3][0] if place < 0 else &path.cells[place][0]
    for k in range(step.count):
        if step.operands[k] == step.result:
            out.cells = run.block.scratch[3]
    array = array_in(&given[0].value) if step.count else NULL
    if kind == RETURN:
        return give_back(run, path, given) if path.depth else NULL
    if kind == NEXT or kind == ITERATE:
        return NULL if varies else count_on(run, path, step, given)
    if kind == STORE and not 0 <= place < run.own:
        return NULL
    if (kind == MOVE or kind == STORE) and given[0].value.tag != CELL:
        out = given[0]
    elif kind == APPEND:
        if not append(run, path, given):
            return NULL
    elif kind == SET_ITEM:
        if array == NULL or not 0 < array.nd == step.op <= 3 or (
            not store(run.state, run.block, path, given, given + 2, step.shifts, given + 1)
        ):
            return NULL
    elif kind == ITEM and array != NULL and 0 < array.nd == step.op <= 3:
        if not load(run.block, path, step, given, given + 1, step.shifts, &out):
            return NULL
    elif kind == CALL:
        if given[0].value.tag != OBJECT or <tuple>step.detail:
            return NULL
        native = native_for(<object>given[0].value.o)
        if native is None:
            return enter(run, path, step, given)
        if <PyObject*>native.original != given[0].value.o or (
            has_objects and (varies or native.builtin != LEN)
        ):
            return NULL
        if native.original is type and step.count == 2:  # which all the lanes share
            return step + 1 if uniformly(run, step, given, &out) and (
                write(run, path, &out, step.result)
            ) else NULL
        if varies and step.count == 3 and (native.builtin == MIN or native.builtin == MAX):
            return choose(run, path, step, given, LT if native.builtin == MIN else GT)
        if not (
            call_native(run, path, native, given + 1, step.count - 1, &out) if varies
            else is_clean(run.state) and uniformly(run, step, given, &out) and is_number(&out.value)
        ):
            return NULL
    elif not varies:
        if not may_be_uniform(step, given, has_objects):
            return NULL
        status = uniformly(run, step, given, &out)
        # An element that is read in any other way would not be on the list of loads.
        if status == DECLINED or kind == ITEM and array != NULL and not is_view(&out.value):
            return NULL
        if status == JUMPS:
            forget_spent(run, path, step)
            return step.target
    elif kind == BRANCH or kind == TEST:
        return decide(run, path, step, given)
    elif kind == BINARY or kind == UPDATE:
        if not binary(run.state, run.block, path, step.op, &given[0], &given[1], &out):
            return NULL
    elif kind != UNARY or not unary(path, step.op, given, &out):
        return NULL
    forget_spent(run, path, step)
    return step + 1 if step.result == NULL or write(run, path, &out, step.result) else NULL


cdef inline bint is_view(Value* value) noexcept:
    return value.tag == ARRAY and (<Array*>value.o).base != NULL


cdef bint may_be_uniform(Step* step, Slot* given, bint has_objects) noexcept:
    """Whether its general form has no effect, and reads no element."""
    cdef int kind = step.instruction, k
    if kind == BINARY or kind == UPDATE or kind == UNARY:
        return not has_objects
    for k in range(
        kind == ITEM, step.count if kind == ITEM or kind == BRANCH or kind == TEST else 0
    ):
        if given[k].value.tag == ARRAY:
            return False
    if kind == ITEM:  # a dict may be the globals, some of which are in slots
        return length_of(&given[0].value) >= 0
    if kind == BRANCH:
        return step.op <= IS_NOT
    return kind == MOVE or kind == TEST or kind == ATTRIBUTE or kind == METHOD


cdef bint unary(Path* path, int op, Slot* x, Slot* out) noexcept:
    cdef Value item
    cdef int k
    if op == NEG and x.form == AFFINE and fabs(x.value.i) + fabs(x.value.stride) * LANES < 1e18:
        out.form, out.value = AFFINE, x.value
        out.value.i, out.value.stride = -x.value.i, -x.value.stride
        return True
    out.form, out.value.tag = VARYING, x.value.tag
    if op == NEG and not is_whole(&x.value):
        for k in range(path.count):
            out.cells[k].f = -x.cells[k].f
        return True
    for k in range(path.count):
        lane_of(path, x, k, &item)
        if not unary_on_number(op, &item, &out.value):
            return False
        out.cells[k].i = out.value.i
    return True


cdef bint follow(Run* run, Path* path, Step* step) except -1:
    """To the end of the round."""
    cdef Block* block = run.block
    cdef int place
    while step != run.last:
        block.steps, block.work = block.steps + 1, block.work + path.count
        if block.work + STEP_COST * block.steps > MOST_WORK or (
            not path.depth and not run.last.target <= step < run.last
        ):
            return False
        step = perform(run, path, step)
        if step == NULL:
            return False
    for place in range(run.own):
        if path.slots[place].form != UNSET and path.lanes[path.count - 1] > run.latest[place]:
            run.latest[place] = path.lanes[path.count - 1]
            lane_of(path, &path.slots[place], path.count - 1, &run.finals[place])
    return True


cdef bint start(Run* run, Path* path) noexcept:
    """Give a slot to each register that the loop writes, and each target its items."""
    cdef Block* block = run.block
    cdef Step* step = run.last.target
    cdef Value* cursor
    cdef Slot array, index, items
    cdef int k, place
    cdef int shifts[1]
    block.used = block.stores = block.loads = block.steps = block.work = shifts[0] = 0
    path.count, path.depth = block.count, 0
    for k in range(block.count):
        path.lanes[k] = k
    for k in range(MOST_SLOTS):
        path.slots[k].form = UNSET
    while step <= run.last:
        for k in range(step.outputs):
            place = give_place(block, step.operands[step.count + k])
            if place < 0 or step.operands[step.count + k].tag == CELL:
                return False
            run.latest[place], run.is_global[place] = -1, step.instruction == STORE
        step += 1
    run.own = block.used
    for k in range(run.last.count):
        cursor = run.last.operands[k]
        items.cells = block.scratch[3]
        items.form, items.value.tag, items.value.i, items.value.stride = (
            AFFINE,
            INT,
            cursor.i,
            cursor.stride,
        )
        if cursor.tag == CURSOR:
            array.form, array.value.tag, array.value.o = UNIFORM, ARRAY, cursor.o
            index.form, index.value.tag, index.value.i, index.value.stride = (
                AFFINE,
                INT,
                cursor.stop,
                1,
            )
            if array_in(&array.value) == NULL or not load(
                block, path, run.last + k, &array, &index, shifts, &items
            ):
                return False
        if not write(run, path, &items, run.last.operands[run.last.count + k]):
            return False
    return True


cdef Py_ssize_t rounds_left(Step* last) noexcept:
    """Or -1, unless its items are from ranges and vectors."""
    cdef Py_ssize_t left = LANES
    cdef Value* cursor
    cdef int k
    for k in range(last.count):
        cursor = last.operands[k]
        if cursor.tag == COUNTER:
            left = min(left, cursor.stop)
        elif (
            cursor.tag == CURSOR
            and type(<object>cursor.o) is cnp.ndarray
            and (<Array*>cursor.o).nd == 1
        ):
            left = min(left, (<Array*>cursor.o).dimensions[0] - cursor.stop)
        else:
            return -1
    return left


cdef int finish(Run* run) except -1:
    """Leave the cursors and the variables as the last rounds would have."""
    cdef Value* cursor
    cdef int k, count = run.block.count
    for k in range(count if run.items != NULL else 0):
        if run.block.items[k].tag != UNBOUND:
            (<list>run.items).append(box(&run.block.items[k]))
            release(run.state, &run.block.items[k])
    for k in range(run.last.count):
        cursor = run.last.operands[k]
        if cursor.tag == COUNTER:
            cursor.i += count * cursor.stride
        cursor.stop += -count if cursor.tag == COUNTER else count
    for k in range(run.own):
        if run.latest[k] >= 0:
            copy(&run.finals[k], &run.finals[k])  # for a reference of its own
    for k in range(run.own):
        if run.latest[k] >= 0 and run.is_global[k]:
            store_global(run.state, <Global*>run.block.registers[k], &run.finals[k])
            release(run.state, &run.finals[k])
        elif run.latest[k] >= 0:
            assign(run.state, &run.finals[k], run.block.registers[k])
    return 0


cdef bint run_block(State* state, Step* last) except -1:
    """Whether it has run some rounds of the loop that ends in that step.

    After a failure the loop sits out its next chances, for longer each time.
    """
    cdef Py_ssize_t left = rounds_left(last)
    cdef bint is_valid = False
    cdef Run run
    if last.wait or left < FEWEST_LANES or state.tiny > 0:
        last.wait = last.wait - 1 if last.wait else LANES * (left < 0)
        return False
    if state.block == NULL:
        state.block = PyMem_Calloc(1, sizeof(Block))
        if state.block == NULL:
            raise MemoryError
    kept = []
    run.state, run.block, run.kept, run.last = state, <Block*>state.block, <PyObject*>kept, last
    run.block.count, run.items = left, NULL
    is_clean(state)
    try:
        is_valid = start(&run, run.block.paths) and follow(&run, run.block.paths, last.target) and (
            is_clean(state) and are_independent(run.block)
        )
    finally:
        if not is_valid:
            undo(run.block)
    state.fuel -= run.block.steps + run.block.work // 4
    if is_valid and run.block.work > STEP_COST * run.block.steps:
        last.backoff //= 2
    else:
        last.wait, last.backoff = last.backoff, min(4 * last.backoff + 1, 1 << 24)
    if is_valid:
        counters.count(counters.BLOCK_OF_ROUNDS)
        finish(&run)
    return is_valid
