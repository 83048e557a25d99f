"""What each instruction does while a formula is put off: it joins, runs ahead, or has to wait.

The ops that join compute in float32, float64 or bool. So none can fail or warn of its values.
"""

cimport numpy as cnp
from cpython.object cimport PyObject

from tensorops._core.api.protocols cimport OPS_BY_UFUNC
from tensorops._core.base.errstate cimport only_numpy_will_do
from tensorops._core.graph.meaning cimport EXACT
from tensorops._core.graph.node cimport IN_ROWS, spacing_of
from tensorops._core.graph.ops cimport Op, op_named
from tensorops._core.machine.arrays cimport array_in
from tensorops._core.machine.formulas cimport Call, Formula
from tensorops._core.machine.inner_loops cimport Ufunc, type_in, ufunc_for
from tensorops._core.machine.natives cimport Arguments, Native, bound_native, define, native_for
from tensorops._core.machine.operations cimport ufunc_behind
from tensorops._core.machine.registers cimport (
    ARRAY, DECLINED, DONE, NUMBER_TYPES, TAG_OF_TYPE, TYPE_OF, Array, copy,
    is_exactly, is_index, is_number, release,
)
from tensorops._core.machine.subscripts cimport view_to_set

import numpy as np

import tensorops._core.machine.numpy_natives  # no-cython-lint

cnp.import_array()

cdef Op ROLL = op_named("roll"), COPY = op_named("copy_"), POW = op_named("pow")
cdef Op POSITIVE = op_named("positive")  # whose kernel would cut a chain
cdef Op WHERE = op_named("where"), CLAMP = op_named("clamp")
cdef Ufunc PROMOTION = ufunc_for(np.maximum)
cdef set ON_BOOLS = {
    np.logical_and, np.logical_or, np.logical_xor, np.logical_not, np.bitwise_and, np.bitwise_or,
    np.bitwise_xor, np.invert,
}
# The bits of NumPy's fmin and fmax depend on an element's place.
cdef dict OPS = {
    ufunc: op for ufunc, op in OPS_BY_UFUNC.items()
    if op.row.rule in ("ufunc", "pow", "compare", "logical") and ufunc not in (np.fmin, np.fmax)
}


cdef inline bint is_real(int dtype) noexcept:
    return dtype == cnp.NPY_DOUBLE or dtype == cnp.NPY_FLOAT


cdef inline int real_type_in(Value* value) noexcept:
    """As NumPy's promotion sees it; or -1."""
    cdef Value spare
    cdef int dtype = type_in(value, &spare)
    if 0 <= dtype < NUMBER_TYPES and (not TAG_OF_TYPE[dtype] or dtype >= cnp.NPY_CFLOAT):
        return -1
    return dtype


cdef inline void start(Call* call, Op op, int count, int taken_as, int dtype) noexcept:
    call.term.op, call.term.count, call.term.dtype = <PyObject*>op, count, dtype
    call.term.dtypes[:] = [taken_as, taken_as, taken_as]
    call.term.is_fixed = op is POW


cdef int join(State* state, Call* call, Array* destination, Value* out) except -1:
    cdef Formula formula = <Formula>state.formula
    cdef Value* operand
    cdef int k
    if not formula.length and only_numpy_will_do():
        return DECLINED
    for k in range(call.term.count):
        operand = call.operands[k]
        if operand.tag != ARRAY:
            if not is_real(call.term.dtypes[k]):
                return DECLINED
        elif formula.trace.meaning == EXACT and needs_numpys_loop(call) and (
            k and call.term.op == <PyObject*>POW or spacing_of(<cnp.ndarray>operand.o) > IN_ROWS
        ):
            return DECLINED  # NumPy may have another loop for such strides
    return formula.add(call, destination, out)


cdef inline bint needs_numpys_loop(Call* call) noexcept:
    return (<Op>call.term.op).own_bits == (<Op>POW).own_bits


cdef int join_ufunc(
    State* state, Ufunc ufunc, Value* x, Value* y, Array* destination, Value* out
) except -1:
    cdef int first = real_type_in(x), second = 0 if y == NULL else real_type_in(y)
    cdef int count = 1 + (y != NULL)
    cdef int row = -1 if ufunc is None or min(first, second) < 0 else ufunc.row_for(first, second)
    cdef Call call
    op = OPS.get(ufunc.ufunc) if row >= 0 else None
    if op is None:
        return DECLINED
    cdef const char* types = ufunc.table.types + row * (count + 1)
    if types[0] != types[count - 1] or not (
        types[0] == cnp.NPY_BOOL if ufunc.ufunc in ON_BOOLS else is_real(types[0])
    ):
        return DECLINED
    start(&call, COPY if op is POSITIVE else op, count, types[0], types[count])
    call.operands[0], call.operands[1] = x, y
    return join(state, &call, destination, out)


cdef int only_moves(State* state, Step* step, Value* out) except -1:
    """It reads no element, and puts no value where other code could find it."""
    return PASSES


cdef int only_reads(State* state, Step* step, Value* out) except -1:
    """It may read the elements of its operands, but not of arrays inside them."""
    cdef Value* operand
    for operand in step.operands[:step.count]:
        if operand.tag == ARRAY and (<Formula>state.formula).awaits(<Array*>operand.o):
            return DECLINED
    return PASSES


