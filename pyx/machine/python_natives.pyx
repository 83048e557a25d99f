"""The natives for Python's builtins, `math` and containers."""

cimport numpy as cnp
from cpython.version cimport PY_VERSION_HEX
from libc.math cimport INFINITY, ceil, fabs, floor, isfinite, rint, sqrt, trunc

from tensorops._core.base.libm cimport (
    acos, asin, atan, cos, cosh, exp, log, log2, log10, sin, sinh, tan, tanh,
)
from tensorops._core.machine.arrays cimport is_small
from tensorops._core.machine.cursors cimport length_of
from tensorops._core.machine.inner_loops cimport apply, ufunc_for
from tensorops._core.machine.natives cimport MOST_ARGUMENTS, Arguments, Native, define, pure
from tensorops._core.machine.operations cimport binary, truth
from tensorops._core.machine.registers cimport (
    ARRAY, BOOL, COMPLEX, DECLINED, DONE, FLOAT, INT, NP_BOOL, State, Value, box, give, give_float,
    give_int, is_complex, is_exactly, is_float, is_number, is_sized, is_whole, move, number_in,
    real_of, release,
)
from tensorops._core.machine.scalars cimport ADD, GT, LT, POW, absolute_of_number, binary_on_numbers
from tensorops._core.machine.subscripts cimport is_plain_key, item_at
from tensorops._core.machine.typed_steps cimport (
    ABS, LEN, MAX, MIN, OF_A_REAL, POWER, TO_FLOAT, TO_INT, RealFunction,
)

import _random
import builtins
import math
import sys

import numpy as np

cnp.import_array()


cdef inline Value* real_in(Value* value, Value* spare) noexcept:
    value = number_in(value, spare)
    return NULL if value == NULL or is_complex(value) else value


cdef int length(State* state, Native native, Arguments* given, Value* out) except -1:
    cdef Value* x = given.at[0]
    if length_of(x) >= 0:
        return give_int(length_of(x), INT, out)
    return is_sized(x) and give_int(len(<object>x.o), INT, out)


cdef int absolute(State* state, Native native, Arguments* given, Value* out) except -1:
    if is_number(given.at[0]):
        return absolute_of_number(given.at[0], out)
    return given.at[0].tag == ARRAY and apply(state, native.ufunc, given.at[0], NULL, out)


cdef int fold(State* state, int op, Value* item, Value* total) noexcept:
    """Add a number, or keep it if it is better."""
    cdef Value is_better
    if not is_number(item):
        return DECLINED
    if op == ADD:
        # From 3.12 on, Python's sum of its own floats makes up for their rounding.
        if PY_VERSION_HEX >= 0x030C0000 and (item.tag == FLOAT or item.tag == COMPLEX):
            return DECLINED
        return binary_on_numbers(state, ADD, total, item, total)
    if total.tag and not binary_on_numbers(state, op, item, total, &is_better):
        return DECLINED
    if not total.tag or is_better.i:
        move(item, total)
    return DONE


cdef int folded(State* state, Native native, Arguments* given, Value* out) except -1:
    """`min`, `max` or `sum`, by the operator that is its `variant`."""
    cdef Py_ssize_t count = length_of(given.at[0]), i
    cdef Value item
    cdef int status = DONE
    if native.variant == ADD:
        give_int(0, INT, out)
    if given.count > 1:
        for i in range(given.count):
            status = status and fold(state, native.variant, given.at[i], out)
        return status
    if count <= 0 or count >= state.most_elements:
        return DECLINED
    state.fuel -= count
    for i in range(count):
        item_at(state, given.at[0], i, &item)
        if not fold(state, native.variant, &item, out):
            release(state, &item)
            return DECLINED
    return DONE


cdef int rounded(State* state, Native native, Arguments* given, Value* out) except -1:
    """To an int, by its function of a real."""
    cdef Value* x = given.at[0]
    if given.count > 1:
        return x.tag == FLOAT and pure(state, native, given, out)
    if x.tag == INT or is_whole(x) and native.builtin == TO_INT:
        return give_int(x.i, INT, out)
    if not is_number(x) or is_complex(x) or is_whole(x) or not fabs(x.f) < 1e18:
        return DECLINED
    return give_int(<long long>native.of_a_real(x.f), INT, out)


cdef int to_float(State* state, Native native, Arguments* given, Value* out) except -1:
    cdef Value* x = given.at[0]
    if is_exactly(x, str):
        if <str>x.o == "inf":
            return give_float(INFINITY, FLOAT, out)
        return pure(state, native, given, out)
    return is_number(x) and not is_complex(x) and give_float(real_of(x), FLOAT, out)


cdef int to_bool(State* state, Native native, Arguments* given, Value* out) except -1:
    return truth(given.at[0]) >= 0 and give_int(truth(given.at[0]), BOOL, out)


cdef int to_complex(State* state, Native native, Arguments* given, Value* out) except -1:
    cdef Value* x = given.at[0]
    cdef Value* y = given.at[1]
    if not (is_whole(x) or is_float(x)) or not (is_whole(y) or is_float(y)):
        return DECLINED
    out.imag = real_of(y)
    return give_float(real_of(x), COMPLEX, out)


