"""The natives for NumPy's ufuncs, reductions, products and searches."""

cimport numpy as cnp

from tensorops._core.base.sizes cimport MIDDLE_SIZE
from tensorops._core.graph.meaning cimport FEWEST_WITH_OWN_BITS
from tensorops._core.graph.ops cimport op_named
from tensorops._core.machine.arrays cimport (
    ARRAY_SAVING, Part, array_in, cast_part, give_new, give_view, is_dense, size_of, small_array_in,
    whole_of,
)
from tensorops._core.machine.constructors cimport from_items
from tensorops._core.machine.formulas cimport Formula
from tensorops._core.machine.inner_loops cimport (
    Ufunc, apply, multiply_matrices, reduce, solve, ufunc_for,
)
from tensorops._core.machine.natives cimport Arguments, Native, define, make, pure
from tensorops._core.machine.operations cimport binary
from tensorops._core.machine.registers cimport (
    ARRAY, DECLINED, DONE, INT, INT64, ITEM_SIZE, TYPE_OF, UNBOUND, Array, State, Value, copy, give,
    give_int, is_float, is_int, is_none, release,
)
from tensorops._core.machine.scalars cimport DIV, MUL, SUB
from tensorops._core.machine.typed_steps cimport UFUNC
from tensorops._core.quick.small_ops cimport quick_reduction

import numpy as np

cnp.import_array()

cdef enum:  # what a reduction does about its operand's dtype
    KEEPS, WIDENS, TAKES_BOOLS, AVERAGES


cdef Ufunc ADD = ufunc_for(np.add), SQRT = ufunc_for(np.sqrt)


cdef int elementwise(State* state, Native native, Arguments* given, Value* out) except -1:
    return apply(state, native.ufunc, given.at[0], given.at[1], out)


cdef Array* operand_of(State* state, Native native, Value* value, Value* holder) except? NULL:
    """The array to reduce, which may be made of a list or by a cast; or NULL."""
    cdef Array* array = small_array_in(state, value)
    cdef Part part
    if value.tag != ARRAY and from_items(state, value, -1, holder):
        array = <Array*>holder.o
    if array == NULL or not array.nd or not size_of(array):
        return NULL
    whole_of(array, &part)
    cdef int wanted = part.dtype
    if native.variant == TAKES_BOOLS:
        wanted = cnp.NPY_BOOL
    elif native.variant == AVERAGES and part.dtype != cnp.NPY_DOUBLE:
        if part.dtype >= cnp.NPY_FLOAT:
            return NULL
        wanted = cnp.NPY_DOUBLE
    elif native.variant == WIDENS and part.dtype < cnp.NPY_FLOAT and ITEM_SIZE(array) < 8:
        is_unsigned = cnp.PyTypeNum_ISUNSIGNED(part.dtype)
        wanted = cnp.NPY_UINT64 if is_unsigned else cnp.NPY_INT64
    if wanted == part.dtype:
        return array
    if holder.tag or not is_dense(array):
        return NULL
    array = give_new(state, part.rank, part.shape, wanted, holder)
    return array if cast_part(state, &part, array.data, wanted) else NULL


cdef int by_engine(State* state, Native native, Arguments* given, Value* out) except -1:
    """A reduction of middle size, as fused code has it. The native's `target` is the op."""
    cdef Array* array = array_in(given.at[0])
    cdef Value* axis = given.at[1]
    if array == NULL or not FEWEST_WITH_OWN_BITS <= size_of(array) < MIDDLE_SIZE or (
        given.at[2] != NULL or not is_none(axis) and axis.tag != INT
    ):
        return DECLINED
    result = quick_reduction(
        native.target, <object>array, None if is_none(axis) else axis.i, False,
        (<Formula>state.formula).trace,
    )
    if result is None:
        return DECLINED
    state.fuel -= size_of(array) >> 5
    state.saving += 3 * ARRAY_SAVING
    return give(result, out)


cdef int reduction(State* state, Native native, Arguments* given, Value* out) except -1:
    cdef Value holder, total, count
    cdef Array* array
    holder.tag = total.tag = UNBOUND
    if by_engine(state, native, given, out):
        return DONE
    try:
        array = operand_of(state, native, given.at[0], &holder)
        if array == NULL:
            return DECLINED
        if native.variant != AVERAGES:
            return reduce(state, native.ufunc, array, given.at[1], given.at[2], out)
        if not reduce(state, native.ufunc, array, given.at[1], given.at[2], &total):
            return DECLINED
        give_int(
            size_of(array) // (size_of(<Array*>total.o) if total.tag == ARRAY else 1), INT, &count
        )
        return binary(state, DIV, &total, &count, out)
    finally:
        release(state, &holder)
        release(state, &total)


cdef int matmul(State* state, Native native, Arguments* given, Value* out) except -1:
    return multiply_matrices(state, given.at[0], given.at[1], out)


cdef inline bint is_long_vector(Array* array) noexcept:
    return array.nd == 1 and array.dimensions[0] > 1 and array.strides[0] > 0


