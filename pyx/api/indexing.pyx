"""Indexing and item assignment. NumPy reads the keys, but for those of single elements."""

cimport numpy as cnp
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.pyport cimport PY_SSIZE_T_MAX

from base.locks cimport acquire, release
from tensorops._core.assignment cimport as_source, assign
from tensorops._core.deriving cimport derive, new_viewer
from tensorops._core.dispatch cimport call
from tensorops._core.dtypes cimport (
    BOOL, TYPES, UNSET, UNSUPPORTED, Unsupported, code_or_unsupported, is_integer, is_weak,
)
from tensorops._core.handle cimport open_trace
from tensorops._core.handover cimport MAY_WRITE, QUIETLY_READS, READS, hand_over
from tensorops._core.node cimport VIEW, Node, size_of, strides_of
from tensorops._core.ops cimport Op, op_named
from tensorops._core.overlap cimport Span, check_destination
from tensorops._core.perform cimport perform
from tensorops._core.quick cimport quick_store
from tensorops._core.selections cimport unselected
from tensorops._core.tensors cimport adopted, element_of, new_tensor, tensor_of
from tensorops._core.trace cimport Trace, meets

import operator

import numpy as np

cnp.import_array()

cdef extern from "Python.h":
    Py_ssize_t PyNumber_AsSsize_t(object number, void* error) except? -1

cdef enum:
    LARGEST_TABLE = 1 << 16  # bytes that the engine copies even for few indices
    FEWEST_LOOK_UPS = 4096

cdef Op COPY = op_named("copy_"), TAKE = op_named("take")
cdef Op MASKED_FILL = op_named("masked_fill_"), MASKED_SELECT = op_named("masked_select")
cdef object GETITEM = operator.getitem, RESHAPE = np.ndarray.reshape
cdef type INTEGER = np.integer


cdef inline bint is_index(object part) noexcept:
    if type(part) is int or type(part) is slice:
        return type(part) is int
    if isinstance(part, Handle):
        return (<Handle>part).is_inline and is_integer((<Handle>part).code)
    return isinstance(part, INTEGER)


cdef inline char* element_at(cnp.ndarray array, object key) except? NULL:
    """Null unless the key is an integer in range for each axis."""
    cdef char* data = array.data
    cdef Py_ssize_t index
    cdef int axis
    cdef bint many = type(key) is tuple
    if array.ndim != (len(<tuple>key) if many else 1):
        return NULL
    for axis in range(array.ndim):
        part = (<tuple>key)[axis] if many else key
        if not is_index(part):
            return NULL
        index = PyNumber_AsSsize_t(part, NULL) if type(part) is not int else clipped(part)
        index += array.shape[axis] if index < 0 else 0
        if not 0 <= index < array.shape[axis]:
            return NULL
        data += index * array.strides[axis]
    return data if cnp.PyArray_ISBEHAVED_RO(array) else NULL


cdef inline Py_ssize_t clipped(object integer) except? -1:
    cdef int overflow
    cdef long long value = PyLong_AsLongLongAndOverflow(integer, &overflow)
    return PY_SSIZE_T_MAX if overflow else value


cdef inline int basic_kind(object key, int ndim) noexcept:
    """0 unless the key only slices; then 2 if it names one element, and else 1."""
    cdef int integers = 0, others = 0
    cdef bint many = type(key) is tuple
    cdef Py_ssize_t i
    for i in range(len(<tuple>key) if many else 1):
        part = (<tuple>key)[i] if many else key
        if type(part) is slice or part is None or part is Ellipsis:
            others += 1
        elif is_index(part):
            integers += 1
        else:
            return 0
    return 2 if integers == ndim and not others else 1


cdef inline bint is_direct(Handle tensor, Trace trace) noexcept:
    """Whether NumPy can take its views with nobody to tell."""
    return tensor.array is not None and not tensor.scalar and (trace is None or trace.tape is None)


