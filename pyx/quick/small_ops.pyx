"""Calls that need no graph: on elements, on small operands, and on contiguous ones in cache.

Each function gives None for a call that it leaves to the general path, and has then done nothing.
A call that is given a trace is that trace's NumPy code.
"""

cimport numpy as cnp
from cpython.object cimport PyObject
from libc.string cimport memcpy

from tensorops._core.lazy.aliases cimport meets
from tensorops._core.quick.grids cimport Layout, arrange
from tensorops._core.base.counters cimport QUICK_OP, count
from tensorops._core.base.sizes cimport DENSE_FACTOR, LARGE_FACTOR, LARGE_SIZE
from tensorops._core.graph.checks cimport warn_of_division_by_zero
from tensorops._core.quick.buffers cimport CHUNK, Direct, Grid, run_in_place, run_through_buffers
from tensorops._core.base.dtypes cimport (
    BOOL, FLOAT32, FLOAT64, INT64, TYPES, UNSET, UNSUPPORTED, WEAK_COMPLEX, WEAK_FLOAT, WEAK_INT,
    Cell, code_or_unsupported, dtype_of, is_inexact, is_integer, is_signed, is_usual,
)
from tensorops._core.base.errstate cimport acts_on_errors, only_numpy_will_do
from tensorops._core.quick.small_folds cimport Folder, folder_of
from tensorops._core.lazy.handle cimport Handle
from tensorops._core.graph.literals cimport fits, store_number, store_scalar
from tensorops._core.graph.meaning cimport NUMPY, TENSOROPS, Meaning, allows_own_bits
from tensorops._core.plan.memory cimport new_array
from tensorops._core.graph.node cimport has_windows
from tensorops._core.graph.ops cimport has_own_bits, op_named
from tensorops._core.plan.overlap cimport same_elements, span_of, spans_meet
from tensorops._core.threads.pacer cimport CHEAPEST_WITHOUT_GIL
from tensorops._core.graph.lowering cimport common
from tensorops._core.plan.schedule cimport BEYOND_CACHE
from tensorops._core.quick.shortcuts cimport Shortcut, shortcut_of
from tensorops._core.lazy.array_types cimport element_of, meaning_of, new_handle
from tensorops._core.lazy.trace cimport has_work

import numpy as np

cnp.import_array()

cdef enum:
    LARGEST_GENERAL_POWER = 128  # the general path has cheaper kernels for some exponents

cdef Op POW = op_named("pow"), SQUARE = op_named("square"), COPY = op_named("copy_")
cdef Op CLAMP = op_named("clamp"), WHERE = op_named("where"), MEAN = op_named("mean")
cdef type GENERIC = np.generic, DOUBLE = np.float64

cdef struct Found:  # what the operands have told so far
    PyObject* trace
    PyObject* arrays[4]  # null for scalars
    bint wraps
    Meaning meaning
    bint has_own_bits  # the op may have, for these dtypes


cdef inline bint take(object value, Grid* grid, Found* found, int k) except -1:
    """Note the operand's data and dtype, unless it is unusual or not computed yet."""
    cdef PyObject* array = <PyObject*>value
    found.arrays[k], grid.is_scalar, grid.data = NULL, True, <char*>&grid.cell
    if type(value) is cnp.ndarray:
        pass
    elif isinstance(value, Handle):
        found.wraps = found.wraps or k > 0
        if (<Handle>value).trace is not None and (<Handle>value).trace.is_open:
            found.trace = <PyObject*>(<Handle>value).trace
            found.meaning = found.meaning or meaning_of(value)
        if (<Handle>value).array is None:
            return False
        array = <PyObject*>(<Handle>value).array
    elif type(value) is float:
        grid.code = WEAK_FLOAT
        return k > 0
    elif type(value) is int:
        grid.code = WEAK_INT
        return k > 0
    else:
        return k > 0 and take_other_scalar(value, grid)
    found.arrays[k], grid.data = array, (<cnp.ndarray>array).data
    grid.is_scalar = (<cnp.ndarray>array).ndim == 0
    grid.code = code_or_unsupported(<cnp.dtype>cnp.PyArray_DESCR(<cnp.ndarray>array))
    if found.meaning != TENSOROPS and not is_usual((<cnp.ndarray>array).descr):
        return False
    return grid.code != UNSUPPORTED and cnp.PyArray_ISBEHAVED_RO(<cnp.ndarray>array)


