"""Arithmetic, loads and stores for many rounds of a loop at once. Each round has a lane.

Floats are not checked one by one: whoever runs a block looks at the floating-point flags after it.
Stores are made at once, and can be undone. They must be evenly spaced, and the block is valid only
if no round has touched an element that another has written.
"""

cimport numpy as cnp
from libc.math cimport fabs
from libc.string cimport memcpy

from tensorops._core.base.dtypes cimport FLOAT64 as DOUBLE
from tensorops._core.base.intrinsics cimport magnitude
from tensorops._core.graph.ops cimport op_named
from tensorops._core.kernels.signatures cimport Address, Loop
from tensorops._core.machine.arrays cimport array_in
from tensorops._core.machine.registers cimport (
    FLOAT32, FLOAT64, HIGHEST, INT, INT64, INT8, IS_WRITABLE, ITEM_SIZE, LOWEST, TAG_OF_TYPE,
    TYPE_OF, UINT8, Array, is_complex, is_float, is_index, is_int, is_number, is_whole,
    read_element, write_element,
)
from tensorops._core.machine.scalars cimport (
    ADD, DIV, EQ, GE, GT, LE, LT, MUL, NE, SUB, binary_on_numbers,
)

cnp.import_array()

cdef enum:
    NEAR = 1 << 30  # sums and products of integers within this cannot overflow

ctypedef fused element:
    double
    float
    int64_t
    uint8_t

ctypedef fused number:
    double
    int64_t

cdef Loop KERNELS[4]  # the engine's, by operator
for place, name in enumerate(["add", "sub", "mul", "div"]):
    KERNELS[place] = op_named(name).kernel(DOUBLE).loop


cdef Cell* as_integers(Path* path, Slot* slot, Cell* scratch) noexcept:
    """Or for a float, its bits."""
    return first_integers(path, slot, path.count, scratch)


cdef inline Cell* first_integers(Path* path, Slot* slot, int count, Cell* scratch) noexcept:
    cdef int64_t start = slot.value.i, stride = slot.value.stride if slot.form == AFFINE else 0
    cdef int k
    if slot.form == VARYING:
        return slot.cells
    if stride:
        for k in range(count):
            scratch[k].i = start + path.lanes[k] * stride
    else:
        for k in range(count):
            scratch[k].i = start
    return scratch


cdef inline bint are_within(Cell* cells, int count, int64_t lowest, int64_t highest) noexcept:
    """The bounds are no further apart than 2**62."""
    cdef int64_t signs = 0
    cdef int k
    for k in range(count):
        signs |= (cells[k].i - lowest) | (highest - cells[k].i)
    return signs >= 0


cdef Cell* as_floats(Path* path, Slot* slot, int tag, Cell* scratch) noexcept:
    """Converted to that type; or NULL, if an integer is too large to be sure how."""
    return first_floats(path, slot, tag, path.count, scratch)


cdef Cell* first_floats(Path* path, Slot* slot, int tag, int count, Cell* scratch) noexcept:
    cdef Cell* cells = first_integers(path, slot, count, scratch)
    cdef int k
    if is_whole(&slot.value):
        if not are_within(cells, count, -NEAR, NEAR):
            return NULL
        for k in range(count):
            scratch[k].f = <int>cells[k].i
        cells = scratch
    if tag != FLOAT32 or slot.value.tag == FLOAT32:
        return cells
    for k in range(count):
        scratch[k].f = <float>cells[k].f
    return scratch


cdef inline void compute(int op, int64_t* x, int64_t* y, int64_t* out, int count) noexcept:
    cdef int k
    if op == ADD:
        for k in range(count):
            out[k] = x[k] + y[k]
    elif op == SUB:
        for k in range(count):
            out[k] = x[k] - y[k]
    else:
        for k in range(count):
            out[k] = x[k] * y[k]


cdef inline void compare(int op, number* x, number* y, Cell* out, int count) noexcept:
    cdef int k
    if op == GT or op == GE:
        x, y = y, x
    if op == LT or op == GT:
        for k in range(count):
            out[k].i = x[k] < y[k]
    elif op == LE or op == GE:
        for k in range(count):
            out[k].i = x[k] <= y[k]
    else:
        for k in range(count):
            out[k].i = (x[k] == y[k]) == (op == EQ)


