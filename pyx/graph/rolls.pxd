from tensorops._core.job cimport Runner
from tensorops._core.node cimport Node
from tensorops._core.program cimport Program

cdef Node rolled(Node leaf, tuple shifts)
cdef Node obstacle_to_pieces(list order, tuple shape, Py_ssize_t size, bint folds)
cdef object piece_of(array, tuple shifts, tuple box)
cdef int run_in_pieces(
    Program program, list arrays, dict rolls, tuple shape, Runner runner
) except -1
