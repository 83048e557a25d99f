"""Arrays that np.roll has shifted. A pass reads them where they lie."""

from tensorops._core.graph.casts cimport copied
from tensorops._core.graph.node cimport ARRAY, ROLLED, VIEW, array_node, new_node
from tensorops._core.graph.ops cimport BY_ITS_RULE, Op
from tensorops._core.graph.lowering cimport adopt_rule


cdef Node lower_roll(Op op, list operands, tuple options, int wanted):
    """The options are a shift for each axis. Nothing can write to the view under the copy."""
    cdef Node x = operands[0]
    if x.kind == ARRAY:
        return rolled(x, options)
    cdef Node view = new_node(VIEW, x.code, x.shape)
    view.shifts, view.strides = options, x.strides
    view.read_from(x, None, None)
    return copied(view)


cdef Node rolled(Node leaf, tuple shifts):
    """An ARRAY or ROLLED node, shifted along the last axes of a shape that it broadcasts to."""
    cdef Node node = new_node(ROLLED, leaf.code, leaf.shape)
    cdef Py_ssize_t ndim = len(leaf.shape), axis
    node.array, node.strides, node.reach = leaf.array, leaf.strides, leaf.size
    node.shifts = tuple([
        ((leaf.shifts[axis] if leaf.shifts else 0) + shifts[len(shifts) - ndim + axis])
        % max(leaf.shape[axis], 1) for axis in range(ndim)
    ])
    return copied(node if any(node.shifts) else array_node(leaf.array))


adopt_rule("roll", lower_roll, BY_ITS_RULE)
