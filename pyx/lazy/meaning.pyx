"""Where an op on ndarrays means something other than it does on Tensors."""

cimport numpy as cnp

from tensorops._core.dtypes cimport (
    FLOAT64, INT32, INT64, TYPES, UINT32, UINT64, UNSET, Unsupported, code_of, is_inexact,
    is_integer,
)
from tensorops._core.handle cimport Handle
from tensorops._core.overlap cimport overlaps

import numpy as np

cnp.import_array()

cdef tuple CASTING_RULES = ("astype", "assign", "full_like", "masked_fill")


cdef int code_in(object operand) except -2:
    if isinstance(operand, Handle):
        return (<Handle>operand).dtype_code()
    if isinstance(operand, cnp.ndarray):
        return code_of((<cnp.ndarray>operand).descr)
    return FLOAT64 if type(operand) is float else UNSET


cdef bint is_cast_to_integer(int source, int target) noexcept:
    return is_inexact(source) and is_integer(target)


cdef int wrapping_dtype(Op op, list operands, int wanted) except -2:
    """The dtype that the first operand must pass through to wrap as in NumPy, or UNSET."""
    if not is_integer(wanted) or op.row.rule not in CASTING_RULES:
        return UNSET
    cdef int code = code_in(operands[0])
    if code != UNSET and not np.ndim(operands[0]) and code != wanted:
        raise Unsupported("NumPy checks that a scalar fits")
    if not is_cast_to_integer(code, wanted):
        return UNSET
    if wanted == UINT64:
        raise Unsupported("no wider integer holds a negative float")
    return INT64 if wanted == UINT32 else INT32 if TYPES[wanted].size < 4 else UNSET


cdef int compare_as_floats(Op op, list operands) except -1:
    """NumPy rounds eight-byte integers before it compares them with a Python float."""
    cdef int i, other
    for i in range(2 if op.predicate and op.binary else 0):
        other = code_in(operands[1 - i])
        if type(operands[i]) is float and is_integer(other) and TYPES[other].size == 8:
            operands[i] = np.array(operands[i])
    return 0


cdef int check_copy(Op op, object source, cnp.ndarray target) except -1:
    """NumPy assigns along one axis with no temporary, so it may read what it has just written."""
    if target.ndim != 1 or op.row.rule != "assign" or not isinstance(source, Handle) or (
        (<Handle>source).lazy_node() is not None
    ):
        return 0
    cdef cnp.ndarray array = (<Handle>source).stored()
    cdef Py_ssize_t stride = array.strides[array.ndim - 1] if array.ndim else 0
    if stride != target.strides[0] and stride * <double>target.strides[0] > 0 and (
        overlaps(array, target)
    ):
        raise Unsupported("NumPy's result depends on the order in which it copies")
    return 0