cdef int defer_operator(State* state, Step* step, Value* out) except -1:
    """For a unary or a binary one, or for an update, whose `sense` is set."""
    cdef Value* x = step.near[0]
    cdef Value* y = step.near[1] if step.count == 2 else NULL
    if x.tag != ARRAY and (y == NULL or y.tag != ARRAY):
        return DECLINED if step.sense and not is_number(x) else PASSES
    cdef Array* destination = <Array*>x.o if step.sense and x.tag == ARRAY else NULL
    cdef Ufunc ufunc = ufunc_behind(step.op, x, &y)
    if not join_ufunc(state, ufunc, x, y, destination, out):
        return DECLINED
    if destination != NULL:
        copy(x, out)
    return DONE


cdef int defer_item(State* state, Step* step, Value* out) except -1:
    """A view reads nothing. The step's `op` is the number of its indices, or -1 with a slice."""
    cdef Value* part
    for part in step.operands[1:step.count]:
        if part.tag == ARRAY or is_exactly(part, list) or is_exactly(part, tuple):
            return DECLINED
    if step.near[0].tag == ARRAY and step.op < (<Array*>step.near[0].o).nd:
        return PASSES
    return only_reads(state, step, out)


cdef int defer_set_item(State* state, Step* step, Value* out) except -1:
    cdef Formula formula = <Formula>state.formula
    cdef Array* value = array_in(step.near[1])
    cdef Value view
    cdef Call call
    if value == NULL or not formula.awaits(value) or not view_to_set(state, step, &view):
        return DECLINED
    try:
        if formula.has_written(value) and formula.has_written(<Array*>view.o):  # as by `x[k] += y`
            return DONE
        start(&call, COPY, 1, TYPE_OF(value), TYPE_OF(value))
        call.operands[0] = step.near[1]
        return formula.add(&call, <Array*>view.o, out)
    finally:
        release(state, &view)


cdef int defer_call(State* state, Step* step, Value* out) except -1:
    """The machine enters any function that is no native, or else `synchronise` comes first."""
    cdef Value receiver
    cdef Arguments given
    cdef Value* argument
    cdef Native native = bound_native(step, &receiver, &given)
    if native is None:
        return PASSES
    if native.defer != NULL and native.defer(state, native, &given, out):
        return DONE
    for argument in given.at[:given.count]:
        if argument != NULL and not is_number(argument):
            return DECLINED
    return PASSES


cdef int elementwise(State* state, Native native, Arguments* given, Value* out) except -1:
    return join_ufunc(state, native.ufunc, given.at[0], given.at[1], NULL, out)


cdef int promoted(int x, int y) except -2:
    """Or -1, unless it is a real float."""
    cdef int row = -1 if min(x, y) < 0 else PROMOTION.row_for(x, y)
    return PROMOTION.table.types[3 * row] if row >= 0 and (
        is_real(PROMOTION.table.types[3 * row])
    ) else -1


cdef int choose(State* state, Native native, Arguments* given, Value* out) except -1:
    cdef Call call
    if given.count != 3 or given.at[0].tag != ARRAY or real_type_in(given.at[0]) != cnp.NPY_BOOL:
        return DECLINED
    cdef int dtype = promoted(real_type_in(given.at[1]), real_type_in(given.at[2]))
    start(&call, WHERE, 3, dtype, dtype)
    call.term.dtypes[0] = cnp.NPY_BOOL
    call.operands[:] = [given.at[0], given.at[1], given.at[2]]
    return dtype >= 0 and join(state, &call, NULL, out)


cdef int clip(State* state, Native native, Arguments* given, Value* out) except -1:
    """Of an array of floats, between two numbers."""
    cdef int dtype = real_type_in(given.at[0])
    cdef Value* bound
    cdef Call call
    for bound in given.at[1:3]:
        if not is_number(bound) or dtype < 0 or promoted(dtype, real_type_in(bound)) != dtype:
            return DECLINED
    start(&call, CLAMP, 3, dtype, dtype)
    call.operands[:] = [given.at[0], given.at[1], given.at[2]]
    return join(state, &call, NULL, out)


cdef int roll(State* state, Native native, Arguments* given, Value* out) except -1:
    """Along one axis. It has no other form, so small arrays join a formula too."""
    cdef Array* array = array_in(given.at[0])
    cdef Value* axis = given.at[2]
    cdef Call call
    if array == NULL or real_type_in(given.at[0]) < 0 or not is_index(given.at[1]) or not (
        array.nd == 1 if axis == NULL else is_index(axis) and -array.nd <= axis.i < array.nd
    ):
        return DECLINED
    start(&call, ROLL, 1, TYPE_OF(array), TYPE_OF(array))
    call.operands[0] = given.at[0]
    call.term.axis = 0 if axis == NULL else (axis.i + array.nd) % array.nd
    cdef Py_ssize_t length = max(array.dimensions[call.term.axis], 1)
    call.term.shift = (given.at[1].i % length + length) % length
    return join(state, &call, NULL, out)


define(np.roll, roll, "_ shift axis=").defer = roll
native_for(np.where).defer, native_for(np.clip).defer = choose, clip
for each in OPS:
    native_for(each).defer = elementwise
