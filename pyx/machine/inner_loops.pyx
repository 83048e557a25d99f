"""NumPy's own inner loops on small arrays and numbers, without the cost of finding them each time.

Each call has the lengths and strides that NumPy would give it, where a loop's bits depend on those.
If a loop raises a floating-point flag its result is thrown away, and NumPy has its turn.
"""

cimport cython
from cpython.exc cimport PyErr_Clear, PyErr_Occurred
from cpython.object cimport PyObject
from libc.string cimport memcpy, memset

from tensorops._core.base.intrinsics cimport magnitude
from tensorops._core.machine.arrays cimport (
    ARRAY_SAVING, Part, array_in, broadcast, cast_part, give_new, is_dense, is_small, new_array,
    product, size_of, small_array_in, whole_of,
)
from tensorops._core.machine.registers cimport (
    ARRAY, BOOL, COMPLEX, DECLINED, DONE, DTYPES, FLOAT, INT, ITEM_SIZE, MOST_RANK, NEW_SCALAR,
    TYPE_OF, TYPE_OF_TAG, UNBOUND, InnerLoop, give, is_index, is_none, number_in, read_element,
    release, size_of_type, write_element,
)

import numpy as np

cnp.import_array()

cdef extern from "<fenv.h>":
    enum: FE_DIVBYZERO, FE_INVALID, FE_OVERFLOW, FE_UNDERFLOW
    int fetestexcept(int flags) noexcept
    int feclearexcept(int flags) noexcept


cdef enum:
    SHORT_ROW = 8

cdef struct Operand:
    Part part
    Value cast  # the copy that has the loop's dtype
    bint is_dense
    double cell[8]  # A number. Some loops take neighbouring addresses for an overlap.

cdef set EXACT = set("""
    add subtract multiply divide negative positive absolute fabs sqrt square reciprocal floor ceil
    trunc rint sign less less_equal greater greater_equal equal not_equal logical_and logical_or
    logical_xor logical_not bitwise_and bitwise_or bitwise_xor invert isnan isinf isfinite
    floor_divide remainder left_shift right_shift
""".split())
cdef dict known = {}
cdef list OPERANDS = [<object>DTYPES[n] for n in range(NUMBER_TYPES)] + [int, float, complex]


@cython.final
cdef class Ufunc:
    cdef int row_for(self, int x, int y) except -2:
        """Of its table, for operands of those types; or -1. NumPy is asked once."""
        if self.rows[x][y]:
            return max(self.rows[x][y] - 1, -1)
        cdef int count = self.table.nargs, found = -1, row
        try:
            dtypes = self.ufunc.resolve_dtypes((OPERANDS[x], OPERANDS[y])[: count - 1] + (None,))
        except TypeError:
            dtypes = None
        if dtypes is not None and all([dtype.num < NUMBER_TYPES for dtype in dtypes]):
            wanted = bytes([dtype.num for dtype in dtypes])
            for row in range(self.table.ntypes - 1, -1, -1):
                if self.table.types[row * count : (row + 1) * count] == wanted:
                    found = row if self.table.functions[row] != NULL else -1
        self.rows[x][y] = found + 1 if found >= 0 else -1
        return found

    cdef int row_of_a_real(self) except -2:
        """For one float64 to another; or -1."""
        cdef int row = self.row_for(cnp.NPY_DOUBLE, 0) if self.table.nin == 1 else -1
        return row if row >= 0 and self.table.types[2 * row + 1] == cnp.NPY_DOUBLE else -1

    cdef bint run(
        self, State* state, int row, char** data, Py_ssize_t* shape, Py_ssize_t* steps
    ) noexcept:
        """Whether nothing has happened that NumPy might report."""
        call(self, row, data, shape, steps)
        return is_clean(state)


cdef inline void call(
    Ufunc ufunc, int row, char** data, Py_ssize_t* shape, Py_ssize_t* steps
) noexcept:
    cdef cnp.PyUFuncObject* table = ufunc.table
    (<InnerLoop>table.functions[row])(data, shape, steps, table.data[row] if table.data else NULL)


cdef bint is_clean(State* state) noexcept:
    cdef int flags = FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW | (FE_UNDERFLOW if state.tiny else 0)
    if not fetestexcept(flags):
        return True
    feclearexcept(flags)
    return False


cdef Ufunc ufunc_for(object ufunc):
    """One of NumPy's, with one or two inputs and one output."""
    cdef Ufunc made = Ufunc()
    made.ufunc, made.table = ufunc, <cnp.PyUFuncObject*>ufunc
    made.is_exact = ufunc.__name__ in EXACT
    return known.setdefault(ufunc, made)


