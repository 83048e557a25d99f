"""Operators on any two numbers, Python's or NumPy's. They decline whatever could fail or warn."""

from cpython.version cimport PY_VERSION_HEX
from libc.float cimport FLT_MAX
from libc.math cimport copysign, fabs, floor, fmod, isfinite, isinf

from tensorops._core.base.libm cimport hypot, pow, powf
from tensorops._core.machine.registers cimport (
    BOOL, COMPLEX, COMPLEX128, DECLINED, DONE, FLOAT, FLOAT32, FLOAT64, HIGHEST, INT, LOWEST,
    NP_BOOL, NUMBER_TAGS, UINT64, box, give_float, give_int, is_complex, is_numpys, is_whole, move,
    real_of,
)

cimport numpy as cnp

import numpy as np

cnp.import_array()

# As the ast module names them.
OPERATORS = tuple("""
    Add Sub Mult Div FloorDiv Mod Pow BitAnd BitOr BitXor LShift RShift MatMult
    Lt LtE Gt GtE Eq NotEq Is IsNot In NotIn USub UAdd Invert
""".split())

cdef unsigned char SUMS[NUMBER_TAGS][NUMBER_TAGS]  # the tags of results
cdef unsigned char QUOTIENTS[NUMBER_TAGS][NUMBER_TAGS]