cdef bint on_floats(
    Block* block, Path* path, int op, Slot* x, Slot* y, int tag, Cell* out
) noexcept:
    cdef int scalar = 0 if op >= LT else 1 if x.form == UNIFORM else 2 * (y.form == UNIFORM)
    cdef Cell* a = first_floats(path, x, tag, 1 if scalar == 1 else path.count, block.scratch[0])
    cdef Cell* b = first_floats(path, y, tag, 1 if scalar == 2 else path.count, block.scratch[1])
    cdef Address[3] operands = [<char*>out, <char*>a, <char*>b]
    cdef int k, zeros = 0
    if a == NULL or b == NULL:
        return False
    if op >= LT:
        compare(op, &a.f, &b.f, out, path.count)
        return True
    if op == DIV:  # Python refuses even where no flag is raised
        for k in range(path.count if y.form != UNIFORM else 1):
            zeros |= b[k].f == 0
    KERNELS[op](operands, path.count, scalar, NULL)
    if tag == FLOAT32:
        for k in range(path.count):
            out[k].f = <float>out[k].f
    return not zeros


cdef bint on_integers(
    Block* block, Path* path, int op, Slot* x, Slot* y, int tag, Cell* out
) noexcept:
    cdef Cell* a = as_integers(path, x, block.scratch[0])
    cdef Cell* b = as_integers(path, y, block.scratch[1])
    if op >= LT:
        compare(op, &a.i, &b.i, out, path.count)
        return True
    cdef int64_t lowest = max(LOWEST[tag], -NEAR), highest = min(HIGHEST[tag], NEAR)
    if not are_within(a, path.count, lowest, highest) or not are_within(
        b, path.count, lowest, highest
    ):
        return False
    compute(op, &a.i, &b.i, &out.i, path.count)
    return tag | 1 == INT64 or are_within(out, path.count, lowest, highest)


cdef inline bint is_near(Slot* slot) noexcept:
    return is_int(&slot.value) and slot.form != VARYING and fabs(slot.value.i) < NEAR and (
        slot.form == UNIFORM or fabs(slot.value.stride) < NEAR // LANES
    )


cdef bint binary(
    State* state, Block* block, Path* path, int op, Slot* x, Slot* y, Slot* out
) noexcept:
    """The first lane says what type the result has. `out` has cells of its own."""
    cdef Value a, b, result, common
    cdef int k
    lane_of(path, x, 0, &a)
    lane_of(path, y, 0, &b)
    if op > NE or not is_number(&a) or not is_number(&b) or is_complex(&a) or is_complex(&b) or (
        not binary_on_numbers(state, op, &a, &b, &out.value)
    ):
        return False
    if is_near(x) and is_near(y) and (op <= SUB or op == MUL and x.form != y.form):
        a.stride = x.value.stride if x.form == AFFINE else 0
        b.stride = y.value.stride if y.form == AFFINE else 0
        binary_on_numbers(state, op, &x.value, &y.value, &out.value)
        out.form, out.value.stride = AFFINE, a.stride + (b.stride if op == ADD else -b.stride)
        if op == MUL:
            out.value.stride = a.stride * y.value.i + b.stride * x.value.i
        return True
    out.form, common.tag = VARYING, out.value.tag
    if op >= LT and not (is_whole(&a) and is_whole(&b)):
        a.i = b.i = 0  # only their types matter
        binary_on_numbers(state, ADD, &a, &b, &common)
    if op <= DIV or op >= LT:
        if not is_whole(&common):
            # NumPy may refuse a Python int beside a narrow integer, so each must be looked at.
            if not (
                x.form != UNIFORM
                and a.tag == INT
                and b.tag >= INT8
                or y.form != UNIFORM
                and b.tag == INT
                and a.tag >= INT8
            ):
                return on_floats(block, path, op, x, y, common.tag, out.cells)
        elif (op >= LT or is_index(&common)) and on_integers(
            block, path, op, x, y, common.tag, out.cells
        ):
            return True
    for k in range(path.count):
        lane_of(path, x, k, &a)
        lane_of(path, y, k, &b)
        if not binary_on_numbers(state, op, &a, &b, &result) or result.tag != out.value.tag:
            return False
        out.cells[k].i = result.i
    return True


cdef bint find_spacing(Path* path, Array* array, Slot* key, int* shifts, Access* access) noexcept:
    """If the lanes' elements exist and are evenly spaced."""
    cdef Py_ssize_t first, last, stride, length
    cdef int axis
    access.base, access.stride, access.size = array.data, 0, ITEM_SIZE(array)
    for axis in range(array.nd):
        if not is_near(&key[axis]):
            return False
        stride, length = (
            key[axis].value.stride if key[axis].form == AFFINE else 0,
            array.dimensions[axis],
        )
        first = key[axis].value.i + shifts[axis] + path.lanes[0] * stride
        last = key[axis].value.i + shifts[axis] + path.lanes[path.count - 1] * stride
        if first < 0 and last < 0:
            first, last = first + length, last + length
        if not (0 <= first < length and 0 <= last < length):
            return False
        access.base += (first - path.lanes[0] * stride) * array.strides[axis]
        access.stride += stride * array.strides[axis]
    first, last = path.lanes[0] * access.stride, path.lanes[path.count - 1] * access.stride
    access.low, access.high = (
        access.base + min(first, last),
        access.base + max(first, last) + access.size,
    )
    return True