cdef int dot(State* state, Native native, Arguments* given, Value* out) except -1:
    """Only for two vectors does it take the same steps as ``@``."""
    cdef Array* x = array_in(given.at[0])
    cdef Array* y = array_in(given.at[1])
    if x == NULL or y == NULL or max(TYPE_OF(x), TYPE_OF(y)) > cnp.NPY_DOUBLE:
        return DECLINED
    if is_long_vector(x) and is_long_vector(y) and TYPE_OF(x) == TYPE_OF(y):
        return multiply_matrices(state, given.at[0], given.at[1], out)
    state.saving += ARRAY_SAVING
    return is_moderate(state, x) and is_moderate(state, y) and pure(state, native, given, out)


cdef bint is_moderate(State* state, Array* array) noexcept:
    """Whether its products surely raise no flag that NumPy would report."""
    cdef Py_ssize_t i, j
    if TYPE_OF(array) != cnp.NPY_DOUBLE or state.tiny > 0 or not 0 < array.nd <= 2 or (
        size_of(array) >= state.most_elements
    ):
        return TYPE_OF(array) < cnp.NPY_FLOAT
    for i in range(array.dimensions[0]):
        for j in range(array.dimensions[1] if array.nd == 2 else 1):
            if (
                not -1e100
                < (<double*>(array.data + i * array.strides[0] + j * array.strides[array.nd - 1]))[
                    0
                ]
                < 1e100
            ):
                return False
    return True


cdef Array* floats_in(State* state, Value* value, Value* holder) except? NULL:
    """A small array of float64, which `holder` then has. It may be made of a list."""
    if value.tag == ARRAY:
        copy(value, holder)
    elif not from_items(state, value, -1, holder):
        return NULL
    cdef Array* array = small_array_in(state, holder)
    return array if array != NULL and TYPE_OF(array) == cnp.NPY_DOUBLE and array.nd else NULL


cdef int norm(State* state, Native native, Arguments* given, Value* out) except -1:
    cdef Value x, squares, total
    cdef Array* array
    x.tag = squares.tag = total.tag = UNBOUND
    try:
        array = floats_in(state, given.at[0], &x)
        if array == NULL or not is_dense(array):
            return DECLINED
        state.saving += 4 * ARRAY_SAVING
        if is_none(given.at[1]):
            return is_long_vector(array) and multiply_matrices(state, &x, &x, &total) and (
                apply(state, SQRT, &total, NULL, out)
            )
        return binary(state, MUL, &x, &x, &squares) and (
            reduce(state, ADD, <Array*>squares.o, given.at[1], NULL, &total)
        ) and apply(state, SQRT, &total, NULL, out)
    finally:
        release(state, &x)
        release(state, &squares)
        release(state, &total)


cdef int spread(State* state, Native native, Arguments* given, Value* out) except -1:
    """A vector's variance; or if its `variant` is set, its standard deviation."""
    cdef Value x, deviations, squares, total, count
    cdef Array* array
    x.tag = deviations.tag = squares.tag = UNBOUND
    try:
        array = floats_in(state, given.at[0], &x)
        if array == NULL or array.nd != 1:
            return DECLINED
        give_int(size_of(array), INT, &count)
        state.saving += 20 * ARRAY_SAVING
        return (
            reduce(state, ADD, array, NULL, NULL, &total)
            and binary(state, DIV, &total, &count, &total)
            and binary(state, SUB, &x, &total, &deviations)
            and binary(state, MUL, &deviations, &deviations, &squares)
            and reduce(state, ADD, <Array*>squares.o, NULL, NULL, &total)
            and binary(state, DIV, &total, &count, &total if native.variant else out)
            and (not native.variant or apply(state, SQRT, &total, NULL, out))
        )
    finally:
        release(state, &x)
        release(state, &deviations)
        release(state, &squares)


cdef int cross(State* state, Native native, Arguments* given, Value* out) except -1:
    cdef double vectors[2][3]
    cdef Value owner
    cdef Part part
    cdef Array* array
    cdef Py_ssize_t length = 3
    cdef int k, i
    for k in range(2):
        array = array_in(given.at[k])
        if (
            array == NULL
            or TYPE_OF(array) != cnp.NPY_DOUBLE
            or array.nd != 1
            or size_of(array) != 3
        ):
            return DECLINED
        for i in range(3):
            vectors[k][i] = (<double*>(array.data + i * array.strides[0]))[0]
            if not -1e100 < vectors[k][i] < 1e100 or state.tiny > 0:
                return DECLINED
    array = give_new(state, 1, &length, cnp.NPY_DOUBLE, &owner)
    cdef double* result = <double*>array.data
    for i in range(3):
        result[i] = vectors[0][(i + 1) % 3] * vectors[1][(i + 2) % 3] - (
            vectors[0][(i + 2) % 3] * vectors[1][(i + 1) % 3]
        )
    state.saving += 50 * ARRAY_SAVING
    whole_of(array, &part)
    try:
        return give_view(state, array, &part, out)  # as NumPy's is
    finally:
        release(state, &owner)