cdef int learn_promotion() except -1:
    cdef Value value
    cdef int a, b
    ones = {}
    for a in range(BOOL, NUMBER_TAGS):
        value.tag, value.imag = a, 0
        give_int(1, a, &value) if is_whole(&value) else give_float(1, a, &value)
        ones[a] = box(&value)
    tags = {type(one): tag for tag, one in ones.items()}
    for a in ones:
        for b in ones:
            SUMS[a][b] = tags.get(type(ones[a] + ones[b]), 0)
            QUOTIENTS[a][b] = tags.get(type(ones[a] / ones[b]), 0)
            # On Windows int and long are alike, and NumPy's operators differ in which they choose.
            if HIGHEST[SUMS[a][b]] and type(ones[a] // ones[b]) is not type(ones[a] + ones[b]):
                SUMS[a][b] = 0
    return 0


cdef bint has_plain_products() except -1:
    """Whether complex products round each term. A compiler may have fused the multiply-adds."""
    near = 1 + 2.0 ** -30
    pairs = [(complex(near, near), complex(near, sign * near)) for sign in (1, -1)]
    return all([
        (kind(x) * kind(y)).real * (kind(x) * kind(y)).imag == 0
        for x, y in pairs for kind in (complex, np.complex128)
    ])


learn_promotion()
HAS_PLAIN_PRODUCTS = has_plain_products()


cdef inline bint compare(int op, int order) noexcept:
    """`order` is the sign of the difference, or 2 if there is none."""
    if op == EQ or op == NE:
        return (order == 0) == (op == EQ)
    if order == 2:
        return False
    return (
        order < 0 if op == LT else order <= 0 if op == LE else order > 0 if op == GT else order >= 0
    )


cdef inline bint fits(Value* number, int tag) noexcept:
    """NumPy refuses a Python int that the other operand's type cannot hold."""
    return number.tag != INT or not is_numpys(tag) or LOWEST[tag] <= number.i <= HIGHEST[tag]


cdef bint convert(Value* number, int tag, double* out) noexcept:
    """To a float's type, if every way of doing so agrees."""
    out[0] = real_of(number)
    if is_whole(number) and not is_exact_in_a_float(number.i):
        return False
    if tag == FLOAT32 and number.tag != FLOAT32:
        if isfinite(out[0]) and (fabs(out[0]) > FLT_MAX or 0 < fabs(out[0]) < 1e-37):
            return False
        out[0] = <float>out[0]
    return True


cdef int on_wholes(int op, int64_t x, int64_t y, int tag, Value* out) noexcept:
    cdef int64_t result = 1
    cdef bint fails = False
    if op == ADD:
        fails = add_overflows(x, y, &result)
    elif op == SUB:
        fails = sub_overflows(x, y, &result)
    elif op == MUL:
        fails = mul_overflows(x, y, &result)
    elif op == FLOOR_DIV or op == MOD:
        if y == 0 or y == -1 and x == LOWEST[tag]:
            return DECLINED
        result = x // y if op == FLOOR_DIV else x % y
        if x % y and (x < 0) != (y < 0):
            result += -1 if op == FLOOR_DIV else y
    elif op == POW:
        fails = y < 0
        while y and not fails:
            fails = y & 1 and mul_overflows(result, x, &result) or y > 1 and mul_overflows(x, x, &x)
            y >>= 1
    elif op == AND or op == OR or op == XOR:
        result = x & y if op == AND else x | y if op == OR else x ^ y
    elif op == MATMUL or not 0 <= y < 63:
        return DECLINED
    elif op == LEFT_SHIFT:
        fails = mul_overflows(x, <int64_t>1 << y, &result)
    else:
        result = x >> y
    if fails or not LOWEST[tag] <= result <= HIGHEST[tag]:
        return DECLINED
    return give_int(result, tag, out)


cdef double divided(int op, double x, double y) noexcept:
    """``x // y`` or ``x % y``, by the steps that Python and NumPy both take."""
    cdef double rest = fmod(x, y), quotient = (x - rest) / y
    if rest == 0:
        rest = copysign(0, y)
    elif (y < 0) != (rest < 0):
        rest, quotient = rest + y, quotient - 1
    if op == MOD:
        return rest
    if quotient == 0:
        return copysign(0, x / y)
    return floor(quotient) + 1 if quotient - floor(quotient) > 0.5 else floor(quotient)


cdef inline bint is_quiet_nan(double x) noexcept:
    cdef Value bits
    bits.f = x
    return x != x and bits.i >> 51 & 1


cdef int on_floats(State* state, int op, double x, double y, int tag, Value* out) noexcept:
    cdef double result
    if op == ADD or op == SUB:
        result = x + y if op == ADD else x - y
    elif op > POW or op != MUL and state.tiny > 0 or op != MUL and op != POW and y == 0:
        return DECLINED
    elif op == MUL or op == DIV:
        result = x * y if op == MUL else x / y
    elif not isfinite(x) or not isfinite(y):
        return DECLINED
    elif op == POW:
        result = powf(x, y) if tag == FLOAT32 else pow(x, y)
    elif tag == FLOAT32 or not isfinite(x / y):
        return DECLINED
    else:
        result = divided(op, x, y)
    if tag == FLOAT32:  # a double has digits enough that rounding twice does no harm
        if state.tiny or result != result:
            return DECLINED
        result = <float>result
    if result != result:
        if (x != x) == (y != y) or not is_quiet_nan(x if x != x else y):
            return DECLINED
        result = x if x != x else y  # a compiler may subtract by negating, which turns a NaN's sign
    elif isinf(result) and not isinf(x) and not isinf(y) or op == MUL and fabs(result) < state.tiny:
        return DECLINED
    return give_float(result, tag, out)


cdef int on_complexes(State* state, int op, Value* x, Value* y, int tag, Value* out) noexcept:
    cdef double a, b = x.imag if is_complex(x) else 0, c, d = y.imag if is_complex(y) else 0
    if not convert(x, FLOAT, &a) or not convert(y, FLOAT, &c) or state.tiny > 0:
        return DECLINED
    if op == EQ or op == NE:
        if not isfinite(a + b + c + d):
            return DECLINED
        return give_int((a == c and b == d) == (op == EQ), BOOL + is_numpys(tag), out)
    # From 3.14 on, Python gives a real operand no imaginary part, which changes the signs of zeros.
    if PY_VERSION_HEX >= 0x030E0000 and tag == COMPLEX and is_complex(x) != is_complex(y):
        if op == MUL:
            a, b = a * c, b * c if is_complex(x) else a * d
        elif op <= SUB:
            a, b = a + c if op == ADD else a - c, b if is_complex(x) else d if op == ADD else -d
        else:
            return DECLINED
    elif op == ADD or op == SUB:
        a, b = (a + c, b + d) if op == ADD else (a - c, b - d)
    elif op == MUL and HAS_PLAIN_PRODUCTS:
        a, b = a * c - b * d, a * d + b * c
    else:
        return DECLINED
    if not isfinite(a) or not isfinite(b):
        return DECLINED
    out.imag = b
    return give_float(a, tag, out)


cdef int binary_on_numbers(State* state, int op, Value* x, Value* y, Value* out) noexcept:
    """For an operator up to NE. `out` may be an operand, and is left alone if this declines."""
    cdef int tag = SUMS[x.tag][y.tag]
    cdef int truth = NP_BOOL if is_numpys(x.tag) or is_numpys(y.tag) else BOOL
    cdef bint are_whole = is_whole(x) and is_whole(y)
    cdef double a, b
    if is_complex(x) or is_complex(y):
        return on_complexes(state, op, x, y, tag, out) if tag | 1 == COMPLEX128 else DECLINED
    if op >= LT and are_whole:
        return give_int(compare(op, (x.i > y.i) - (x.i < y.i)), truth, out)
    if x.tag <= NP_BOOL and y.tag <= NP_BOOL and AND <= op <= XOR:
        return on_wholes(op, x.i, y.i, INT, out) and give_int(out.i, truth, out)
    if not tag or tag == NP_BOOL:
        return DECLINED
    # Where neither has the result's type NumPy calls the ufunc, whose powers have other bits.
    if op == POW and is_numpys(tag) and (
        tag != x.tag and tag != y.tag or x.tag == NP_BOOL or y.tag == NP_BOOL
    ):
        return DECLINED
    if are_whole and HIGHEST[tag]:
        if not fits(x, tag) or not fits(y, tag):
            return DECLINED
        if op == DIV:
            tag = QUOTIENTS[x.tag][y.tag]
        elif op == POW and tag == INT and y.i < 0:
            tag = FLOAT
        else:
            return on_wholes(op, x.i, y.i, tag, out)
    if not tag or not convert(x, tag, &a) or not convert(y, tag, &b):
        return DECLINED
    if op >= LT:
        return give_int(compare(op, 2 if a != a or b != b else (a > b) - (a < b)), truth, out)
    return on_floats(state, op, a, b, tag, out)


cdef int unary_on_number(int op, Value* x, Value* out) noexcept:
    cdef int tag = INT if x.tag == BOOL else x.tag
    if x.tag == NP_BOOL:
        return give_int(not x.i, NP_BOOL, out) if op == INVERT else DECLINED
    if is_whole(x):
        if op != INVERT:
            return on_wholes(SUB if op == NEG else ADD, 0, x.i, tag, out)
        if x.tag == BOOL or x.tag == UINT64:
            return DECLINED
        return give_int(~x.i if LOWEST[tag] else HIGHEST[tag] - x.i, tag, out)
    if op == INVERT:
        return DECLINED
    move(x, out)
    if op == NEG:
        out.f, out.imag = -x.f, -x.imag
    return DONE


cdef int absolute_of_number(Value* x, Value* out) noexcept:
    cdef double length
    if is_whole(x):
        return unary_on_number(NEG if x.i < 0 else POS, x, out)
    if not is_complex(x):
        return give_float(fabs(x.f), x.tag, out)
    length = hypot(x.f, x.imag)
    if not isfinite(length) or 0 < length < 1e-300:
        return DECLINED
    return give_float(length, FLOAT if x.tag == COMPLEX else FLOAT64, out)


cdef bint truth_of_number(Value* x) noexcept:
    return x.i != 0 if is_whole(x) else x.f != 0 or is_complex(x) and x.imag != 0
