"""Casts, as nodes."""

from tensorops._core.dtypes cimport (
    BOOL, FLOAT16, FLOAT32, FLOAT64, NAMES, UINT8, UINT16, is_integer, unsigned_like,
)
from tensorops._core.isa cimport Loop, find_kernel
from tensorops._core.node cimport CONSTANT, constant_node, kernel_node

cdef list COPY_KERNELS = [
    find_kernel("copy", unsigned_like(code), 0.03, True) for code in range(len(NAMES))
]
cdef list CAST_KERNELS = [None] * len(NAMES) ** 2


cdef Kernel copy_kernel(int code):
    return <Kernel>COPY_KERNELS[code]


cdef Kernel cast_kernel(int source, int target):
    """The kernel of a cast that takes one step."""
    cdef Kernel kernel = CAST_KERNELS[source * len(NAMES) + target]
    if kernel is None:
        if source == BOOL or target == BOOL:
            kernel = find_kernel("nonzero", UINT8 if source == BOOL else source)
        elif source == target:
            kernel = copy_kernel(source)
        elif source == FLOAT16:
            kernel = find_kernel("widen_half", UINT16, 0.1)
        elif target == FLOAT16:
            kernel = find_kernel("narrow_to_half", source)
        else:
            kernel = find_kernel(f"to_{NAMES[target]}", source, 0.1)
        CAST_KERNELS[source * len(NAMES) + target] = kernel
    return kernel


cdef Node copied(Node node):
    """The same value under a node of its own, which costs nothing unless it is stored."""
    return kernel_node(copy_kernel(node.code), node.code, node)


cdef Node cast(Node node, int code):
    if node.code == code:
        return node
    if node.code == BOOL and code != UINT8:
        return cast(cast(node, UINT8), code)
    # float32 holds every float16, and every integer that float16 does not overflow on.
    if node.code == FLOAT16 and code != FLOAT32 or (
        code == FLOAT16 and node.code != FLOAT32 and node.code != FLOAT64
    ):
        return cast(cast(node, FLOAT32), code)
    if node.kind != CONSTANT:
        return kernel_node(cast_kernel(node.code, code), code, node)
    cdef Node constant = constant_node(0, code)
    (<Loop>cast_kernel(node.code, code).address)(&node.value, NULL, NULL, &constant.value, 1, 0)
    return constant


cdef Node as_node(object operand, int code):
    """A node or a Python number, as that dtype."""
    if type(operand) is Node:
        return cast(<Node>operand, code)
    if type(operand) is float and is_integer(code):
        return cast(constant_node(operand, FLOAT64), code)
    return constant_node(operand, code)