cdef bint find_offsets(
    Block* block, Path* path, Array* array, Slot* key, int* shifts, Access* access
) noexcept:
    """Of any elements, in the first scratch."""
    cdef Cell* offsets = block.scratch[0]
    cdef Cell* indices
    cdef Py_ssize_t index, lowest = 0, highest = 0
    cdef int axis, k
    for axis in range(array.nd):
        if not is_index(&key[axis].value) or shifts[axis] and not is_int(&key[axis].value):
            return False
        indices = as_integers(path, &key[axis], block.scratch[1])
        for k in range(path.count):
            index = indices[k].i + shifts[axis]
            index += array.dimensions[axis] if index < 0 else 0
            if <size_t>index >= <size_t>array.dimensions[axis]:
                return False
            offsets[k].i = (offsets[k].i if axis else 0) + index * array.strides[axis]
    for k in range(path.count):
        lowest = min(lowest, offsets[k].i) if k else offsets[k].i
        highest = max(highest, offsets[k].i) if k else offsets[k].i
    access.base, access.low, access.high = (
        NULL,
        array.data + lowest,
        array.data + highest + ITEM_SIZE(array),
    )
    return True


cdef inline void gather(
    element* data, Path* path, Access* access, Cell* offsets, Cell* out
) noexcept:
    cdef Py_ssize_t stride = access.stride
    cdef bint is_run = (
        access.base != NULL and path.lanes[path.count - 1] - path.lanes[0] < path.count
    )
    cdef char* start = (
        <char*>data if access.base == NULL else access.base + is_run * path.lanes[0] * stride
    )
    cdef int k, count = path.count
    if is_run and stride == sizeof(element):
        for k in range(count):
            put(&out[k], (<element*>start)[k])
    elif is_run:
        for k in range(count):
            put(&out[k], (<element*>(start + k * stride))[0])
    elif access.base != NULL:
        for k in range(count):
            put(&out[k], (<element*>(start + path.lanes[k] * stride))[0])
    else:
        for k in range(count):
            put(&out[k], (<element*>(start + offsets[k].i))[0])


cdef inline void put(Cell* cell, element value) noexcept:
    if element is double or element is float:
        cell.f = value
    else:
        cell.i = value


cdef bint note_load(Block* block, Access* access) noexcept:
    cdef Access* other
    cdef int k
    for k in range(block.loads):
        other = &block.read[k]
        if other.step == access.step:
            other.low, other.high = min(other.low, access.low), max(other.high, access.high)
            if (
                other.base != access.base
                or other.stride != access.stride
                or other.size != access.size
            ):
                other.base = NULL
            return True
    if block.loads == MOST_LOADS:
        return False
    block.read[block.loads] = access[0]
    block.loads += 1
    return True


cdef bint load(
    Block* block, Path* path, Step* step, Slot* array, Slot* key, int* shifts, Slot* out
) noexcept:
    """The array is one that the machine can read, and the key has an index for each axis."""
    cdef Array* source = array_in(&array.value)
    cdef Cell* offsets = block.scratch[0]
    cdef int tag = TAG_OF_TYPE[TYPE_OF(source)], k
    cdef Access access
    access.step = step
    if not (
        find_spacing(path, source, key, shifts, &access)
        or find_offsets(block, path, source, key, shifts, &access)
    ):
        return False
    if not tag or ITEM_SIZE(source) > 8 or not note_load(block, &access):
        return False
    if access.base != NULL and not access.stride:
        out.form = UNIFORM
        return read_element(access.base, TYPE_OF(source), &out.value)
    out.form, out.value.tag = VARYING, tag
    if tag == FLOAT64 or tag == INT64:
        gather(<int64_t*>source.data, path, &access, offsets, out.cells)
    elif tag == FLOAT32:
        gather(<float*>source.data, path, &access, offsets, out.cells)
    elif tag == UINT8:
        gather(<uint8_t*>source.data, path, &access, offsets, out.cells)
    else:
        for k in range(path.count):
            if not read_element(
                source.data + offsets[k].i
                if access.base == NULL
                else access.base + path.lanes[k] * access.stride,
                TYPE_OF(source),
                &out.value,
            ):
                return False
            out.cells[k].i = out.value.i
    return True


cdef bint clash(Access* written, Access* other) noexcept:
    """Whether an element that one lane writes may be another lane's."""
    cdef Py_ssize_t stride = magnitude(written.stride), gap
    if written.high <= other.low or other.high <= written.low:
        return False
    if other.base == NULL or other.stride != written.stride:
        return True
    if other.base == written.base and other.size == written.size:
        return False
    gap = ((other.base - written.base) % stride + stride) % stride
    return gap < written.size or stride - gap < other.size


