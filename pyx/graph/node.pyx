"""Expression graphs. An eager op is a graph of a few nodes; a fused function, of many."""

cimport cython
cimport numpy as cnp
from libc.string cimport memcpy

from tensorops._core.base.intrinsics cimport atomic_add, magnitude
from tensorops._core.base.dtypes cimport INT64, MAX_DIMS, TYPES, code_of
from tensorops._core.plan.positions cimport new_positions
from tensorops._core.graph.literals cimport store_number
from tensorops._core.plan.memory cimport checked_size

cnp.import_array()

cdef enum:
    DEPTH_OF_A_REDUCTION = 64  # whose pass nests inside that of its reader

cdef Py_ssize_t walks = 0


@cython.final
@cython.no_gc
@cython.freelist(128)
cdef class Node:
    """An array, a constant, or a computation that has not run yet."""

    def __dealloc__(self):
        count_uses(self, -1)

    cdef void become_array(self, cnp.ndarray array) noexcept:
        self.kind, self.array = ARRAY, array
        self.read_from(None, None, None)
        self.reach = self.size

    cdef void read_from(self, Node x, Node y, Node z) noexcept:
        count_uses(self, -1)
        self.x, self.y, self.z = x, y, z
        count_uses(self, 1)
        self.kinds, self.depth, self.reach = self.kind, 0, 0
        take_in(self, x)
        take_in(self, y)
        take_in(self, z)
        self.depth += DEPTH_OF_A_REDUCTION if self.kind == REDUCTION else 1


cdef inline void count_uses(Node node, int step) noexcept:
    if node.x is not None:
        node.x.uses += step
    if node.y is not None:
        node.y.uses += step
    if node.z is not None:
        node.z.uses += step


cdef inline void take_in(Node node, Node source) noexcept:
    if source is not None:
        node.kinds |= source.kinds
        node.depth, node.reach = max(node.depth, source.depth), max(node.reach, source.reach)


cdef inline Node sized_node(Kind kind, int code, tuple shape, Py_ssize_t size):
    cdef Node node = Node.__new__(Node)
    node.kind, node.kinds, node.code, node.shape, node.size = kind, kind, code, shape, size
    return node


cdef Node new_node(Kind kind, int code, tuple shape):
    return sized_node(kind, code, shape, size_of(shape))


cdef tuple strides_of(cnp.ndarray array):
    """As a node has them."""
    cdef Py_ssize_t inner = 1
    cdef int axis
    for axis in reversed(range(array.ndim)):
        if array.shape[axis] > 1:
            if magnitude(array.strides[axis]) < inner:
                return (<object>array).strides
            inner = magnitude(array.strides[axis])
    return None


cdef Spacing spacing_of(cnp.ndarray array) noexcept:
    if not cnp.PyArray_ISBEHAVED_RO(array):
        return IRREGULAR
    if cnp.PyArray_ISONESEGMENT(array):
        return DENSE
    cdef Py_ssize_t itemsize = cnp.PyArray_ITEMSIZE(array), reach = itemsize
    cdef int axis, _
    for axis in range(array.ndim):
        if array.shape[axis] > 1 and array.strides[axis] <= 0:
            return IRREGULAR
    for _ in range(array.ndim):  # each turn finds the axis that goes on where the others end
        for axis in range(array.ndim):
            if array.shape[axis] > 1 and array.strides[axis] == reach:
                reach *= array.shape[axis]
                break
    return DENSE if reach == cnp.PyArray_NBYTES(array) else IN_ROWS if reach > itemsize else STRIDED


cdef bint has_windows(cnp.ndarray array) noexcept:
    """Whether it has more elements than the memory under it, other than by broadcasting."""
    cdef double elements = 1, reach = cnp.PyArray_ITEMSIZE(array)
    cdef int axis
    for axis in range(array.ndim):
        elements *= array.shape[axis] if array.strides[axis] else 1
        reach += magnitude(array.strides[axis]) * (array.shape[axis] - 1)
    return elements * cnp.PyArray_ITEMSIZE(array) > reach > 0


