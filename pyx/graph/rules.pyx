"""Lowering: a rule turns a call into kernels and casts, with NumPy's dtypes.

This has what all rules are written with. They are in elementwise, reductions and statistics.
"""

from tensorops._core.casting cimport as_node, cast, copied
from tensorops._core.dtypes cimport (
    BOOL, COMPLEX128, FLOAT64, INT64, STRONG_CODES, TYPES, UINT8, UINT64, UNSET, WEAK_COMPLEX,
    WEAK_FLOAT, WEAK_INT, is_complex,
)
from tensorops._core.isa cimport Kernel, find_kernel
from tensorops._core.node cimport CONSTANT, constant_node, kernel_node
from tensorops._core.ops cimport AS_A_COPY, AS_A_UFUNC, op_named
from tensorops._core.ordering cimport common_order, order_of_copy

from tensorops._core.ops import OPS

cdef Op MAXIMUM = op_named("maximum")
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
    cdef Node node = (<Rule>op.rule)(op, operands, options, wanted)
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
    return kernel_node(SELECT[code], code, a, b, mask)


cdef int common(int x, int y, int wanted) except -1:
    return MAXIMUM.resolve(x, y, wanted)[2]
