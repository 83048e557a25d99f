"""Lowering: a rule turns a call into kernels and casts, with NumPy's dtypes.

This has what all rules are written with. They are in elementwise, reductions and statistics.
"""

from tensorops._core.graph.casts cimport as_node, cast, cast_kernel, copied
from tensorops._core.base.dtypes cimport (
    BOOL, COMPLEX128, FLOAT32, FLOAT64, INT64, STRONG_CODES, TYPES, UINT8, UINT64, UNSET,
    WEAK_COMPLEX, WEAK_FLOAT, WEAK_INT, is_complex,
)
from tensorops._core.kernels.isa cimport Kernel, find_kernel
from tensorops._core.graph.node cimport ARRAY, CONSTANT, ELEMENTWISE, constant_node, kernel_node
from tensorops._core.graph.ops cimport AS_A_COPY, AS_A_UFUNC, op_named
from tensorops._core.graph.memory_order cimport common_order, order_of_copy

from tensorops._core.graph.ops import OPS

cdef Op MAXIMUM = op_named("maximum"), EQ = op_named("eq"), NE = op_named("ne")
cdef Op MUL = op_named("mul"), MUL_NO_NAN = op_named("mul_no_nan")
cdef Op DIV = op_named("div"), DIV_NO_NAN = op_named("div_no_nan")
cdef list SELECT = [
    find_kernel("select", TYPES[code].bits, 0.08, TYPES[code].size <= 8)
    for code in range(STRONG_CODES)
]


cdef int adopt_rule(str name, Rule rule, Ordering ordering=AS_A_UFUNC) except -1:
    """Give it to the rows that name it."""
    cdef Op op
    for op in OPS.values():
        if op.row.rule == name:
            op.rule, op.ordering = <void*>rule, ordering
    return 0


cdef Node lower(Op op, list operands, tuple options, int wanted):
    """A new node for the result."""
    return as_result((<Rule>op.rule)(op, operands, options, wanted), op, operands)


cdef Node as_result(Node node, Op op, list operands):
    """What a rule gave, as a node of its own in the op's memory order."""
    if node.kind == CONSTANT:
        return copied(node)
    for operand in operands:
        if operand is node:
            node = copied(node)
    if op.ordering == AS_A_UFUNC:
        node.strides = common_order(operands, node.shape)
    elif op.ordering == AS_A_COPY and node.shape:
        node.strides = order_of_copy(operands[len(operands) - 1])
    return node


cdef Node apply(str name, x, y=None, z=None):
    """An op without options, as a part of another."""
    cdef Op op = op_named(name)
    return (<Rule>op.rule)(op, [x] if y is None else [x, y] if z is None else [x, y, z], (), UNSET)


cdef int kind_of(operand) noexcept:
    if type(operand) is Node:
        return (<Node>operand).code
    if operand is None:
        return UNSET
    if type(operand) is int:
        return WEAK_INT
    return WEAK_FLOAT if type(operand) is float else WEAK_COMPLEX


cdef Node typed(operand):
    """A Python number with nothing to adapt to has the dtype that NumPy gives it."""
    if type(operand) is Node:
        return <Node>operand
    if type(operand) is int:
        return constant_node(operand, UINT64 if operand >= 2 ** 63 else INT64)
    return constant_node(operand, FLOAT64 if type(operand) is float else COMPLEX128)


cdef Node compute(Op op, int code, x, y=None):
    """The op's kernel on operands taken as that dtype."""
    cdef Node a = as_node(x, code), b = None if y is None else as_node(y, code)
    if code == BOOL and op.on_bool is not None:
        return kernel_node(op.on_bool.kernel(UINT8), BOOL, a, b)
    cdef int wide = TYPES[code].carrier
    if wide != code and code != BOOL and op.on_bits is not None:
        # Rounding ignores the sign, so a value that is yet to be rounded can stay in its chain.
        if a.kind == ELEMENTWISE and a.kernel is cast_kernel(wide, code):
            return cast(compute(op, wide, a.x), code)
        return kernel_node(op.on_bits.kernel(TYPES[code].bits), code, a)
    cdef Kernel kernel = op.kernel(wide)
    if is_complex(code) and op.row.on_complex == "real":
        return kernel_node(kernel, TYPES[code].part, a)
    cdef Node node = kernel_node(
        kernel, BOOL if op.predicate else wide, cast(a, wide), None if b is None else cast(b, wide)
    )
    return node if op.predicate else cast(node, code)


cdef Node select(condition, x, y, int code):
    cdef Node a = as_node(x, code), b = as_node(y, code), mask = as_node(condition, BOOL)
    cdef Node guarded = None
    if (code == FLOAT32 or code == FLOAT64) and mask.kind == ELEMENTWISE:
        if mask.kernel is EQ.kernel(code):
            guarded = guarded_by(mask, a, b)
        elif mask.kernel is NE.kernel(code):
            guarded = guarded_by(mask, b, a)
    return guarded or kernel_node(SELECT[code], code, a, b, mask)


cdef inline bint is_zero(Node node) noexcept:
    return node.kind == CONSTANT and not node.value.low


cdef inline bint is_same(Node a, Node b) noexcept:
    return a is b or a.kind == b.kind == ARRAY and a.array is b.array


cdef Node guarded_by(Node test, Node at_zero, Node elsewhere):
    """``where(y == 0, 0, x / y)`` or ``x * y`` as the one op that gives the same bits; or None."""
    if not (is_zero(test.y) and is_zero(at_zero) and elsewhere.kind == ELEMENTWISE):
        return None
    cdef int code = elsewhere.code
    cdef Node x = elsewhere.x, y = elsewhere.y
    if elsewhere.kernel is DIV.kernel(code) and is_same(y, test.x):
        return compute(DIV_NO_NAN, code, x, y)
    if elsewhere.kernel is MUL.kernel(code) and (is_same(y, test.x) or is_same(x, test.x)):
        return compute(MUL_NO_NAN, code, x if is_same(y, test.x) else y, test.x)
    return None


cdef int common(int x, int y, int wanted) except -1:
    return MAXIMUM.resolve(x, y, wanted)[2]
