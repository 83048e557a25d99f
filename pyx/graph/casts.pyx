"""Casts and copies, as nodes."""

from tensorops._core.base.dtypes cimport (
    BOOL, COMPLEX128, FLOAT32, FLOAT64, NAMES, STRONG_CODES, TYPES, UINT8, casts_same_kind,
    is_complex, is_integer,
)
from tensorops._core.kernels.isa cimport find_kernel, run_kernel
from tensorops._core.graph.node cimport (
    CONSTANT, broadcast, constant_node, kernel_node, new_node, size_of,
)
from tensorops._core.graph.ops cimport op_named

import sys
import warnings

import numpy as np

from tensorops._table import DTYPES

cdef list COPY_KERNELS = [
    find_kernel("copy", TYPES[code].bits, 0, True) for code in range(STRONG_CODES)
]
cdef list CAST_KERNELS = [None] * STRONG_CODES ** 2
cdef dict TO_ODD_KERNELS = {
    code: find_kernel("to_odd_float32", code, 0.2)
    for code in range(STRONG_CODES) if is_integer(code)
}
cdef dict JOIN_KERNELS = {code: find_kernel("join", code) for code in (FLOAT32, FLOAT64)}


cdef Kernel copy_kernel(int code):
    return <Kernel>COPY_KERNELS[code]


cdef inline bint is_stored_only(int code) noexcept:
    return code != BOOL and TYPES[code].carrier != code


cdef Kernel cast_kernel(int source, int target):
    """The kernel of a cast between real dtypes that takes one step."""
    cdef Kernel kernel = CAST_KERNELS[source * STRONG_CODES + target]
    if kernel is None:
        if source == BOOL or target == BOOL:
            kernel = find_kernel("nonzero", TYPES[source].carrier)
        elif source == target:
            kernel = copy_kernel(source)
        elif is_stored_only(source):
            kernel = find_kernel(f"widen_{DTYPES[source].storage}", TYPES[source].bits, 0.1)
        elif is_stored_only(target):
            kernel = find_kernel(f"narrow_to_{DTYPES[target].storage}", source)
        else:
            kernel = find_kernel(f"to_{NAMES[target]}", source, 0.1)
        CAST_KERNELS[source * STRONG_CODES + target] = kernel
    return kernel


cdef Node copied(Node node):
    """The same value under a node of its own, which costs nothing unless it is stored."""
    return kernel_node(copy_kernel(node.code), node.code, node)


cdef Node spread(Node node, tuple shape, tuple strides):
    """The value broadcast to that shape, in that memory order."""
    node = copied(node)
    node.shape, node.size, node.strides = shape, size_of(shape), strides
    return node


cdef Node folded(Kernel kernel, int code, Node x, Node y=None):
    """The kernel's node, or at once its value for constants."""
    if x.kind != CONSTANT or y is not None and y.kind != CONSTANT:
        return kernel_node(kernel, code, x, y)
    cdef Node constant = new_node(CONSTANT, code, ())
    run_kernel(kernel, &constant.value, &x.value, NULL if y is None else &y.value, 1)
    return constant


cdef Node part_of(Node node, str name):
    """The "real" or "imag" part of a complex value."""
    return folded(op_named(f"{name}_part").kernel(node.code), TYPES[node.code].part, node)


cdef Node joined(Node real, Node imag, int code):
    cdef int part = TYPES[code].part
    return folded(JOIN_KERNELS[part], code, cast(real, part), cast(imag, part))


cdef int level_of_caller() except -1:
    """For a warning: the stack level of the nearest code outside tensorops."""
    frame, level = sys._getframe(), 1
    while frame.f_back and str(frame.f_globals.get("__name__")).startswith("tensorops."):
        frame, level = frame.f_back, level + 1
    return level


cdef Node cast(Node node, int code):
    cdef int source = node.code
    if source == code:
        return node
    if is_complex(source):
        if is_complex(code):
            return joined(part_of(node, "real"), part_of(node, "imag"), code)
        if code == BOOL:
            return folded(op_named("ne").kernel(source), BOOL, node, constant_node(0, source))
        warnings.warn(
            "Casting complex values to real discards the imaginary part",
            np.exceptions.ComplexWarning, level_of_caller(),
        )
        return cast(part_of(node, "real"), code)
    if is_complex(code):
        return joined(node, constant_node(0, TYPES[code].part), code)
    if source == BOOL and code != UINT8 or is_stored_only(source) and code != TYPES[source].carrier:
        return cast(cast(node, TYPES[source].carrier), code)
    if is_stored_only(code) and is_integer(source):
        return cast(folded(TO_ODD_KERNELS[source], FLOAT32, node), code)
    return folded(cast_kernel(source, code), code, node)


cdef Node as_node(object operand, int code):
    """A node or a Python number, as that dtype."""
    if type(operand) is Node:
        return cast(<Node>operand, code)
    if type(operand) is float and is_integer(code):
        return cast(constant_node(operand, FLOAT64), code)
    if type(operand) is complex and not is_complex(code):
        if code != BOOL:
            raise TypeError(f"a Python complex cannot become {NAMES[code]}")
        return cast(constant_node(operand, COMPLEX128), code)
    return constant_node(operand, code)


cdef Node fitted(Node node, int code, tuple shape):
    """The node as a value for a destination of that dtype and shape."""
    if not casts_same_kind(node.code, code):
        raise TypeError(
            f"cannot cast the result from {NAMES[node.code]} to the destination's {NAMES[code]} "
            "with casting rule 'same_kind'"
        )
    if broadcast(shape, node.shape) != shape:
        raise ValueError(f"a result of shape {node.shape} does not fit a destination of {shape}")
    return cast(node, code)