cdef Ufunc MATMUL = ufunc_for(np.matmul), ADD = ufunc_for(np.add), POWER = ufunc_for(np.power)
cdef Ufunc MULTIPLY = ufunc_for(np.multiply)
cdef Ufunc INVERSE = ufunc_for(np.linalg._umath_linalg.inv)
cdef Ufunc SOLVE = ufunc_for(np.linalg._umath_linalg.solve)
cdef Ufunc SOLVE_ONE = ufunc_for(np.linalg._umath_linalg.solve1)


cdef int type_in(Value* value, Value* spare) noexcept:
    """As NumPy's promotion sees it; or -1."""
    if value.tag == ARRAY:
        return TYPE_OF(<Array*>value.o) if array_in(value) and (<Array*>value.o).nd else -1
    value = number_in(value, spare)
    if value == NULL:
        return -1
    if value.tag == INT or value.tag == FLOAT or value.tag == COMPLEX:
        return WEAK_INT + (value.tag - INT) // 2
    return TYPE_OF_TAG[value.tag]


cdef inline bint prepare(State* state, Value* value, int dtype, Operand* operand) except -1:
    cdef Value spare
    cdef Array* array = <Array*>value.o
    if value.tag != ARRAY:
        operand.part.data, operand.part.rank, operand.is_dense = <char*>operand.cell, 0, True
        return write_element(state, number_in(value, &spare), operand.part.data, dtype)
    whole_of(array, &operand.part)
    operand.is_dense = is_dense(array)
    if TYPE_OF(array) == dtype:
        return True
    # Only for these is a dense copy sure to leave the result's memory order alone.
    if array.nd > 1 and not operand.is_dense or not is_small(state, size_of(array)):
        return False
    array = give_new(state, array.nd, array.dimensions, dtype, &operand.cast)
    if not cast_part(state, &operand.part, array.data, dtype):
        return False
    whole_of(array, &operand.part)
    operand.is_dense = True
    return True


cdef int give_cell(char* cell, int dtype, Value* out) except -1:
    if read_element(cell, dtype, out):
        return DONE
    return give(NEW_SCALAR(cell, DTYPES[dtype]), out)


cdef int order_of(Operand* operands, int count, int rank) noexcept:
    """1 if NumPy would give the result Fortran's order, 0 for C's, and -1 for any other."""
    cdef int forward = 0, backward = 0, k, axis
    cdef Py_ssize_t last, stride
    for k in range(count):
        last = 0
        for axis in range(rank):
            stride = magnitude(operands[k].part.strides[axis])
            if stride and last:
                forward += stride <= last
                backward += stride > last
            last = stride or last
    return 0 if not backward else -1 if rank > 2 else not forward


cdef void sweep(
    Ufunc ufunc, int row, Part** parts, char** starts, int count, int axis, int inner
) noexcept:
    """Call the loop along the inner axis, at every place on the others from `axis` on."""
    cdef char* data[3]
    cdef Py_ssize_t steps[3]
    cdef Py_ssize_t i
    cdef int k
    axis += axis == inner
    if axis >= parts[0].rank:
        for k in range(count):
            data[k], steps[k] = starts[k], parts[k].strides[inner]
        call(ufunc, row, data, &parts[0].shape[inner], steps)
        return
    for i in range(parts[0].shape[axis]):
        for k in range(count):
            data[k] = starts[k] + i * parts[k].strides[axis]
        sweep(ufunc, row, parts, data, count, axis + 1, inner)


cdef int broadcasting(
    State* state, Ufunc ufunc, int row, Operand* operands, int count, int dtype, Value* out
) except -1:
    cdef Part result
    cdef Part* parts[3]
    cdef char* data[3]
    cdef int k, axis, own, order, inner
    result.rank = max(operands[0].part.rank, operands[count - 1].part.rank)
    for axis in range(result.rank):
        result.shape[axis] = 1
        for k in range(count):
            own = axis - result.rank + operands[k].part.rank
            if own >= 0 and operands[k].part.shape[own] != 1:
                result.shape[axis] = operands[k].part.shape[own]
    for k in range(count):
        if not broadcast(&operands[k].part, result.rank, result.shape):
            return DECLINED
        parts[k], data[k] = &operands[k].part, operands[k].part.data
    order = order_of(operands, count, result.rank)
    for axis in range(result.rank):
        if not is_small(state, result.shape[axis]) or not result.shape[axis]:
            return DECLINED
    if order < 0 or not is_small(state, product(result.shape, result.rank)):
        return DECLINED
    out.o = <PyObject*>new_array(state, result.rank, result.shape, dtype, order)
    out.tag = ARRAY
    whole_of(<Array*>out.o, &result)
    parts[count], data[count], inner = &result, result.data, 0 if order else result.rank - 1
    for axis in range(result.rank):
        if result.shape[inner] < SHORT_ROW and result.shape[axis] > result.shape[inner]:
            inner = axis
    sweep(ufunc, row, parts, data, count + 1, 0, inner)
    return is_clean(state)


