"""Indexing and item assignment. NumPy reads the keys."""

cimport numpy as cnp
from cpython.long cimport PyLong_AsLongLongAndOverflow

from tensorops._core.api.assignment cimport as_source, assign
from tensorops._core.lazy.viewers cimport derive, new_viewer
from tensorops._core.api.dispatch cimport call
from tensorops._core.base.dtypes cimport UNSET, code_or_unsupported, is_integer, is_weak
from tensorops._core.base.sizes cimport DEFERRED_SIZE
from tensorops._core.lazy.handle cimport open_trace
from tensorops._core.lazy.numpy_calls cimport MAY_WRITE, QUIETLY_READS, READS, hand_over
from tensorops._core.api.masks cimport assign_where, select, split_at_mask
from tensorops._core.graph.meaning cimport TENSOROPS
from tensorops._core.graph.node cimport size_of, strides_of
from tensorops._core.graph.ops cimport Op, op_named
from tensorops._core.plan.overlap cimport check_destination
from tensorops._core.lazy.deferral cimport perform, perform_in
from tensorops._core.quick.small_ops cimport quick_call
from tensorops._core.lazy.array_types cimport element_of, handle_like, meaning_of, new_handle
from tensorops._core.lazy.trace cimport Trace

import operator

import numpy as np

from tensorops._core.plan.compaction import set_selected

cnp.import_array()

cdef enum:
    LARGEST_TABLE = 1 << 16  # bytes that the engine copies even for few indices

cdef Op COPY = op_named("copy_"), TAKE = op_named("take")
cdef object GETITEM = operator.getitem, RESHAPE = np.ndarray.reshape
cdef type INTEGER = np.integer


cdef KeyKind kind_of_key(object key, int ndim) noexcept:
    cdef int integers = 0, others = 0
    cdef bint many = type(key) is tuple
    cdef Py_ssize_t i
    for i in range(len(<tuple>key) if many else 1):
        part = (<tuple>key)[i] if many else key
        if type(part) is slice or part is None or part is Ellipsis:
            others += 1
        elif type(part) is int or isinstance(part, INTEGER):
            integers += 1
        else:
            return WITH_ARRAYS
    return AN_ELEMENT if integers == ndim and not others else A_VIEW


cdef inline bint is_direct(Handle tensor, Trace trace) noexcept:
    """Whether NumPy can take its views with nobody to tell."""
    return tensor.array is not None and not tensor.scalar and (
        trace is None or trace.recording is None
    )


cdef object view_by(Handle tensor, object function, tuple args, dict kwargs):
    """``function(array, *args, **kwargs)`` as a Tensor. That is free if it is a view."""
    cdef Trace trace = open_trace(tensor)
    if is_direct(tensor, trace) and not kwargs and (trace is None or not trace.writes):
        if function is RESHAPE and args:
            result = cnp.PyArray_Reshape(tensor.array, args if len(args) > 1 else args[0])
        else:
            result = function(tensor.array, *args)
        if type(result) is cnp.ndarray:
            if trace is not None and cnp.PyArray_CHKFLAGS(result, cnp.NPY_ARRAY_OWNDATA):
                trace.retained += cnp.PyArray_NBYTES(result)
            return handle_like(tensor, result)
    return derive(tensor, new_viewer(function, args, kwargs))


cdef char* address_of(cnp.ndarray array, object key) noexcept:
    """Of the element that a key of Python's integers picks; or NULL."""
    cdef char* data = array.data
    cdef Py_ssize_t index
    cdef int axis, overflows
    for axis in range(array.ndim):
        part = (<tuple>key)[axis] if type(key) is tuple else key
        if type(part) is not int:
            return NULL
        index = PyLong_AsLongLongAndOverflow(part, &overflows)
        index += array.shape[axis] if index < 0 else 0
        if overflows or not 0 <= index < array.shape[axis]:
            return NULL
        data += index * array.strides[axis]
    return data


cdef object get_item(Handle tensor, object key):
    cdef KeyKind kind = kind_of_key(key, tensor.rank())
    cdef char* address
    if tensor.trace is None and is_direct(tensor, None):
        if kind == A_VIEW:
            return new_handle(tensor.array[key], None, TENSOROPS)
        address = address_of(tensor.array, key) if kind == AN_ELEMENT else NULL
        if address != NULL and cnp.PyArray_ISNOTSWAPPED(tensor.array):
            return element_of(address, tensor.dtype_code(), None, TENSOROPS)
    if kind == WITH_ARRAYS:
        key = with_plain_integers(key)
        kind = kind_of_key(key, tensor.rank())
    if kind != WITH_ARRAYS:
        view = view_at(tensor, key)
        return view if kind == A_VIEW else element_in(view)
    if tensor.rank() == 1 and is_index_array(key):
        return take(tensor, key)
    masked = split_at_mask(tensor, key)
    if masked is None or masked[2] or not gathers_in_c_order(key):
        return hand_over(GETITEM, (tensor, key), None, READS, "indexing with an array")
    if is_left_to_numpy(tensor) or not tensor.dtype.isnative:
        return hand_over(GETITEM, (tensor, key), None, QUIETLY_READS)
    return select(part_of(tensor, masked[0]), masked[1])