cdef Access* note_store(Block* block, Path* path, Access* access) noexcept:
    """Save what the lanes are about to overwrite. No two records of stores share an element."""
    cdef Py_ssize_t reach = (block.count - 1) * access.stride
    cdef int first = path.lanes[0], last = path.lanes[path.count - 1], k
    cdef Access* record = NULL
    access.low, access.high = access.base + min(reach, 0), access.base + max(reach, 0) + access.size
    for k in range(block.stores):
        if clash(&block.written[k], access):
            return NULL
        if block.written[k].base == access.base and block.written[k].stride == access.stride:
            record = &block.written[k]
    if record == NULL:
        if block.stores == MOST_STORES:
            return NULL
        record = &block.written[block.stores]
        block.stores += 1
        record[0] = access[0]
        record.first, record.last = first, first - 1
    cdef Cell* saved = block.saved[record - block.written]
    if first < record.first or last > record.last:
        # Two views may have the same spacing and yet be far apart, with other memory between them.
        if record.first <= record.last and record.step != access.step:
            return NULL
        save(record, saved, first, record.first)
        save(record, saved, record.last + 1, last + 1)
    record.first, record.last = min(first, record.first), max(last, record.last)
    return record


cdef inline void save(Access* record, Cell* saved, int first, int end) noexcept:
    cdef int lane
    if record.size == record.stride == 8:
        memcpy(&saved[first], record.base + first * 8, max(end - first, 0) * 8)
        return
    for lane in range(first, end):
        copy_item(<char*>&saved[lane], record.base + lane * record.stride, record.size)


cdef inline void copy_item(char* target, char* source, Py_ssize_t size) noexcept:
    if size == 8:
        memcpy(target, source, 8)
    elif size == 1:
        target[0] = source[0]
    else:
        memcpy(target, source, size)


cdef inline void scatter(
    Cell* cells, uint8_t* lanes, int count, char* base, Py_ssize_t stride
) noexcept:
    cdef int k
    if stride == 8 and lanes[count - 1] - lanes[0] < count:
        memcpy(base + 8 * lanes[0], cells, 8 * count)
        return
    for k in range(count):
        (<int64_t*>(base + lanes[k] * stride))[0] = cells[k].i


cdef bint store(
    State* state, Block* block, Path* path, Slot* array, Slot* key, int* shifts, Slot* value
) noexcept:
    """As for `load`."""
    cdef Array* target = array_in(&array.value)
    cdef Access access
    cdef Value item
    cdef Cell* cells
    cdef int k, count = path.count
    access.step = <Step*>target.data  # which tells views apart
    if (
        not IS_WRITABLE(target)
        or ITEM_SIZE(target) > 8
        or not is_number(&value.value)
        or (
            not find_spacing(path, target, key, shifts, &access)
            or magnitude(access.stride) < access.size
            or note_store(block, path, &access) == NULL
        )
    ):
        return False
    if value.form == UNIFORM:
        if not write_element(state, &value.value, <char*>&item.i, TYPE_OF(target)):
            return False
        for k in range(count):
            copy_item(access.base + path.lanes[k] * access.stride, <char*>&item.i, access.size)
        return True
    if TYPE_OF(target) == cnp.NPY_DOUBLE and is_float(&value.value) or (
        TYPE_OF(target) == cnp.NPY_INT64 and is_int(&value.value)
    ):
        cells = as_integers(path, value, block.scratch[0])
        scatter(cells, path.lanes, count, access.base, access.stride)
        return True
    if (
        TYPE_OF(target) == cnp.NPY_FLOAT
        and not is_whole(&value.value)
        and not is_complex(&value.value)
    ):
        cells = as_integers(path, value, block.scratch[0])
        for k in range(count):
            (<float*>(access.base + path.lanes[k] * access.stride))[0] = <float>cells[k].f
        return True
    for k in range(count):
        lane_of(path, value, k, &item)
        if not write_element(
            state, &item, access.base + path.lanes[k] * access.stride, TYPE_OF(target)
        ):
            return False
    return True


cdef bint are_independent(Block* block) noexcept:
    cdef int i, j
    for i in range(block.stores):
        for j in range(block.loads):
            if clash(&block.written[i], &block.read[j]):
                return False
    return True


cdef void undo(Block* block) noexcept:
    cdef Access* record
    cdef int k, lane
    for k in range(block.stores):
        record = &block.written[k]
        for lane in range(record.first, record.last + 1):
            copy_item(record.base + lane * record.stride, <char*>&block.saved[k][lane], record.size)