cdef inline int compute(
    State* state, Ufunc ufunc, int row, Operand* operands, int count, Value* out
) except -1:
    cdef const char* types = ufunc.table.types + row * (count + 1)
    cdef Part* shaped = &operands[count - 1 if not operands[0].part.rank else 0].part
    cdef Part* part
    cdef char* data[3]
    cdef Py_ssize_t steps[3]
    cdef Py_ssize_t size = product(shaped.shape, shaped.rank)
    cdef double cell[8]
    cdef bint is_one_run = True
    cdef int k, axis
    for k in range(count):
        part = &operands[k].part
        if part.rank:
            is_one_run &= part.rank == shaped.rank and (part.rank == 1 or operands[k].is_dense)
            for axis in range(part.rank if is_one_run else 0):
                is_one_run &= part.shape[axis] == shaped.shape[axis]
        data[k] = part.data
        steps[k] = part.strides[0] if part.rank == 1 else size_of_type(types[k]) * (part.rank > 0)
    if not is_one_run:
        if not ufunc.is_exact or types[0] >= cnp.NPY_CFLOAT:
            return DECLINED
        return broadcasting(state, ufunc, row, operands, count, types[count], out)
    if not is_small(state, size):
        return DECLINED
    steps[count] = size_of_type(types[count])
    data[count] = (
        give_new(state, shaped.rank, shaped.shape, types[count], out).data
        if shaped.rank
        else <char*>cell
    )
    if size:
        call(ufunc, row, data, &size, steps)
    if ufunc is POWER and PyErr_Occurred() != NULL:  # a negative power of an integer
        PyErr_Clear()
        return DECLINED
    if not is_clean(state):
        return DECLINED
    if shaped.rank:
        return DONE
    state.saving += ARRAY_SAVING
    return give_cell(<char*>cell, types[count], out)


cdef int apply(State* state, Ufunc ufunc, Value* x, Value* y, Value* out) except -1:
    """`y` is NULL for a ufunc of one input."""
    cdef Value spare
    cdef Operand operands[2]
    cdef int first = type_in(x, &spare), second = 0 if y == NULL else type_in(y, &spare)
    cdef int count = 1 + (y != NULL)
    cdef int row = -1 if first < 0 or second < 0 else ufunc.row_for(first, second)
    if row < 0:
        return DECLINED
    cdef const char* types = ufunc.table.types + row * (count + 1)
    operands[0].cast.tag = operands[1].cast.tag = UNBOUND
    try:
        if prepare(state, x, types[0], &operands[0]) and (
            y == NULL or prepare(state, y, types[1], &operands[1])
        ):
            return compute(state, ufunc, row, operands, count, out)
        return DECLINED
    finally:
        release(state, &operands[0].cast)
        release(state, &operands[1].cast)


cdef int reduce(
    State* state, Ufunc ufunc, Array* array, Value* axis, Value* keeps, Value* out
) except -1:
    """Of one that has the loop's dtype. Sums start from 0, and others from the first element."""
    cdef int dtype = TYPE_OF(array), row = ufunc.row_for(dtype, dtype), rank = 0, along = -1, k
    cdef Py_ssize_t length = size_of(array), outer = 1, inner = 1, size = ITEM_SIZE(array), i, j, n
    cdef Py_ssize_t step = array.strides[0] if array.nd == 1 else size
    cdef Py_ssize_t shape[MOST_RANK]
    cdef Py_ssize_t steps[3]
    cdef char* data[3]
    cdef double cell[8]
    cdef bint skips = ufunc is not ADD
    if row < 0 or ufunc.table.types[3 * row + 2] != dtype or not length or not array.nd or (
        step <= 0 or array.nd > 1 and not is_dense(array) or keeps != NULL and keeps.tag != BOOL
        or ufunc is MULTIPLY and dtype >= cnp.NPY_CFLOAT
    ):
        return DECLINED
    if not is_none(axis):
        if not is_index(axis) or not -array.nd <= axis.i < array.nd:
            return DECLINED
        along = axis.i + array.nd * (axis.i < 0)
        outer, length = product(array.dimensions, along), array.dimensions[along]
        inner = product(array.dimensions + along + 1, array.nd - along - 1)
    for k in range(array.nd):
        if along >= 0 and k != along or keeps != NULL and keeps.i:
            shape[rank] = array.dimensions[k] if along >= 0 and k != along else 1
            rank += 1
    cdef char* result = give_new(state, rank, shape, dtype, out).data if rank else <char*>cell
    cdef char* source
    for i in range(outer):
        source = array.data + i * length * inner * size
        data[0] = data[2] = result + i * inner * size
        if skips:
            memcpy(data[0], source, inner * size)
        else:
            memset(data[0], 0, inner * size)
        if inner == 1:
            n, data[1] = length - skips, source + skips * step
            steps[0], steps[1], steps[2] = 0, step, 0
            if n:
                call(ufunc, row, data, &n, steps)
        else:
            steps[0] = steps[1] = steps[2] = size
            for j in range(skips, length):
                data[0] = data[2] = result + i * inner * size
                data[1] = source + j * inner * size
                call(ufunc, row, data, &inner, steps)
    state.saving += 3 * ARRAY_SAVING
    if not is_clean(state):
        return DECLINED
    return DONE if rank else give_cell(result, dtype, out)