cdef bint take_other_scalar(object value, Grid* grid) except -1:
    if type(value) is DOUBLE:
        grid.code, (<double*>grid.data)[0] = FLOAT64, value
    elif type(value) is bool:
        grid.code, grid.data[0] = BOOL, value is True
    elif type(value) is complex:
        grid.code = WEAK_COMPLEX
    elif isinstance(value, GENERIC):
        grid.code = store_scalar(value, &grid.cell)
        return grid.code != UNSUPPORTED
    else:
        return False
    return True


cdef inline bint type_weak(Op op, object number, Grid* grid, int other) except -1:
    """Give a Python number the dtype that it takes beside the other operand's."""
    cdef int weak = grid.code
    if weak < WEAK_INT:
        return True
    if weak == WEAK_FLOAT and other == FLOAT64:
        grid.code, (<double*>&grid.cell)[0] = FLOAT64, number
        return True
    if other >= WEAK_INT and op is not WHERE or op.on_bool is op:
        return False
    grid.code = common(other, weak, UNSET)
    if weak == WEAK_INT and not fits(number, grid.code if is_integer(grid.code) else INT64):
        return False
    if weak == WEAK_FLOAT and op.predicate and is_integer(other) and TYPES[other].size == 8:
        return False  # float64 would round those
    store_number(number, grid.code, &grid.cell)
    return True


cdef inline Trace trace_of(Found* found):
    return None if found.trace == NULL else <Trace>found.trace


cdef inline bint is_ready(Found* found, int inputs) noexcept:
    """Whether the call may go ahead of what its trace has pending."""
    cdef int k
    if (<Trace>found.trace).recording is not None:
        return False
    if found.arrays[0] != NULL:
        return not has_work(<Trace>found.trace)
    for k in range(1, inputs + 1):
        if found.arrays[k] != NULL and (
            meets(&(<Trace>found.trace).written, <cnp.ndarray>found.arrays[k])
        ):
            return False
    return True


cdef inline bint is_deferred(Found* found, Py_ssize_t amount, int factor) noexcept:
    return found.trace != NULL and amount // factor >= (<Trace>found.trace).smallest


cdef inline bint is_harmless(Op op, Grid* y, Shortcut* shortcut, bint writes) noexcept:
    """Whether no value can need an error or a warning before something is written."""
    if not is_integer(shortcut.result) or not (op is POW or op.divides and writes):
        return True
    if not y.is_scalar:
        return False
    cdef Cell cell = Cell(0, 0)
    cdef int size = TYPES[y.code].size
    memcpy(&cell, y.data, size)
    return not (is_signed(y.code) and cell.low >> (8 * size - 1)) if op is POW else cell.low != 0


cdef inline void start(Found* found, Trace trace) noexcept:
    found.trace = NULL if trace is None else <PyObject*>trace
    found.arrays[0], found.wraps = NULL, False
    found.meaning = TENSOROPS if trace is None else trace.meaning


cdef inline bint is_barred(Found* found) except -1:
    """Whether the state of errors and warnings rules our kernels out."""
    return acts_on_errors() if found.meaning == TENSOROPS else only_numpy_will_do()


cdef inline bint needs_numpys_bits(Found* found, Py_ssize_t size) noexcept:
    return found.has_own_bits and not allows_own_bits(found.meaning, size)


