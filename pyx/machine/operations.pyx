"""Python's operators on any values."""

cimport numpy as cnp
from cpython.object cimport PyObject

from tensorops._core.machine.arrays cimport Part, array_in, copy_part, size_of, whole_of
from tensorops._core.machine.inner_loops cimport apply, multiply_matrices, ufunc_for
from tensorops._core.machine.registers cimport (
    ARRAY, BOOL, DECLINED, DONE, FLOAT, INT, IS_WRITABLE, ITEMS, ITEM_COUNT, ITEM_SIZE,
    NUMBER_TYPES, OBJECT, TYPE_OF, Array, before_using, box, copy, give, give_int, is_complex,
    is_exactly, is_none, is_number, is_sized, number_in, read_element, real_of, release,
)
from tensorops._core.machine.scalars cimport (
    ADD, EQ, IN, IS, IS_NOT, MATMUL, NE, POS, POW, binary_on_numbers, truth_of_number,
    unary_on_number,
)
from tensorops._core.machine.subscripts cimport is_plain_key

import numpy as np

cnp.import_array()

cdef enum:
    MOST_ITEMS = 64  # of a list that is searched

# By operator.
cdef list UFUNCS = [None if name == "-" else ufunc_for(getattr(np, name)) for name in """
    add subtract multiply divide floor_divide remainder power bitwise_and bitwise_or bitwise_xor
    left_shift right_shift - less less_equal greater greater_equal equal not_equal - - - -
    negative positive invert
""".split()]
cdef Ufunc SQUARE = ufunc_for(np.square), SQRT = ufunc_for(np.sqrt)


cdef Ufunc ufunc_behind(int op, Value* x, Value** y):
    """What an array's operator calls; or None. If that takes only `x`, then `y` becomes NULL.

    For a few exponents it is not np.power, and which ones has changed between versions.
    """
    cdef Array* base = array_in(x)
    if op != POW or base == NULL or not is_number(y[0]):
        return UFUNCS[op]
    cdef bint is_real = TYPE_OF(base) == cnp.NPY_DOUBLE or TYPE_OF(base) == cnp.NPY_FLOAT
    cdef double exponent = real_of(y[0])
    cdef Py_ssize_t tag = y[0].tag
    if exponent not in (-1, 0, 0.5, 1, 2):
        return UFUNCS[POW]
    y[0] = NULL
    if exponent == 2 and (tag == INT and TYPE_OF(base) != cnp.NPY_BOOL or tag == FLOAT and is_real):
        return SQUARE
    if not is_real or tag != INT and tag != FLOAT:
        return None
    return SQRT if exponent == 0.5 else UFUNCS[POS] if exponent == 1 else None


cdef bint is_same(Value* x, Value* y) noexcept:
    """The compiler has made sure that they are not two numbers with objects of their own."""
    return x.tag == y.tag and x.i == y.i and (not is_complex(x) or x.stop == y.stop)


cdef inline bint are_lists(Value* x, Value* y) noexcept:
    return is_exactly(x, list) and is_exactly(y, list)


cdef inline bint is_usual_dtype(Value* x) noexcept:
    return x.tag == OBJECT and isinstance(<object>x.o, cnp.dtype) and (
        0 <= (<cnp.dtype>x.o).type_num < NUMBER_TYPES
    )


cdef int contains(State* state, Value* item, Value* container) except -2:
    """Or -1 if Python must say."""
    cdef Py_ssize_t i
    if container.tag != OBJECT or item.tag == ARRAY:
        return -1
    key, items = box(item), <object>container.o
    if not is_plain_key(key):
        return -1
    if type(items) is dict:
        before_using(state, <PyObject*>items)
    elif type(items) is list or type(items) is tuple:
        if ITEM_COUNT(container.o) > MOST_ITEMS:
            return -1
        for i in range(ITEM_COUNT(container.o)):
            # NumPy would compare a scalar with each item of a tuple.
            if not is_plain_key(<object>ITEMS(container.o)[i]) or (
                (type(<object>ITEMS(container.o)[i]) is tuple) != (type(key) is tuple)
            ):
                return -1
    elif type(items) is not set and type(items) is not frozenset:
        return -1
    return key in items