cdef int multiply_matrices(State* state, Value* x, Value* y, Value* out) except -1:
    """``x @ y``, for vectors and matrices of one dtype."""
    cdef Array* a = array_in(x)
    cdef Array* b = array_in(y)
    if a == NULL or b == NULL or TYPE_OF(a) != TYPE_OF(b) or not (0 < a.nd <= 2 and 0 < b.nd <= 2):
        return DECLINED
    if max(size_of(a), size_of(b)) >= state.most_elements:  # which is no reason to fuse again
        return DECLINED
    state.fuel -= (size_of(a) + size_of(b)) >> 2
    cdef int dtype = TYPE_OF(a), row = MATMUL.row_for(dtype, dtype), rank = a.nd + b.nd - 2
    cdef Py_ssize_t lengths[4]
    cdef Py_ssize_t shape[2]
    cdef Py_ssize_t steps[9]
    cdef char* data[3]
    cdef double cell[8]
    lengths[0], lengths[1] = 1, a.dimensions[0] if a.nd == 2 else 1
    lengths[2], lengths[3] = b.dimensions[0], b.dimensions[1] if b.nd == 2 else 1
    if row < 0 or a.dimensions[a.nd - 1] != lengths[2] or not product(lengths, 4) or (
        not is_small(state, lengths[1] * lengths[3])
    ):
        return DECLINED
    shape[0], shape[1] = lengths[1] if a.nd == 2 else lengths[3], lengths[3]
    cdef Array* result = give_new(state, rank, shape, dtype, out) if rank else NULL
    data[0], data[1], data[2] = a.data, b.data, result.data if rank else <char*>cell
    steps[0] = steps[1] = steps[2] = 0
    steps[3], steps[4] = a.strides[0] if a.nd == 2 else 0, a.strides[a.nd - 1]
    steps[5], steps[6] = b.strides[0], b.strides[1] if b.nd == 2 else 0
    steps[7] = result.strides[0] if a.nd == 2 else 0
    steps[8] = result.strides[rank - 1] if b.nd == 2 else 0
    state.saving += ARRAY_SAVING
    if not MATMUL.run(state, row, data, lengths, steps):
        return DECLINED
    return DONE if rank else give_cell(<char*>cell, dtype, out)


cdef int solve(State* state, Value* a, Value* b, Value* out) except -1:
    """``np.linalg.solve`` on float64, or with no `b`, ``np.linalg.inv``."""
    cdef Array* matrix = small_array_in(state, a)
    cdef Array* right = matrix if b == NULL else small_array_in(state, b)
    if matrix == NULL or right == NULL or matrix.nd != 2 or not 0 < right.nd <= 2 or (
        not TYPE_OF(matrix) == TYPE_OF(right) == cnp.NPY_DOUBLE or not size_of(right)
        or not matrix.dimensions[0] == matrix.dimensions[1] == right.dimensions[0]
    ):
        return DECLINED
    cdef Ufunc ufunc = INVERSE if b == NULL else SOLVE if right.nd == 2 else SOLVE_ONE
    cdef int row = ufunc.row_for(cnp.NPY_DOUBLE, cnp.NPY_DOUBLE), count = 2 + (b != NULL), k, axis
    cdef Array* arrays[3]
    cdef Py_ssize_t lengths[3]
    cdef Py_ssize_t steps[9]
    cdef char* data[3]
    cdef int used = count
    if row < 0:
        return DECLINED
    arrays[0], arrays[1] = matrix, right
    arrays[count - 1] = give_new(state, right.nd, right.dimensions, cnp.NPY_DOUBLE, out)
    lengths[0], lengths[1], lengths[2] = 1, right.dimensions[0], right.dimensions[right.nd - 1]
    for k in range(count):
        data[k], steps[k] = arrays[k].data, 0
        for axis in range(arrays[k].nd):
            steps[used] = arrays[k].strides[axis]
            used += 1
    state.saving += 10 * ARRAY_SAVING
    state.fuel -= size_of(matrix)
    return ufunc.run(state, row, data, lengths, steps)
