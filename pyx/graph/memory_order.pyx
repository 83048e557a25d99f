"""The memory order of results. Each node has its own, so fusing cannot change it."""

from tensorops._core.base.intrinsics cimport magnitude
from tensorops._core.kernels.signatures cimport MOST_SOURCES
from tensorops._core.run.plan cimport Axis
from tensorops._core.base.dtypes cimport MAX_DIMS, TYPES
from tensorops._core.plan.memory cimport new_array
from tensorops._core.plan.tiles cimport sort_by_memory

cnp.import_array()


cdef tuple common_order(list operands, tuple shape):
    """The strides of a result of that shape, by NumPy's order "K"; None for C order."""
    for operand in operands:
        if type(operand) is Node and (<Node>operand).strides is not None:
            break
    else:
        return None
    cdef Axis[MAX_DIMS] axes
    cdef Py_ssize_t[MAX_DIMS][MOST_SOURCES] strides
    cdef int[MAX_DIMS] order
    cdef list nodes = [operand for operand in operands if type(operand) is Node]
    cdef int ndim = len(shape), axis, own, k, inner = ndim
    cdef Node node
    for axis in range(ndim):
        axes[axis].strides = strides[axis]
        for k, node in enumerate(nodes):
            own = axis - ndim + len(node.shape)
            strides[axis][k] = (
                0 if own < 0 or node.shape[own] <= 1 else
                ndim - axis if node.strides is None else node.strides[own]
            )
    sort_by_memory(axes, order, ndim, 0, len(nodes))
    cdef list ranks = [0] * ndim
    cdef bint in_c_order = True
    for k in reversed(range(ndim)):
        ranks[order[k]] = ndim - k
        if shape[order[k]] > 1:
            in_c_order, inner = in_c_order and order[k] < inner, order[k]
    return None if in_c_order else tuple(ranks)


cdef tuple order_of_copy(Node node):
    """The same for a copy by order "K", which only sorts the strides."""
    if node.strides is None:
        return None
    cdef list axes = [axis for axis in range(len(node.shape)) if node.shape[axis] > 1]
    cdef list by_stride = sorted([(-abs(node.strides[axis]), axis) for axis in axes])
    if [axis for _, axis in by_stride] == axes:
        return None
    cdef list ranks = [1] * len(node.shape)
    for k, (_, axis) in enumerate(by_stride):
        ranks[axis] = len(axes) - k
    return tuple(ranks)


cdef int lay_out(Node node, Py_ssize_t itemsize, Py_ssize_t* shape, Py_ssize_t* strides) except -1:
    """Fill in the shape, and the dense strides of the node's order."""
    cdef int ndim = len(node.shape), axis, other
    for axis in range(ndim):
        shape[axis] = node.shape[axis]
    cdef Py_ssize_t[MAX_DIMS] ranks
    for axis in range(ndim):
        ranks[axis] = 0 if node.strides is None else magnitude(node.strides[axis])
    for axis in range(ndim):
        strides[axis] = itemsize
        for other in range(ndim):
            if ranks[other] < ranks[axis] or ranks[other] == ranks[axis] and other > axis:
                strides[axis] *= max(shape[other], 1)
    return 0


cdef cnp.ndarray allocate(Node node):
    cdef Py_ssize_t[MAX_DIMS] shape, strides
    lay_out(node, TYPES[node.code].size, shape, strides)
    return new_array(node.code, len(node.shape), shape, strides)
