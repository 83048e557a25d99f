"""Small contiguous calls, which go straight to their kernel."""

cimport numpy as cnp
from libc.stdint cimport uint64_t

from tensorops._core.dtypes cimport (
    BOOL, DTYPES, INT64, ITEMSIZE, UNSUPPORTED, code_or_unsupported, is_float, is_integer, limits,
    store_number,
)
from tensorops._core.execute cimport warn_of_division_by_zero
from tensorops._core.handle cimport Handle, tensor_of
from tensorops._core.isa cimport Loop
from tensorops._core.lowering cimport lower
from tensorops._core.memory cimport new_array
from tensorops._core.node cimport Node, array_node
from tensorops._core.ops cimport UNSET, Shortcut
from tensorops._core.pacing cimport CHEAPEST_TO_SHARE, CHEAPEST_WITHOUT_GIL, DIRECT_COST, pacer

import numpy as np

cnp.import_array()


cdef int find_shortcut(Op op, int code) except -1:
    """There is one where the op, on operands of this dtype, lowers to a single kernel."""
    cdef Shortcut* shortcut = &op.shortcuts[code]
    cdef list operands = [array_node(np.zeros((), DTYPES[code])) for _ in op.row.operands]
    cdef Node node
    try:
        node = lower(op, operands, (), UNSET)
    except TypeError:
        node = None
    if node is not None and [node.x, node.y][:len(operands)] == operands:
        if op.name != "pow" or is_float(code):  # an integer's exponents need checking
            shortcut.result, shortcut.takes_scalars = node.code, node.kernel.takes_scalars
            shortcut.cost = node.kernel.cost + DIRECT_COST * (
                len(operands) * ITEMSIZE[code] + ITEMSIZE[node.code]
            )
            shortcut.loop = <Loop>node.kernel.address
    shortcut.known = True
    return 0


cdef inline cnp.ndarray plain_array(object value):
    """The value's array if it has one in C order, aligned and in native byte order."""
    if type(value) is not cnp.ndarray:
        value = (<Handle>value).array if isinstance(value, Handle) else None
    if value is not None and cnp.PyArray_ISCARRAY_RO(<cnp.ndarray>value):
        return <cnp.ndarray>value
    return None


cdef inline bint matches(cnp.ndarray array, cnp.ndarray like, int code) noexcept:
    cdef int axis
    if array.ndim != like.ndim or code_or_unsupported(array.descr) != code:
        return False
    for axis in range(like.ndim):
        if array.shape[axis] != like.shape[axis]:
            return False
    return True


cdef inline bint clashes(cnp.ndarray source, cnp.ndarray out, Py_ssize_t n) noexcept:
    if source is None:
        return False
    cdef Py_ssize_t step = cnp.PyArray_ITEMSIZE(source), out_step = cnp.PyArray_ITEMSIZE(out)
    if source.data == out.data and step == out_step:
        return False
    return source.data < out.data + n * out_step and out.data < source.data + n * step


cdef inline bint take_scalar(value, cnp.ndarray like, int code, uint64_t* scalar) except -1:
    """Store a scalar that leaves the dtype as it is."""
    if type(value) is float:
        if not is_float(code):
            return False
    elif type(value) is int:
        lowest, highest = limits(code if is_integer(code) else INT64)
        if code == BOOL or not lowest <= value <= highest:
            return False
    elif type(value) is <object>like.descr.typeobj:
        cnp.PyArray_ScalarAsCtype(value, scalar)
        return True
    else:
        return False
    store_number(value, code, scalar)
    return True


cdef object quick_call(Op op, object x, object y, object out):
    """The result, or None if the call needs the general path. A unary op passes x twice."""
    cdef cnp.ndarray a = plain_array(x), b = plain_array(y), result
    cdef cnp.ndarray like = b if a is None else a
    if like is None or like.ndim == 0:
        return None
    cdef int code = code_or_unsupported(like.descr)
    if code == UNSUPPORTED:
        return None
    cdef Shortcut* shortcut = &op.shortcuts[code]
    if not shortcut.known:
        find_shortcut(op, code)
    cdef Py_ssize_t n = cnp.PyArray_SIZE(like)
    cdef float cost = n * shortcut.cost
    if shortcut.loop == NULL or n == 0 or cost >= CHEAPEST_TO_SHARE or pacer.always:
        return None

    cdef uint64_t scalar
    cdef int scalars = 1 if a is None else 2 if b is None else 0
    if not scalars:
        if a is not b and not matches(b, a, code):
            return None
    elif not shortcut.takes_scalars or not take_scalar(x if a is None else y, like, code, &scalar):
        return None

    if out is None:
        result = new_array(shortcut.result, like.ndim, <Py_ssize_t*>like.shape, NULL)
        given_arrays = (a is None or a is x) and (b is None or b is y)
        out = result if given_arrays else tensor_of(result)
    else:
        result = plain_array(out)
        if (
            result is None or not cnp.PyArray_ISWRITEABLE(result)
            or not matches(result, like, shortcut.result)
            or clashes(a, result, n) or clashes(b, result, n)
        ):
            return None

    cdef void* left = <void*>&scalar if a is None else a.data
    cdef void* right = <void*>&scalar if b is None else b.data
    cdef bint by_zero
    if cost < CHEAPEST_WITHOUT_GIL:
        by_zero = shortcut.loop(left, right, NULL, result.data, n, scalars)
    else:
        with nogil:
            by_zero = shortcut.loop(left, right, NULL, result.data, n, scalars)
    if by_zero:
        warn_of_division_by_zero()
    return out
