"""The natives for NumPy's ufuncs, reductions, products and searches."""

cimport numpy as cnp
from libc.math cimport sqrt

from tensorops._core.machine.arrays cimport (
    ARRAY_SAVING, Part, array_in, cast_part, give_new, give_view, is_dense, size_of, small_array_in,
    whole_of,
)
from tensorops._core.machine.constructors cimport from_items
from tensorops._core.machine.inner_loops cimport (
    apply, multiply_matrices, reduce, solve, ufunc_for,
)
from tensorops._core.machine.natives cimport Arguments, Native, define, pure
from tensorops._core.machine.operations cimport binary
from tensorops._core.machine.registers cimport (
    ARRAY, DECLINED, INT, ITEM_SIZE, TYPE_OF, UNBOUND, Array, State, Value,
    give_int, is_float, is_int, release,
)
from tensorops._core.machine.scalars cimport DIV, MUL

import numpy as np

cnp.import_array()

cdef enum:  # what a reduction does about its operand's dtype
    KEEPS, WIDENS, TAKES_BOOLS, AVERAGES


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


cdef int reduction(State* state, Native native, Arguments* given, Value* out) except -1:
    cdef Value holder, total, count
    cdef Array* array
    holder.tag = total.tag = UNBOUND
    try:
        array = operand_of(state, native, given.at[0], &holder)
        if array == NULL:
            return DECLINED
        if native.variant != AVERAGES:
            return reduce(state, native.ufunc, array, given.at[1], given.at[2], out)
        if not reduce(state, native.ufunc, array, given.at[1], given.at[2], &total):
            return DECLINED
        give_int(size_of(array) // (size_of(<Array*>total.o) if total.tag == ARRAY else 1), INT, &count)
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
    if x == NULL or y == NULL or TYPE_OF(x) != TYPE_OF(y) or TYPE_OF(x) > cnp.NPY_DOUBLE:
        return DECLINED
    if is_long_vector(x) and is_long_vector(y):
        return multiply_matrices(state, given.at[0], given.at[1], out)
    state.saving += ARRAY_SAVING
    return is_moderate(state, x) and is_moderate(state, y) and pure(state, native, given, out)


cdef bint is_moderate(State* state, Array* array) noexcept:
    """Whether its products surely raise no flag that NumPy would report."""
    cdef Py_ssize_t i
    if TYPE_OF(array) != cnp.NPY_DOUBLE or state.tiny > 0 or size_of(array) >= state.most_elements or (
        not array.flags & (cnp.NPY_ARRAY_C_CONTIGUOUS | cnp.NPY_ARRAY_F_CONTIGUOUS)
    ):
        return TYPE_OF(array) < cnp.NPY_FLOAT
    for i in range(size_of(array)):
        if not -1e100 < (<double*>array.data)[i] < 1e100:
            return False
    return True


cdef int norm(State* state, Native native, Arguments* given, Value* out) except -1:
    cdef Array* x = array_in(given.at[0])
    if x == NULL or TYPE_OF(x) != cnp.NPY_DOUBLE or not is_long_vector(x) or not is_dense(x) or (
        not multiply_matrices(state, given.at[0], given.at[0], out)
    ):
        return DECLINED
    state.saving += 4 * ARRAY_SAVING
    out.f = sqrt(out.f)
    return out.f == out.f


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
        if not (is_float(given.at[k]) or is_int(given.at[k]) or array != NULL and ITEM_SIZE(array) == 8):
            return DECLINED
    return pure(state, native, given, out)


cdef int define_all() except -1:
    for ufunc in vars(np._core.umath).values():
        if type(ufunc) is np.ufunc and ufunc.signature is None and ufunc.nout == 1 and ufunc.nin <= 2:
            define(ufunc, elementwise, "_ " * ufunc.nin).ufunc = ufunc_for(ufunc)
    for names, ufunc, variant in [
        ("sum", np.add, WIDENS), ("prod", np.multiply, WIDENS), ("mean", np.add, AVERAGES),
        ("max amax", np.maximum, KEEPS), ("min amin", np.minimum, KEEPS),
        ("any", np.logical_or, TAKES_BOOLS), ("all", np.logical_and, TAKES_BOOLS),
    ]:
        for function in [getattr(np.ndarray, names.split()[0])] + [getattr(np, n) for n in names.split()]:
            define(function, reduction, "_ axis= * keepdims=", variant).ufunc = ufunc_for(ufunc)
    define(np.matmul, matmul, "_ _")
    define(np.dot, dot, "_ _", 0, np.ndarray.dot)
    define(np.ndarray.dot, dot, "_ _")
    define(np.outer, outer, "_ _")
    define(np.linalg.norm, norm, "_")
    define(np.linalg.inv, solution, "_")
    define(np.linalg.solve, solution, "_ _")
    define(np.clip, clip, "_ _ _", 0, np._core.umath.clip)
    define(np.where, choose, "_ _= _=")
    for name, parameters in {
        "argmax": "_ axis=", "argmin": "_ axis=", "argsort": "_", "nonzero": "_", "transpose": "_",
        "squeeze": "_", "searchsorted": "_ _", "flatten": "_", "tolist": "_", "item": "_",
    }.items():
        define(getattr(np.ndarray, name), as_method, parameters)
        if hasattr(np, name):
            define(getattr(np, name), as_method, parameters, 0, getattr(np.ndarray, name))
    return 0


define_all()
