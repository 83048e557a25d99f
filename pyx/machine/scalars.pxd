from libc.stdint cimport INT64_MIN, int64_t

from tensorops._core.machine.registers cimport State, Value

cdef enum:  # the operators, in the order of OPERATORS
    ADD, SUB, MUL, DIV, FLOOR_DIV, MOD, POW, AND, OR, XOR, LEFT_SHIFT, RIGHT_SHIFT, MATMUL
    LT, LE, GT, GE, EQ, NE, IS, IS_NOT, IN, NOT_IN
    NEG, POS, INVERT
    OPERATOR_COUNT

cdef extern from *:
    bint add_overflows "__builtin_add_overflow"(int64_t x, int64_t y, int64_t* out) noexcept
    bint sub_overflows "__builtin_sub_overflow"(int64_t x, int64_t y, int64_t* out) noexcept
    bint __builtin_mul_overflow(int64_t x, int64_t y, int64_t* out) noexcept


cdef inline bint mul_overflows(int64_t x, int64_t y, int64_t* out) noexcept:
    """On Windows, NumPy warns of the lowest product too."""
    return __builtin_mul_overflow(x, y, out) or out[0] == INT64_MIN


cdef tuple OPERATORS
cdef bint HAS_PLAIN_PRODUCTS

cdef int binary_on_numbers(State* state, int op, Value* x, Value* y, Value* out) noexcept
cdef int unary_on_number(int op, Value* x, Value* out) noexcept
cdef int absolute_of_number(Value* x, Value* out) noexcept
cdef bint truth_of_number(Value* x) noexcept


cdef inline bint is_exact_in_a_float(int64_t whole) noexcept:
    return -(<int64_t>1 << 53) <= whole <= <int64_t>1 << 53