cdef int binary(State* state, int op, Value* x, Value* y, Value* out) except -1:
    cdef Value spare_x, spare_y
    cdef int found
    if op == IS or op == IS_NOT:
        return give_int(is_same(x, y) == (op == IS), BOOL, out)
    if op >= IN:
        found = contains(state, x, y)
        return DECLINED if found < 0 else give_int(found == (op == IN), BOOL, out)
    if x.tag == ARRAY or y.tag == ARRAY:
        if op == MATMUL:
            return multiply_matrices(state, x, y, out)
        ufunc = ufunc_behind(op, x, &y)
        return ufunc is not None and apply(state, ufunc, x, y, out)
    if is_exactly(x, str) and is_exactly(y, str) and (op == EQ or op == NE):
        return give_int((<str>x.o == <str>y.o) == (op == EQ), BOOL, out)
    if op == ADD and (is_exactly(x, tuple) and is_exactly(y, tuple) or are_lists(x, y)):
        state.fuel -= ITEM_COUNT(x.o) + ITEM_COUNT(y.o)
        return give(<object>x.o + <object>y.o, out)
    if (op == EQ or op == NE) and is_usual_dtype(x) and is_usual_dtype(y):
        return give_int((<object>x.o == <object>y.o) == (op == EQ), BOOL, out)
    x, y = number_in(x, &spare_x), number_in(y, &spare_y)
    return x != NULL and y != NULL and binary_on_numbers(state, op, x, y, out)


cdef int update(State* state, int op, Value* x, Value* y, Value* out) except -1:
    """An array's new values are worked out aside, so that this can still decline."""
    if op == ADD and are_lists(x, y):
        state.fuel -= ITEM_COUNT(y.o)
        (<list>x.o).extend(<list>y.o)
        copy(x, out)
        return DONE
    if x.tag != ARRAY:
        return not is_exactly(x, list) and binary(state, op, x, y, out)
    cdef Array* array = array_in(x)
    cdef Part ours, result
    cdef int axis
    if array == NULL or not IS_WRITABLE(array) or op == MATMUL or (
        not binary(state, op, x, y, out) or out.tag != ARRAY
    ):
        return DECLINED
    whole_of(array, &ours)
    whole_of(<Array*>out.o, &result)
    if ours.rank != result.rank or ours.dtype != result.dtype or (
        # Some loops round otherwise when their output has gaps.
        not array.flags & cnp.NPY_ARRAY_C_CONTIGUOUS and (op == POW or ours.dtype >= cnp.NPY_CFLOAT)
    ):
        return DECLINED
    for axis in range(ours.rank):
        if (
            ours.shape[axis] != result.shape[axis]
            or not ours.strides[axis]
            and ours.shape[axis] > 1
        ):
            return DECLINED
    copy_part(&result, &ours, ITEM_SIZE(array))
    release(state, out)
    copy(x, out)
    return DONE


cdef int unary(State* state, int op, Value* x, Value* out) except -1:
    cdef Value spare
    if x.tag == ARRAY:
        return apply(state, UFUNCS[op], x, NULL, out)
    x = number_in(x, &spare)
    return x != NULL and unary_on_number(op, x, out)


cdef int truth(Value* x) noexcept:
    """Or -1 if Python must say."""
    cdef Array* array = array_in(x)
    cdef Value element
    if is_number(x):
        return truth_of_number(x)
    if array != NULL and size_of(array) == 1 and read_element(array.data, TYPE_OF(array), &element):
        return truth_of_number(&element)
    if is_none(x):
        return False
    if is_exactly(x, list) or is_exactly(x, tuple) or is_sized(x):
        return len(<object>x.o) > 0
    return -1
