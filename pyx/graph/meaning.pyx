"""What an op means: tensorops's own result, or NumPy's.

The two mostly agree. Where they do not, the op has a second lowering rule, in numpy_ops.pyx or in
numpy_sums.pyx. That rule gives NumPy's bits or raises LeftToNumPy, and NumPy then makes the call.
"""

from tensorops._core.base.dtypes cimport Unsupported
from tensorops._core.graph.lowering cimport as_result, lower

from tensorops._core.graph.ops import OPS


class LeftToNumPyError(Unsupported):
    """The engine has the op, but cannot follow NumPy's order of work on these operands."""


LeftToNumPy = LeftToNumPyError


cdef int adopt_numpy_rule(str name, NumPyRule rule) except -1:
    """Give it to the rows that name that rule of their own."""
    cdef Op op
    for op in OPS.values():
        if op.row.rule == name and (name != "ufunc" or op.own_bits):
            op.numpy_rule = <void*>rule
    return 0


cdef Node lower_as(Meaning meaning, Op op, list operands, tuple options, int wanted):
    """A new node for the result."""
    cdef Node node = None
    if meaning != TENSOROPS and op.numpy_rule != NULL:
        node = (<NumPyRule>op.numpy_rule)(meaning, op, operands, options, wanted)
    return lower(op, operands, options, wanted) if node is None else as_result(node, op, operands)