cdef object view_by(Handle tensor, object function, tuple args, dict kwargs):
    """``function(array, *args, **kwargs)`` as a Tensor. That is free if it is a view."""
    cdef Trace trace = open_trace(tensor)
    if tensor.array is not None and not tensor.scalar and not kwargs and (
        trace is None or trace.tape is None and not trace.written.count
    ):
        if function is RESHAPE and args:
            result = cnp.PyArray_Reshape(tensor.array, args if len(args) > 1 else args[0])
        else:
            result = function(tensor.array, *args)
        if type(result) is cnp.ndarray:
            if trace is not None and cnp.PyArray_CHKFLAGS(result, cnp.NPY_ARRAY_OWNDATA):
                trace.retained += cnp.PyArray_NBYTES(result)
            return tensor_of(result, trace)
    return derive(tensor, new_viewer(function, args, kwargs))


cdef object get_item(Handle tensor, object key):
    cdef Trace trace = open_trace(tensor)
    cdef char* element
    cdef int code
    if is_direct(tensor, trace):
        element = element_at(tensor.array, key)
        if element != NULL:
            code = code_or_unsupported(tensor.array.descr)
            if code != UNSUPPORTED and (trace is None or not meets(
                &trace.written, Span(<size_t>element, <size_t>element + TYPES[code].size)
            )):
                return element_of(element, code, trace)
        elif basic_kind(key, tensor.array.ndim) == 1:
            return tensor_of(<cnp.ndarray>(<object>tensor.array)[key], trace)
    key = with_plain_integers(key)
    cdef int kind = basic_kind(key, tensor.rank())
    if kind:
        view = view_at(tensor, key)
        return view if kind == 1 else perform(COPY, [view], (), tensor.dtype_code(), None)
    if is_mask_of(key, tensor):
        return select(tensor, key)
    if tensor.rank() == 1 and is_index_array(key):
        return take(tensor, key)
    return hand_over(GETITEM, (tensor, key), None, READS, "indexing with an array")


cdef object with_plain_integers(object key):
    if type(key) is tuple:
        return tuple([with_plain_integers(part) for part in key])
    if isinstance(key, Handle) and not (<Handle>key).rank() and (
        is_integer((<Handle>key).dtype_code())
    ):
        return operator.index(key)
    return key


cdef Handle view_at(Handle tensor, object key):
    """The ellipsis makes even a single element a view."""
    cdef tuple parts = key if type(key) is tuple else (key,)
    for part in parts:
        if part is Ellipsis:
            break
    else:
        parts = (*parts, ...)
    if is_direct(tensor, open_trace(tensor)):
        return tensor_of(tensor.array[parts], open_trace(tensor))
    return derive(tensor, new_viewer(GETITEM, (parts,), None))


cdef bint is_index_array(object key) except -1:
    if isinstance(key, Handle):
        return is_integer((<Handle>key).dtype_code())
    return type(key) is cnp.ndarray and is_integer(code_or_unsupported(key.dtype)) and key.ndim


cdef bint is_mask_of(object key, Handle tensor) except -1:
    if isinstance(key, Handle):
        return (<Handle>key).dtype_code() == BOOL and (<Handle>key).lengths() == tensor.lengths()
    return type(key) is cnp.ndarray and key.dtype == bool and key.shape == tensor.lengths()


cdef inline bint is_left_to_numpy(Handle tensor) except -1:
    """Whether the Tensor's work is too little to record."""
    cdef Trace trace = open_trace(tensor)
    return trace is None or (
        tensor.array is not None and cnp.PyArray_SIZE(tensor.array) < trace.smallest
    )


cdef object select(Handle tensor, object mask):
    if is_left_to_numpy(tensor) or not tensor.rank():
        return hand_over(GETITEM, (tensor, mask), None, QUIETLY_READS)
    tensor.trace.observe()
    if isinstance(mask, Handle):
        count = np.count_nonzero((<Handle>mask)._values())
    else:
        mask = tensor_of(mask.copy("K"), tensor.trace)
        count = np.count_nonzero((<Handle>mask).array)
    return perform(MASKED_SELECT, [tensor, mask], (int(count),), UNSET, None)