cdef int power(State* state, Native native, Arguments* given, Value* out) except -1:
    return binary(state, POW, given.at[0], given.at[1], out)


cdef int of_a_real(State* state, Native native, Arguments* given, Value* out) except -1:
    if not is_number(given.at[0]) or is_complex(given.at[0]):
        return DECLINED
    cdef double result = native.of_a_real(real_of(given.at[0]))
    return isfinite(result) and give_float(result, FLOAT, out)


cdef int on_reals(State* state, Native native, Arguments* given, Value* out) except -1:
    """A function that would warn of a complex number or an array."""
    cdef Value spare
    cdef int k
    for k in range(given.count):
        if real_in(given.at[k], &spare) == NULL or given.at[k].tag == NP_BOOL:
            return DECLINED
    return pure(state, native, given, out)


cdef int on_pythons_numbers(State* state, Native native, Arguments* given, Value* out) except -1:
    cdef int k
    for k in range(given.count):
        if given.at[k].tag != INT and given.at[k].tag != FLOAT:
            return DECLINED
    return pure(state, native, given, out)


cdef int append(State* state, Native native, Arguments* given, Value* out) except -1:
    if not is_exactly(given.at[0], list):
        return DECLINED
    (<list>given.at[0].o).append(box(given.at[1]))
    return give(None, out)


cdef int with_key(State* state, Native native, Arguments* given, Value* out) except -1:
    return is_plain_key(box(given.at[1])) and pure(state, native, given, out)


cdef int on_sequence(State* state, Native native, Arguments* given, Value* out) except -1:
    """It copies references from its last argument."""
    cdef Py_ssize_t count = length_of(given.at[given.count - 1])
    return 0 <= count < state.most_elements and is_small(state, count) and (
        pure(state, native, given, out)
    )


cdef int listed(State* state, Native native, Arguments* given, Value* out) except -1:
    """`list` or `tuple`."""
    if is_exactly(given.at[0], set):
        state.fuel -= len(<set>given.at[0].o)
        return pure(state, native, given, out)
    return on_sequence(state, native, given, out)


cdef int imported(State* state, Native native, Arguments* given, Value* out) except -1:
    """A top-level module that has been loaded."""
    name = box(given.at[0])
    module = sys.modules.get(name) if type(name) is str and "." not in name else None
    if type(module) is not type(sys) or getattr(module.__spec__, "_initializing", False):
        return DECLINED
    return give(module, out)


cdef int define_real(object function, RealFunction of_a_double) except -1:
    cdef Native native = define(function, of_a_real, "_")
    native.of_a_real, native.builtin = of_a_double, OF_A_REAL
    return 0


cdef int define_all() except -1:
    cdef Native native = define(abs, absolute, "_")
    native.builtin, native.ufunc = ABS, ufunc_for(np.absolute)
    define(len, length, "_").builtin = LEN
    define(min, folded, "_" + " _=" * (MOST_ARGUMENTS - 1), LT).builtin = MIN
    define(max, folded, "_" + " _=" * (MOST_ARGUMENTS - 1), GT).builtin = MAX
    define(sum, folded, "_", ADD)
    native = define(int, rounded, "_")
    native.builtin, native.of_a_real = TO_INT, trunc
    define(round, rounded, "_ _=").of_a_real = rint
    define(math.floor, rounded, "_").of_a_real = floor
    define(math.ceil, rounded, "_").of_a_real = ceil
    define(float, to_float, "_").builtin = TO_FLOAT
    define(bool, to_bool, "_")
    define(complex, to_complex, "_ _")
    define(pow, power, "_ _").builtin = POWER
    define(divmod, on_pythons_numbers, "_ _")
    define(range, on_reals, "_ _= _=")
    define(isinstance, pure, "_ _")
    define(type, pure, "_", 1)
    define(list, listed, "_", 1)
    define(tuple, listed, "_", 1)
    if type(builtins.__import__) is type(len):
        define(builtins.__import__, imported, "_")
    define(list.extend, on_sequence, "_ _", 3)
    define(list.append, append, "_ _")
    define(list.insert, pure, "_ _ _", 5)
    define(list.pop, pure, "_ _=", 1)
    define(dict.get, with_key, "_ _ _=", 7)
    define(set.add, with_key, "_ _", 3)
    for method in dict.items, dict.keys, dict.values, _random.Random.random:
        define(method, pure, "_", 1)
    for name in "atan2 hypot pow copysign fmod isnan isinf isfinite radians degrees erf".split():
        define(getattr(math, name), on_reals, "_ _= _=")
    define_real(math.sqrt, sqrt)
    define_real(math.exp, exp)
    define_real(math.log, log)
    define_real(math.log2, log2)
    define_real(math.log10, log10)
    define_real(math.sin, sin)
    define_real(math.cos, cos)
    define_real(math.tan, tan)
    define_real(math.asin, asin)
    define_real(math.acos, acos)
    define_real(math.atan, atan)
    define_real(math.sinh, sinh)
    define_real(math.cosh, cosh)
    define_real(math.tanh, tanh)
    define_real(math.fabs, fabs)
    return 0


define_all()