cdef object quick_call(
    Op op, object x, object y, object out, object z=None, int code=UNSET, Trace trace=None,
    object spare=None,
):
    """The operands are in the kernel's order, with None for the y of a unary op.

    A copy takes the dtype of `out`, or else `code`. `spare` is an array that nothing else has,
    perhaps an operand, which may become the result.
    """
    cdef Direct call
    cdef Found found
    cdef Grid* grids = call.grids
    start(&found, trace)
    if not take(x, grids + 1, &found, 1) or out is not None and not take(out, grids, &found, 0):
        return None
    if op is POW and type(y) is int and y == 2 and BOOL < grids[1].code < WEAK_INT:
        op, y = SQUARE, None
    call.count = 1 if y is None else 2 if z is None else 3
    cdef int second = grids[1].code if op is not COPY else code if out is None else grids[0].code
    if y is not None:
        if not take(y, grids + 2, &found, 2):
            return None
        second = grids[2].code
        if not type_weak(op, y, grids + 2, grids[1].code):
            return None
    if not type_weak(op, x, grids + 1, second):
        return None
    second = grids[2].code if y is not None else second if op is COPY else grids[1].code
    call.has_parameters = op is CLAMP
    if z is not None:
        if not take(z, grids + 3, &found, 3) or op is CLAMP and not (
            type_weak(op, z, grids + 3, second) and grids[2].is_scalar and grids[3].is_scalar
        ) or grids[3].code != (second if op is CLAMP else BOOL):
            return None
    cdef Shortcut* shortcut = shortcut_of(op, grids[1].code, second, found.meaning != TENSOROPS)
    if (
        shortcut.loop == NULL or found.trace != NULL and not is_ready(&found, call.count)
        or not is_harmless(op, grids + call.count, shortcut, out is not None) or is_barred(&found)
    ):
        return None
    found.has_own_bits = has_own_bits(op, shortcut.result) or has_own_bits(op, grids[1].code)
    if op is COPY and found.meaning != TENSOROPS and grids[1].is_scalar and (
        is_integer(second) and grids[1].code != second
    ):
        return None  # NumPy checks that it fits
    call.shortcut, call.divided_by_zero, call.clashes, call.scalars = shortcut, False, False, 0
    if out is None and grids[1].is_scalar and grids[min(call.count, 2)].is_scalar and (
        grids[call.count].is_scalar
    ):
        out = None if needs_numpys_bits(&found, 1) else on_elements(&call, &found)
    elif op is not POW and is_short_run(&call, &found):
        if needs_numpys_bits(&found, call.columns):
            return None
        out = on_short_run(&call, &found, out, spare)
    else:
        out = on_arrays(op, &call, &found, out, spare)
    if out is None:
        return None
    count(QUICK_OP)
    if found.has_own_bits and found.meaning == NUMPY and not op.only_zeros:
        (<Trace>found.trace).own_results += 1
    if call.divided_by_zero:
        warn_of_division_by_zero(op)
    return out


cdef inline object on_elements(Direct* call, Found* found):
    cdef Cell[4] cells
    cdef char* operands[4]
    cdef char* casting[2]
    cdef Shortcut* shortcut = call.shortcut
    cdef int k
    for k in range(1, call.count + 1):
        operands[k] = casting[1] = call.grids[k].data
        if k <= 2 and shortcut.before[k - 1]:
            operands[k] = casting[0] = <char*>&cells[k]
            shortcut.before[k - 1](casting, 1, 0, NULL)
    operands[0] = <char*>&cells[0]
    call.divided_by_zero = shortcut.loop(operands, 1, 0, NULL)
    if shortcut.after:
        casting[0], casting[1] = <char*>&cells[3], operands[0]
        shortcut.after(casting, 1, 0, NULL)
        operands[0] = casting[0]
    return result_from(operands[0], shortcut.result, found)


cdef inline object result_from(void* value, int code, Found* found):
    if found.wraps:
        return element_of(value, code, trace_of(found), found.meaning)
    return cnp.PyArray_Scalar(value, dtype_of(code), NULL)


cdef inline bint is_run(PyObject* array, int ndim, Py_ssize_t* shape) noexcept:
    """Whether the array has the shape, and is C-contiguous."""
    cdef int axis
    if (<cnp.ndarray>array).ndim != ndim:
        return False
    for axis in range(ndim):
        if (<cnp.ndarray>array).shape[axis] != shape[axis]:
            return False
    return cnp.PyArray_IS_C_CONTIGUOUS(<cnp.ndarray>array)


