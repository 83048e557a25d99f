cimport numpy as cnp

from tensorops._core.base.dtypes cimport Cell
from tensorops._core.kernels.isa cimport Kernel
from tensorops._core.plan.positions cimport Positions
from tensorops._core.plan.program cimport Reducer

cdef enum Kind:
    ARRAY = 1
    CONSTANT = 2
    ELEMENTWISE = 4
    REDUCTION = 8
    VIEW = 16  # of a value that is not stored yet
    SELECTION = 32  # the elements of x where the mask y holds
    ROLLED = 64  # an array whose elements have moved along its axes, and wrapped around
    ASSEMBLY = 128  # a new array of parts, or a link in the list of those: a part x, and the rest y
    WINDOWS = 256  # only among `kinds`: an array whose elements overlap
    POSITION = 512  # each element is an affine function of its index


cdef enum Spacing:  # how a value would lie for NumPy, whose order of work may depend on that
    DENSE  # in some order of the axes
    IN_ROWS  # dense along its innermost axis
    STRIDED  # forwards along every axis
    IRREGULAR  # backwards or repeating, or so that NumPy must copy it to read it

cdef class Node:
    cdef Kind kind
    cdef int code
    cdef tuple shape
    cdef Py_ssize_t size
    # Its order in memory, stored or not: strides of any scale, or None for plain C order.
    cdef tuple strides
    cdef Spacing spacing
    cdef cnp.ndarray array  # of an ARRAY or ROLLED node, or of a CONSTANT that is a table
    cdef Positions positions  # of a POSITION node
    cdef Cell value  # of a CONSTANT
    cdef Kernel kernel  # of an ELEMENTWISE node
    cdef Reducer reducer  # of a REDUCTION
    cdef tuple viewers  # of a VIEW: the functions that, in turn, take it from an array
    cdef tuple shifts  # by axis: of a ROLLED node, or of a VIEW that is a roll and has no viewers
    cdef tuple places  # of an ASSEMBLY that is no link: the index of each part
    cdef bint appends_axis  # the VIEW is x[..., None]
    cdef Node x, y, z  # the inputs, or None
    # Of the graph under it, as it was made: the kinds, a bound on the depth, the largest array.
    cdef int kinds, depth
    cdef Py_ssize_t reach
    # Who needs it: other nodes, Tensors, and an evaluation that is to store it.
    cdef Py_ssize_t uses, holders
    cdef bint wanted
    cdef float computations  # how many times passes and views have needed it without storing it
    cdef bint estimated, charged  # whether its trace has counted what is under it, and its bytes
    # Scratch space for whoever is walking the graph.
    cdef Py_ssize_t visit
    cdef void* above
    cdef int mark
    cdef float weight
    cdef bint is_repeated

    cdef void become_array(self, cnp.ndarray array) noexcept
    cdef void read_from(self, Node x, Node y, Node z) noexcept


ctypedef bint (*Stop)(Node node, object context) noexcept

cdef Node new_node(Kind kind, int code, tuple shape)
cdef Node array_node(cnp.ndarray array)
cdef Node position_node(Py_ssize_t first, tuple shape, tuple steps)
cdef Node constant_node(object number, int code)
cdef Node cell_node(const void* value, int code)
cdef Node kernel_node(Kernel kernel, int code, Node x, Node y=*, Node z=*)
cdef tuple strides_of(cnp.ndarray array)
cdef Spacing spacing_of(cnp.ndarray array) noexcept
cdef bint has_windows(cnp.ndarray array) noexcept
cdef tuple broadcast(tuple a, tuple b)
cdef Py_ssize_t size_of(tuple shape) except -1
cdef list walk(list roots, Stop stop=*, object context=*)
cdef list formula_of(Node node)
cdef Node rebuilt(list order, list replacements)


cdef inline object input_of(Node node):
    """What a job reads for it; None if it is no such leaf."""
    return node.array if node.positions is None else node.positions