cpdef object take(object table, object indices):
    """``table[indices]``, for a table of one axis; one of them is a Tensor, and neither is 0-d."""
    cdef Handle owner = table if isinstance(table, Handle) else indices
    cdef Handle chosen = indices if isinstance(indices, Handle) else tensor_of(indices, None)
    cdef Trace trace = open_trace(chosen)
    cdef Py_ssize_t size = (
        size_of(chosen.lengths()) if chosen.array is None else cnp.PyArray_SIZE(chosen.array)
    )
    # NumPy gives C order for such indices too, so either may do the work.
    if chosen.array is not None and strides_of(chosen.array) is None and size < (
        FEWEST_LOOK_UPS if trace is None else trace.smallest
    ):
        return hand_over(GETITEM, (table, indices), None, QUIETLY_READS, None, owner)
    entries = (<Handle>table)._values() if isinstance(table, Handle) else table
    if not 0 < entries.nbytes <= max(LARGEST_TABLE, size) or entries.itemsize > 8:
        return hand_over(GETITEM, (table, indices), None, QUIETLY_READS, None, owner)
    entries = np.array(entries, entries.dtype.newbyteorder("="), order="C")
    cdef Handle result = perform(TAKE, [chosen], (entries,), UNSET, None)
    return result if trace is not None else adopted(result.stored(), open_trace(owner))


cdef int set_item(Handle tensor, object key, object value) except -1:
    cdef Trace trace = open_trace(tensor)
    cdef char* element
    cdef Span span
    if is_direct(tensor, trace) and cnp.PyArray_ISWRITEABLE(tensor.array):
        element = element_at(tensor.array, key)
        span = Span(<size_t>element, <size_t>element + cnp.PyArray_ITEMSIZE(tensor.array))
        if element != NULL and (
            trace is None or not (meets(&trace.written, span) or meets(&trace.read, span))
        ) and quick_store(element, tensor.dtype_code(), value):
            return 0
    try:
        store_item(tensor, key, value)
    except Unsupported:
        if trace is None:
            raise
        hand_over(operator.setitem, (tensor, key, value), None, MAY_WRITE, "assignment")
    return 0


cdef int store_item(Handle tensor, object key, object value) except -1:
    cdef int kind = basic_kind(key, tensor.rank())
    if not kind:
        key = with_plain_integers(key)
        kind = basic_kind(key, tensor.rank())
    if key is ... or (
        type(key) is slice and tensor.array is None and key == slice(None) and tensor.rank()
    ):
        assign(tensor, value)
    elif kind == 2 and not is_weak(value) and np.ndim(value):
        raise ValueError(f"one element cannot take a value of shape {np.shape(value)}")
    elif kind and tensor.scalar:
        assign(tensor, value)
    elif kind == 1 and is_direct(tensor, open_trace(tensor)):
        assign(tensor_of(<cnp.ndarray>(<object>tensor.array)[key], open_trace(tensor)), value)
    elif kind:
        assign(view_at(tensor, key), value)
    elif not is_mask_of(key, tensor):
        scatter(tensor, key, value, False)
    else:
        value = as_source(value, tensor.dtype)
        if not getattr(value, "ndim", 0):
            call(MASKED_FILL, (value, key, tensor), (True,), tensor, tensor.dtype)
        elif not isinstance(value, Handle) or not update_selected(tensor, key, value):
            scatter(tensor, key, value, True)
    return 0


cdef bint update_selected(Handle tensor, object mask, Handle values) except -1:
    """If the values are a formula of selections by this very mask, it can run on all elements."""
    cdef Trace trace = open_trace(values)
    cdef Handle formula
    if trace is None or values.array is not None or values.is_inline:
        return False
    cdef cnp.ndarray truths = (<Handle>mask)._values() if isinstance(mask, Handle) else mask
    acquire(&trace.lock)
    try:
        node = values.lazy_node() if trace.is_open else None
        node = None if node is None or (<Node>node).kind == VIEW else unselected(node, truths)
        if node is None:
            return False
        formula = new_tensor(trace)
        formula.hold(node)
    finally:
        release(&trace.lock)
    call(MASKED_FILL, (formula, mask, tensor), (True,), tensor, tensor.dtype)
    return True


cdef int scatter(Handle tensor, object key, object value, bint quietly) except -1:
    """NumPy does it, once the value is cast by our rules."""
    value = as_source(value, tensor.dtype)
    if not isinstance(value, (Handle, cnp.ndarray)) or value.dtype != tensor.dtype:
        value = call(COPY, (value,), (), None, tensor.dtype.newbyteorder("="))
    value = (<Handle>value)._values() if isinstance(value, Handle) else value
    check_destination(tensor.lent(True))
    hand_over(
        operator.setitem, (tensor, key, value), None, QUIETLY_READS if quietly else READS,
        "assignment through an index array",
    )
    return 0