cdef inline bint is_short_run(Direct* call, Found* found) noexcept:
    """Whether one call of the kernel does it all, as in most small ops. It sets the columns."""
    cdef Grid* grids = call.grids
    if call.count > 2 or not call.shortcut.is_bare or (
        grids[1].is_scalar and grids[call.count].is_scalar
    ):
        return False
    cdef PyObject* like = found.arrays[1 + grids[1].is_scalar]
    cdef int k, ndim = (<cnp.ndarray>like).ndim
    cdef Py_ssize_t* shape = <Py_ssize_t*>(<cnp.ndarray>like).shape
    call.columns = 1
    for k in range(ndim):
        call.columns *= shape[k]
    if not 0 < call.columns * call.shortcut.cost < CHEAPEST_WITHOUT_GIL or (
        is_deferred(found, call.columns * TYPES[grids[1].code].size, DENSE_FACTOR)
    ):
        return False
    for k in range(found.arrays[0] == NULL, call.count + 1):
        if not (
            call.shortcut.takes_scalars if k and grids[k].is_scalar
            else is_run(found.arrays[k], ndim, shape)
        ):
            return False
    return found.arrays[0] == NULL or (
        grids[0].code == call.shortcut.result
        and cnp.PyArray_ISWRITEABLE(<cnp.ndarray>found.arrays[0])
        and not runs_clash(grids, grids + 1, call.columns)
        and not runs_clash(grids, grids + call.count, call.columns)
    )


cdef inline bint runs_clash(Grid* out, Grid* x, Py_ssize_t size) noexcept:
    if x.data == out.data and x.code == out.code and not x.is_scalar:
        return False
    return x.data < out.data + size * TYPES[out.code].size and (
        out.data < x.data + (1 if x.is_scalar else size) * TYPES[x.code].size
    )


cdef inline bint will_do(object spare, int code, int ndim, Py_ssize_t* shape) except -1:
    return spare is not None and (<cnp.ndarray>spare).descr is dtype_of(code) and (
        is_run(<PyObject*>spare, ndim, shape)
    )


cdef inline object on_short_run(Direct* call, Found* found, object out, object spare):
    cdef Grid* grids = call.grids
    cdef PyObject* like = found.arrays[1]
    if grids[1].is_scalar:
        like = found.arrays[2]
    cdef int code = call.shortcut.result, ndim = (<cnp.ndarray>like).ndim
    cdef Py_ssize_t* shape = <Py_ssize_t*>(<cnp.ndarray>like).shape
    cdef char* operands[3]
    if out is None:
        out = spare if will_do(spare, code, ndim, shape) else new_array(code, ndim, shape, NULL)
        grids[0].data = (<cnp.ndarray>out).data
        if found.wraps:
            out = new_handle(<cnp.ndarray>out, trace_of(found), found.meaning)
    operands[:] = [grids[0].data, grids[1].data, grids[call.count].data]
    call.divided_by_zero = call.shortcut.loop(
        operands, call.columns, grids[1].is_scalar + 2 * grids[call.count].is_scalar, NULL
    )
    return out


