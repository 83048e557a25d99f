from tensorops._core.node cimport Node
from tensorops._core.program cimport Program

cdef Node rolled(Node leaf, tuple shifts)
cdef Node obstacle_to_pieces(list order, tuple shape, Py_ssize_t size, bint folds)
cdef object piece_of(array, tuple shifts, tuple box)
cdef list plan_pieces(Program program, list arrays, dict rolls, tuple shape)
