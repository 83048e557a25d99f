"""Contiguous calls that fit the caches, which go straight to their kernel."""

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
from tensorops._core.node cimport Node, array_node, constant_node
from tensorops._core.ops cimport UNSET, Shortcut, op_named
from tensorops._core.pacing cimport CHEAPEST_WITHOUT_GIL, DIRECT_COST, task_cost
from tensorops._core.plan cimport BEYOND_CACHE
from tensorops._core.team cimport Worker, run_tasks

import numpy as np

cnp.import_array()

cdef Op POW = op_named("pow"), SQUARE = op_named("square"), CLAMP = op_named("clamp")

cdef struct Call:
    Loop loop
    char* x
    char* y
    char* z
    char* out
    int x_step, y_step, out_step, scalars
    Py_ssize_t size, piece
    bint divided_by_zero


cdef inline void run_piece(Call* call, Py_ssize_t start) noexcept nogil:
    if call.loop(
        call.x + start * call.x_step, call.y + start * call.y_step, call.z,
        call.out + start * call.out_step, min(call.piece, call.size - start), call.scalars,
    ):
        call.divided_by_zero = True


cdef void piece_task(Worker* worker, Py_ssize_t index) noexcept nogil:
    run_piece(<Call*>worker.context, index * (<Call*>worker.context).piece)


cdef inline int run(Call* call, double cost) except -1:
    if cost < CHEAPEST_WITHOUT_GIL:
        run_piece(call, 0)
    else:
        call.piece = (<Py_ssize_t>(call.size * task_cost(cost) / cost) | 255) + 1
        run_tasks(piece_task, call, (call.size - 1) // call.piece + 1, 0, cost)
    return warn_of_division_by_zero() if call.divided_by_zero else 0


cdef int find_shortcut(Op op, int code) except -1:
    """There is one where the op, on operands of this dtype, lowers to a single kernel."""
    cdef Shortcut* shortcut = &op.shortcuts[code]
    cdef int count = len(op.row.operands)
    cdef list operands = [array_node(np.zeros((), DTYPES[code])) for _ in range(count)]
    cdef Node node
    if count == 3:
        operands[1:] = constant_node(0, code), constant_node(1, code)
    try:
        node = lower(op, operands, (), UNSET)
    except TypeError:
        node = None
    if node is not None and [node.x, node.y, node.z][:count] == operands:
        if op is not POW or is_float(code):  # an integer's exponents need checking
            shortcut.result = node.code
            shortcut.takes_scalars = node.kernel.takes_scalars or node.kernel.takes_bounds
            shortcut.traffic = min(count, 2) * ITEMSIZE[code] + ITEMSIZE[node.code]
            shortcut.cost = node.kernel.cost + DIRECT_COST * shortcut.traffic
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


cdef object quick_call(Op op, object x, object y, object out, object z=None):
    """The result, or None if the call needs the general path.

    A unary op passes x twice. Only clamp passes z.
    """
    if op is POW and type(y) is int and y == 2:
        op, y = SQUARE, x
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
    if shortcut.loop == NULL or n == 0 or n * shortcut.traffic >= BEYOND_CACHE:
        return None

    cdef uint64_t scalar, bound
    cdef int scalars = 1 if a is None else 2 if b is None else 0
    if op is CLAMP and not (scalars == 2 and take_scalar(z, like, code, &bound)):
        return None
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

    cdef Call call = Call(
        shortcut.loop, <char*>&scalar, <char*>&scalar, <char*>&bound, result.data,
        0, 0, ITEMSIZE[shortcut.result], scalars, n, n, False,
    )
    if a is not None:
        call.x, call.x_step = a.data, ITEMSIZE[code]
    if b is not None:
        call.y, call.y_step = b.data, ITEMSIZE[code]
    run(&call, n * shortcut.cost)
    return out