cdef object on_arrays(Op op, Direct* call, Found* found, object out, object spare):
    cdef Shortcut* shortcut = call.shortcut
    cdef Grid* grids = call.grids
    cdef PyObject* like = found.arrays[0]
    cdef bint all_dense = True, needs_buffers = not shortcut.is_bare
    cdef int k
    for k in range(1, call.count + 1):
        if found.arrays[k] != NULL and (
            like == NULL or (<cnp.ndarray>found.arrays[k]).ndim > (<cnp.ndarray>like).ndim
        ):
            if out is not None:
                return None
            like = found.arrays[k]
    cdef int ndim = (<cnp.ndarray>like).ndim
    cdef Py_ssize_t* shape = <Py_ssize_t*>(<cnp.ndarray>like).shape
    for k in range(out is None, call.count + 1):
        grids[k].row_stride, grids[k].is_dense = 0, k == 0 or not grids[k].is_scalar
        grids[k].column_stride = TYPES[grids[k].code].size if grids[k].is_dense else 0
        if grids[k].is_dense:
            all_dense &= is_run(found.arrays[k], ndim, shape)
        elif k == 1 and call.has_parameters or k == 3 and not call.has_parameters:
            needs_buffers = True
        elif not call.has_parameters:
            needs_buffers |= call.scalars or not shortcut.takes_scalars
            call.scalars = call.scalars or k * shortcut.takes_scalars
    cdef Layout layout
    cdef Py_ssize_t* strides = NULL
    cdef Py_ssize_t size = cnp.PyArray_SIZE(<cnp.ndarray>like)
    call.depth, call.rows, call.columns = 0, 1, size
    if not all_dense:
        size = arrange(call, found.arrays, ndim, &layout)
        shape, strides = layout.shape, NULL if layout.in_c_order else &layout.strides[0]
        needs_buffers |= not layout.is_flat
    if not 0 < size < BEYOND_CACHE or size * shortcut.traffic >= BEYOND_CACHE or (
        needs_numpys_bits(found, size)
    ):
        return None
    if is_deferred(found, size, LARGE_FACTOR) if needs_buffers else (
        is_deferred(found, size * TYPES[grids[1].code].size, DENSE_FACTOR)
    ):
        return None
    if op is POW and grids[2].is_scalar and size > LARGEST_GENERAL_POWER and (
        has_cheaper_kernel(grids + 2)
    ):
        return None

    cdef cnp.ndarray result
    if out is not None:
        result = <cnp.ndarray>found.arrays[0]
        if grids[0].code != shortcut.result or not cnp.PyArray_ISWRITEABLE(result):
            return None
        for k in range(1, call.count + 1):
            if found.arrays[k] != NULL and (
                spans_meet(span_of(result), span_of(<cnp.ndarray>found.arrays[k]))
            ):
                call.clashes |= not same_elements(result, <cnp.ndarray>found.arrays[k])
        if call.clashes and (size > CHUNK or call.depth or op is COPY and found.trace != NULL):
            return None
    if (needs_buffers or call.clashes) and size > LARGE_SIZE:
        return None
    if out is None:
        result = <cnp.ndarray>spare
        if strides != NULL or not will_do(spare, shortcut.result, ndim, shape):
            result = new_array(shortcut.result, ndim, shape, strides)
        out = new_handle(result, trace_of(found), found.meaning) if found.wraps else result
        grids[0].data, grids[0].code, grids[0].is_dense = result.data, shortcut.result, True
        grids[0].column_stride = TYPES[shortcut.result].size
        grids[0].row_stride = call.columns * grids[0].column_stride
    if needs_buffers or call.clashes:
        run_through_buffers(call)
    else:
        run_in_place(call)
    return out


cdef bint has_cheaper_kernel(Grid* exponent) except -1:
    return cnp.PyArray_Scalar(exponent.data, dtype_of(exponent.code), NULL) in (2, 3, 4, -1, 0.5)


cdef object quick_reduction(Op op, object x, object axis, bint keepdims, Trace trace=None):
    cdef Found found
    cdef Grid grid
    start(&found, trace)
    if not take(x, &grid, &found, 1) or found.arrays[1] == NULL or is_barred(&found):
        return None
    cdef cnp.ndarray array = <cnp.ndarray>found.arrays[1]
    if not cnp.PyArray_SIZE(array) or has_windows(array) or found.trace != NULL and (
        not is_ready(&found, 1) or is_deferred(&found, cnp.PyArray_NBYTES(array), DENSE_FACTOR)
    ):
        return None
    cdef bint in_numpys_order = found.meaning != TENSOROPS and op.is_total and (
        op is MEAN or is_inexact(grid.code)
    )
    if in_numpys_order and not (
        grid.code in (FLOAT32, FLOAT64) and cnp.PyArray_IS_C_CONTIGUOUS(array)
    ):
        return None
    cdef Folder folder = folder_of(op, grid.code, array.ndim, axis, in_numpys_order)
    if folder is None:
        return None
    # Of the extremes, only a zero may not be NumPy's.
    found.has_own_bits = has_own_bits(op, grid.code)
    cdef bint minds_zeros = needs_numpys_bits(&found, cnp.PyArray_SIZE(array))
    if found.has_own_bits and found.meaning == NUMPY and not minds_zeros and not op.only_zeros:
        (<Trace>found.trace).own_results += 1
    if not keepdims and folder.fold_block(array, &grid.cell):
        total = result_from(&grid.cell, folder.code, &found)
        return None if minds_zeros and (found.wraps or not total) else total
    cdef cnp.ndarray result = None if minds_zeros else folder.fold(array, keepdims)
    if result is None:
        return None
    if not result.ndim:
        return result_from(result.data, folder.code, &found)
    return new_handle(result, trace_of(&found), found.meaning) if found.wraps else result