cdef object element_in(Handle view):
    cdef int code = view.dtype_code()
    element = quick_call(COPY, view, None, None, None, code)
    return perform(COPY, [view], (), code, None) if element is None else element


cdef bint gathers_in_c_order(object key) except -1:
    """For a key with a mask. With slices beside that, NumPy chooses the result's order."""
    return type(key) is not tuple or not any([type(part) is slice or part is ... for part in key])


cdef Handle part_of(Handle tensor, tuple key):
    """The tensor itself if the key takes all of it, since a temporary is best not viewed."""
    is_all = all([part is ... or type(part) is slice and part == slice(None) for part in key])
    return tensor if is_all else view_at(tensor, key)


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
        return handle_like(tensor, tensor.array[parts])
    return derive(tensor, new_viewer(GETITEM, (parts,), None))


cdef bint is_index_array(object key) except -1:
    if isinstance(key, Handle):
        return is_integer((<Handle>key).dtype_code())
    return type(key) is cnp.ndarray and is_integer(code_or_unsupported(key.dtype)) and key.ndim


cdef bint is_left_to_numpy(Handle tensor) except -1:
    """Whether the Tensor's work is too little to record, or not in C order."""
    cdef Trace trace = open_trace(tensor)
    return trace is None or tensor.rank() > 1 and not tensor._in_c_order or (
        tensor.array is not None and cnp.PyArray_SIZE(tensor.array) < trace.smallest
    )


cpdef object take(object table, object indices):
    """``table[indices]``, for a table of one axis; one of them is a Tensor, and neither is 0-d."""
    cdef Handle owner = table if isinstance(table, Handle) else indices
    cdef Handle chosen = indices if isinstance(indices, Handle) else (
        new_handle(indices, None, TENSOROPS)
    )
    cdef Trace trace = open_trace(chosen) or open_trace(owner)
    cdef Py_ssize_t size = size_of(chosen.lengths())
    # NumPy gives C order for such indices too, so either may do the work.
    if chosen.array is not None and strides_of(chosen.array) is None and size < (
        DEFERRED_SIZE if trace is None else trace.smallest
    ):
        return hand_over(GETITEM, (table, indices), None, QUIETLY_READS)
    entries = entries_of(table, trace)
    if not 0 < entries.nbytes <= max(LARGEST_TABLE, size) or entries.itemsize > 8 or (
        not entries.dtype.isnative
    ):
        return hand_over(GETITEM, (table, indices), None, QUIETLY_READS)
    entries = np.array(entries, order="C")
    if trace is not None:
        trace.retained += entries.nbytes
    return perform_in(trace, meaning_of(owner), TAKE, [chosen], (entries,), UNSET, None)


cdef cnp.ndarray entries_of(object table, Trace trace):
    """A table that is not a recording's own value is one of its constants."""
    if trace is None or trace.recording is None or not isinstance(table, Handle) or (
        (<Handle>table).number or (<Handle>table).settled is None
    ):
        return (<Handle>table)._values() if isinstance(table, Handle) else table
    trace.recording.borrowed.append((<Handle>table).array)
    trace.prepare_read((<Handle>table).array)
    return (<Handle>table).array


cdef int set_item(Handle tensor, object key, object value) except -1:
    key = with_plain_integers(key)
    cdef KeyKind kind = kind_of_key(key, tensor.rank())
    if key is ... or type(key) is slice and key == slice(None) and tensor.rank():
        assign(tensor, value)
    elif kind == AN_ELEMENT and not is_weak(value) and np.ndim(value):
        raise ValueError(f"one element cannot take a value of shape {np.shape(value)}")
    elif kind != WITH_ARRAYS:
        assign(tensor if tensor.scalar else view_at(tensor, key), value)
    else:
        value, masked = as_source(value, tensor.dtype), split_at_mask(tensor, key)
        if masked is None or not (
            assign_where(part_of(tensor, masked[0]), masked[1], masked[2], value)
        ):
            scatter(tensor, key, value, masked is not None)
    return 0


cdef int scatter(Handle tensor, object key, object value, bint quietly) except -1:
    """For a Tensor, the value is cast by our rules first."""
    is_cast = not isinstance(value, (Handle, cnp.ndarray)) or value.dtype != tensor.dtype
    if is_cast and meaning_of(tensor) == TENSOROPS:
        value, is_cast = call(COPY, (value,), (), None, tensor.dtype.newbyteorder("=")), False
    check_destination(tensor._expose())
    hand_over(
        set_selected if quietly and not is_cast else operator.setitem, (tensor, key, value), None,
        QUIETLY_READS if quietly else MAY_WRITE, "assignment through an index array",
    )
    return 0
