"""The steps that eager and recorded calls share."""

from tensorops._core.casting cimport cast
from tensorops._core.dtypes cimport NAMES, casts_same_kind, code_of, is_signed
from tensorops._core.node cimport CONSTANT, array_node, broadcast, constant_node
from tensorops._core.ops cimport op_named
from tensorops._core.reductions cimport reduce

cnp.import_array()

cdef Op POW = op_named("pow")


cdef Node fixed_node(cnp.ndarray array):
    """The node of an array that will not change before it is read."""
    if array.ndim == 0 and cnp.PyArray_ISNOTSWAPPED(array):
        return constant_node(array, code_of(array.descr))
    return array_node(array)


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


cdef Node lowest_exponent(Op op, Node node):
    """What to evaluate and check before an integer power runs; None for any other call."""
    if op is not POW or not is_signed(node.code) or node.y is None or node.y.kind == CONSTANT:
        return None
    return reduce("min", node.y, None, False) if node.size else None


cdef int check_exponent(Node lowest) except -1:
    if lowest.array < 0:
        raise ValueError(f"integers have no negative powers, got exponent {lowest.array}")
    return 0