cdef Node array_node(cnp.ndarray array):
    cdef Node node = sized_node(
        ARRAY, code_of(array.descr), (<object>array).shape, cnp.PyArray_SIZE(array)
    )
    node.array, node.strides, node.reach = array, strides_of(array), node.size
    node.spacing = spacing_of(array)
    node.kinds |= WINDOWS * (node.spacing != DENSE and has_windows(array))
    return node


cdef Node position_node(Py_ssize_t first, tuple shape, tuple steps):
    cdef Node node = new_node(POSITION, INT64, shape)
    node.positions, node.reach = new_positions(first, shape, steps), node.size
    return node


cdef Node constant_node(object number, int code):
    """A Python number as that dtype."""
    cdef Node node = sized_node(CONSTANT, code, (), 1)
    store_number(number, code, &node.value)
    return node


cdef Node cell_node(const void* value, int code):
    """The constant with these bytes."""
    cdef Node node = sized_node(CONSTANT, code, (), 1)
    memcpy(&node.value, value, TYPES[code].size)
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
    cdef Py_ssize_t[MAX_DIMS] lengths
    cdef int axis
    for axis in range(len(shape)):
        lengths[axis] = shape[axis]
    return checked_size(lengths, len(shape), 1)


cdef inline int widen(Node node, Node source) except -1:
    if source is not None and source.kind != CONSTANT:
        shape = broadcast(node.shape, source.shape)
        if shape is not node.shape and shape != node.shape:
            node.shape, node.size = shape, source.size if shape is source.shape else size_of(shape)
            node.strides = None
        if node.strides is None and source.strides is not None and source.shape == shape:
            node.strides = source.strides  # a fair guess, which lower corrects for a result
    return 0


cdef Node kernel_node(Kernel kernel, int code, Node x, Node y=None, Node z=None):
    cdef Node node = sized_node(ELEMENTWISE, code, x.shape, x.size)
    node.kernel, node.strides = kernel, x.strides
    widen(node, y)
    widen(node, z)
    node.read_from(x, y, z)
    return node


cdef inline Node deeper_unvisited(Node best, Node other, Py_ssize_t visit):
    if other is None or other.visit == visit:
        return best
    return other if best is None or other.depth > best.depth else best


cdef list walk(list roots, Stop stop=NULL, object context=None):
    """Every node under the roots, once and after its inputs, but for the inputs of a stop.

    Taking the deepest input first keeps few values waiting for their turn. Among equals a condition
    comes first, so that a chain goes straight from a choice's value to the choice.
    """
    cdef Py_ssize_t visit = atomic_add(&walks, 1) + 1
    cdef list order = []
    cdef Node node, source
    for node in roots:
        node.above = NULL
        while node.visit != visit:
            source = None
            if node.x is not None and (stop == NULL or not stop(node, context)):
                source = deeper_unvisited(deeper_unvisited(source, node.z, visit), node.x, visit)
                source = deeper_unvisited(source, node.y, visit)
            if source is not None:
                source.above, node = <void*>node, source
                continue
            node.visit = visit
            order.append(node)
            if node.above != NULL:
                node = <Node>node.above
    return order


cdef bint ends_formula(Node node, object context) noexcept:
    return node.kind != ELEMENTWISE or not node.shape


cdef list formula_of(Node node):
    """The walk down to the first nodes that are 0-d or not elementwise."""
    return walk([node], ends_formula)


cdef Node rebuilt(list order, list replacements):
    """The last node of a walk, made anew on replacements; None there stands for "the same op"."""
    cdef Node node
    cdef int i
    for i, node in enumerate(order):
        node.mark = i
        if replacements[i] is None:
            replacements[i] = kernel_node(
                node.kernel, node.code, replacements[node.x.mark],
                None if node.y is None else replacements[node.y.mark],
                None if node.z is None else replacements[node.z.mark],
            )
    return replacements[len(order) - 1]
