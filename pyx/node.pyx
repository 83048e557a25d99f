"""Expression graphs. An eager op is a graph of a few nodes; a fused function, of many."""

cimport cython
cimport numpy as cnp
from libc.string cimport memcpy

from tensorops._core.dtypes cimport ITEMSIZE, code_of, store_number
from tensorops._core.memory cimport checked_size

cnp.import_array()

cdef Py_ssize_t walks = 0


@cython.final
@cython.no_gc
cdef class Reducer:
    """How a reduction accumulates."""


@cython.final
@cython.freelist(64)
@cython.trashcan(True)  # or freeing a long chain would overflow the stack
cdef class Node:
    """An array, a constant, or a computation that has not run yet."""

    cdef void become_array(self, cnp.ndarray array) noexcept:
        self.kind, self.array, self.weight = ARRAY, array, 0
        self.x = self.y = self.z = None


cdef inline Node new_node(Kind kind, int code, tuple shape, Py_ssize_t size):
    cdef Node node = Node.__new__(Node)
    node.kind, node.code, node.shape, node.size = kind, code, shape, size
    return node


cdef Node array_node(cnp.ndarray array):
    cdef Node node = new_node(
        ARRAY, code_of(array.descr), (<object>array).shape, cnp.PyArray_SIZE(array)
    )
    node.array = array
    return node


cdef Node constant_node(object number, int code):
    """A Python number as that dtype, or the element of a native 0-d array that has it."""
    cdef Node node = new_node(CONSTANT, code, (), 1)
    if isinstance(number, cnp.ndarray):
        memcpy(&node.value, (<cnp.ndarray>number).data, ITEMSIZE[code])
    else:
        store_number(number, code, &node.value)
    return node


cdef tuple broadcast(tuple a, tuple b):
    """The shape that both broadcast to."""
    if a is b or not b or a == b:
        return a
    if not a:
        return b
    cdef list lengths = list(a if len(a) >= len(b) else b)
    cdef tuple shorter = b if len(a) >= len(b) else a
    cdef Py_ssize_t axis = len(lengths) - len(shorter)
    for length in shorter:
        if lengths[axis] == 1:
            lengths[axis] = length
        elif length != 1 and length != lengths[axis]:
            raise ValueError(f"shapes {a} and {b} do not broadcast together")
        axis += 1
    return tuple(lengths)


cdef Py_ssize_t size_of(tuple shape) except -1:
    cdef Py_ssize_t[64] lengths
    cdef int axis
    for axis in range(len(shape)):
        lengths[axis] = shape[axis]
    return checked_size(lengths, len(shape))


cdef inline int take_in(Node node, Node source) except -1:
    if source is not None:
        shape = broadcast(node.shape, source.shape)
        if shape is not node.shape:
            node.shape, node.size = shape, source.size if shape is source.shape else size_of(shape)
        node.weight = max(node.weight, source.weight + node.kernel.cost)
    return 0


cdef Node kernel_node(Kernel kernel, int code, Node x, Node y=None, Node z=None):
    cdef Node node = new_node(ELEMENTWISE, code, x.shape, x.size)
    node.kernel, node.x, node.y, node.z = kernel, x, y, z
    take_in(node, x)
    take_in(node, y)
    take_in(node, z)
    return node


cdef Node reduction_node(Reducer reducer, int code, Node x):
    cdef int axis
    cdef tuple shape = tuple([
        1 if reducer.axes >> axis & 1 else x.shape[axis]
        for axis in range(len(x.shape)) if reducer.keepdims or not reducer.axes >> axis & 1
    ])
    cdef Node node = new_node(REDUCTION, code, shape, size_of(shape))
    node.reducer, node.x, node.weight = reducer, x, x.weight
    return node


cdef inline Node heavier_unvisited(Node best, Node other, Py_ssize_t visit):
    if other is None or other.visit == visit:
        return best
    return other if best is None or other.weight > best.weight else best


cdef list walk(list roots, Py_ssize_t stop_at_size=-1):
    """Every node under the roots, once and after its inputs, but for those of small nodes.

    Taking the heaviest input first keeps few values waiting for their turn.
    """
    global walks
    walks += 1
    cdef Py_ssize_t visit = walks
    cdef list order = []
    cdef Node node, source
    for node in roots:
        node.above = NULL
        while node.visit != visit:
            source = None
            if node.size > stop_at_size or node.kind == REDUCTION:
                source = heavier_unvisited(heavier_unvisited(source, node.x, visit), node.y, visit)
                source = heavier_unvisited(source, node.z, visit)
            if source is not None:
                source.above, node = <void*>node, source
                continue
            node.visit = visit
            order.append(node)
            if node.above != NULL:
                node = <Node>node.above
    return order