cdef int best_place(State* state, Native native, Arguments* given, Value* out) except -1:
    """``argmin``; or if its `variant` is set, ``argmax``. Other dtypes go to its target."""
    cdef Value x
    cdef Array* array
    cdef Py_ssize_t best = 0, i
    cdef double* items
    x.tag = UNBOUND
    try:
        array = floats_in(state, given.at[0], &x)
        if array == NULL or given.count > 1 or not is_dense(array) or not size_of(array):
            return as_method(state, native.target, given, out)
        items = <double*>array.data
        for i in range(size_of(array)):
            if items[i] != items[i]:
                return give_int(i, INT64, out)
            if items[i] > items[best] if native.variant else items[i] < items[best]:
                best = i
        state.saving += 2 * ARRAY_SAVING
        return give_int(best, INT64, out)
    finally:
        release(state, &x)


cdef int outer(State* state, Native native, Arguments* given, Value* out) except -1:
    cdef Array* x = array_in(given.at[0])
    cdef Array* y = array_in(given.at[1])
    cdef Value column
    cdef Part part
    if x == NULL or y == NULL or x.nd != 1 or y.nd != 1:
        return DECLINED
    whole_of(x, &part)
    part.rank, part.shape[1], part.strides[1] = 2, 1, 0
    give_view(state, x, &part, &column)
    try:
        return binary(state, MUL, &column, given.at[1], out)
    finally:
        release(state, &column)


cdef int solution(State* state, Native native, Arguments* given, Value* out) except -1:
    return solve(state, given.at[0], given.at[1], out)


cdef int clip(State* state, Native native, Arguments* given, Value* out) except -1:
    """Of floats, for which np.clip does no more than call its ufunc."""
    cdef Array* x = array_in(given.at[0])
    cdef int k
    if not (is_float(given.at[0]) or x != NULL and TYPE_OF(x) == cnp.NPY_DOUBLE):
        return DECLINED
    for k in range(1, 3):
        if not is_float(given.at[k]) and not is_int(given.at[k]):
            return DECLINED
    state.saving += 5 * ARRAY_SAVING
    return pure(state, native, given, out)


cdef int as_method(State* state, Native native, Arguments* given, Value* out) except -1:
    """A function that only calls an array's method."""
    state.saving += ARRAY_SAVING
    return given.at[0].tag == ARRAY and pure(state, native, given, out)


cdef int choose(State* state, Native native, Arguments* given, Value* out) except -1:
    """``np.where``, where no cast could overflow."""
    cdef Array* array
    cdef int k
    for k in range(1, given.count):
        array = array_in(given.at[k])
        if not (
            is_float(given.at[k]) or is_int(given.at[k]) or array != NULL and ITEM_SIZE(array) == 8
        ):
            return DECLINED
    return pure(state, native, given, out)


cdef int define_all() except -1:
    cdef Native native
    for ufunc in vars(np._core.umath).values():
        if (
            type(ufunc) is np.ufunc
            and ufunc.signature is None
            and ufunc.nout == 1
            and ufunc.nin <= 2
        ):
            native = define(ufunc, elementwise, "_ " * ufunc.nin)
            native.ufunc, native.builtin = ufunc_for(ufunc), UFUNC
    for names, ufunc, variant in [
        ("sum", np.add, WIDENS), ("prod", np.multiply, WIDENS), ("mean", np.add, AVERAGES),
        ("max amax", np.maximum, KEEPS), ("min amin", np.minimum, KEEPS),
        ("any", np.logical_or, TAKES_BOOLS), ("all", np.logical_and, TAKES_BOOLS),
    ]:
        first = names.split()[0]
        for function in [getattr(np.ndarray, first), *[getattr(np, n) for n in names.split()]]:
            native = define(function, reduction, "_ axis= * keepdims=", variant, op_named(first))
            native.ufunc = ufunc_for(ufunc)
    define(np.matmul, matmul, "_ _")
    define(np.dot, dot, "_ _", 0, np.ndarray.dot)
    define(np.ndarray.dot, dot, "_ _")
    define(np.outer, outer, "_ _")
    define(np.linalg.norm, norm, "_ * axis=")
    define(np.cross, cross, "_ _")
    for variant, (name, other) in enumerate([("var", "argmin"), ("std", "argmax")]):
        method = make(getattr(np.ndarray, other), as_method, "_ axis=")
        for owner in np, np.ndarray:
            define(getattr(owner, name), spread, "_", variant)
            define(getattr(owner, other), best_place, "_ axis=", variant, method)
    define(np.linalg.inv, solution, "_")
    define(np.linalg.solve, solution, "_ _")
    define(np.clip, clip, "_ _ _", 0, np._core.umath.clip)
    define(np.where, choose, "_ _= _=")
    for name, parameters in {
        "argsort": "_", "nonzero": "_", "transpose": "_", "squeeze": "_", "searchsorted": "_ _",
        "tolist": "_", "item": "_",
    }.items():
        define(getattr(np.ndarray, name), as_method, parameters)
        if hasattr(np, name):
            define(getattr(np, name), as_method, parameters, 0, getattr(np.ndarray, name))
    return 0


define_all()
