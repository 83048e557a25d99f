from tensorops._core.graph.node cimport Node
from tensorops._core.graph.ops cimport Op

cpdef enum Meaning:
    TENSOROPS  # an op of tensorops's, or of a Tensor
    NUMPY  # NumPy code: NumPy's bits, but for an op's `own_bits` on large arrays
    EXACT  # NumPy code, with no such exception
    ILLUSTRATIVE  # NumPy code for `explain`, which shows what large arrays would do

cpdef enum:
    FEWEST_WITH_OWN_BITS = 1024  # elements; the manual promises it

cdef object LeftToNumPy

cdef Node lower_as(Meaning meaning, Op op, list operands, tuple options, int wanted)

cpdef inline bint allows_own_bits(Meaning meaning, Py_ssize_t size) noexcept:
    return meaning != EXACT and (meaning != NUMPY or size >= FEWEST_WITH_OWN_BITS)

# Gives None where the op's own rule has NumPy's result too.
ctypedef Node (*NumPyRule)(Meaning meaning, Op op, list operands, tuple options, int wanted)

cdef int adopt_numpy_rule(str name, NumPyRule rule) except -1
