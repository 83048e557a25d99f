"""Where an ndarray's operator is more than its ufunc. NumPy itself is asked, once."""


from tensorops._core.base.dtypes cimport TYPES, code_of
from tensorops._core.graph.node cimport ELEMENTWISE, VIEW, Node, strides_of
from tensorops._core.graph.ops cimport op_named
from tensorops._core.api.protocols cimport OPS_BY_UFUNC
from tensorops._core.lazy.array_types cimport is_lazy_array

import functools

import numpy as np

cnp.import_array()

cdef enum:
    SMALLEST_REUSED = 256 << 10  # bytes; NumPy's NPY_MIN_ELIDE_BYTES

cdef Op POW = op_named("pow"), SQUARE = op_named("square")
cdef tuple SIMPLE_EXPONENTS = (-1, 0, 0.5, 1, 2)
cdef dict powers = {}


class Spy(np.ndarray):
    def __array_ufunc__(self, ufunc, method, x, *others, **keywords):
        return ufunc, x.dtype


cdef Op op_behind_power(cnp.dtype dtype, object exponent):
    """What ``array ** exponent`` calls, for a real exponent with no axes; None if that is no op."""
    if type(exponent) is int and exponent == 2:
        return SQUARE
    if exponent not in SIMPLE_EXPONENTS:
        return POW
    key = dtype, type(exponent), getattr(exponent, "dtype", None), complex(exponent)
    if key not in powers:
        ufunc, given = np.empty(0, dtype).view(Spy) ** exponent
        powers[key] = OPS_BY_UFUNC.get(ufunc) if given == dtype else None
    return powers[key]


@functools.cache
def reuses_temporaries():
    """That depends on the platform, and needs the interpreter to be the caller."""
    matrix = np.ones((2, SMALLEST_REUSED), np.uint8)
    return eval("matrix.copy('F') + matrix", {"matrix": matrix}).flags.f_contiguous


cdef int follow_temporary(Handle result, object x, object y, int temporaries) except -1:
    """NumPy writes a large result over an operand that nothing else has, and so in its order."""
    cdef Node node = result.node
    if node is None or node.kind != ELEMENTWISE or not is_lazy_array(result) or (
        len(node.shape) < 2 or node.size * TYPES[node.code].size < SMALLEST_REUSED
        or node.strides is not None
    ):
        return 0
    if temporaries & 1 and is_reusable(x, y, node):
        node.strides = order_of(x)
    elif temporaries & 2 and is_reusable(y, x, node):
        node.strides = order_of(y)
    if node.strides is not None and not reuses_temporaries():
        node.strides = None
    return 0


cdef tuple order_of(object operand):
    if type(operand) is cnp.ndarray:
        return strides_of(operand)
    cdef Node node = (<Handle>operand).lazy_node()
    return strides_of((<Handle>operand).array) if node is None else node.strides


cdef bint is_reusable(object operand, object other, Node result) except -1:
    if type(operand) is cnp.ndarray:
        if not cnp.PyArray_CHKFLAGS(operand, cnp.NPY_ARRAY_OWNDATA):
            return False
    elif not is_lazy_array(operand) or (<Handle>operand).node is None or (
        (<Handle>operand).node.kind == VIEW
    ):
        return False
    return shape_of(operand) == shape_of(other) == result.shape and (
        code_of(operand.dtype) == result.code
    )


cdef tuple shape_of(object operand):
    if isinstance(operand, Handle):
        return (<Handle>operand).lengths()
    return getattr(operand, "shape", None)
