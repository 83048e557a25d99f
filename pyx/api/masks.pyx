"""Indexing with one mask, which may cover some of the axes and stand beside slices and integers."""

cimport numpy as cnp

from tensorops._core.api.dispatch cimport call
from tensorops._core.base.dtypes cimport BOOL, UNSET
from tensorops._core.lazy.handle cimport open_trace
from tensorops._core.graph.node cimport VIEW, Node
from tensorops._core.graph.ops cimport Op, op_named
from tensorops._core.plan.compaction cimport count_selected
from tensorops._core.lazy.deferral cimport perform
from tensorops._core.graph.selections cimport unselected
from tensorops._core.lazy.array_types cimport handle_like

cnp.import_array()

cdef Op MASKED_FILL = op_named("masked_fill_"), MASKED_SELECT = op_named("masked_select")


cdef tuple mask_shape(object part):
    """None unless it is a mask."""
    if isinstance(part, Handle):
        return (<Handle>part).lengths() if (<Handle>part).dtype_code() == BOOL else None
    return part.shape if type(part) is cnp.ndarray and part.dtype == bool else None


cdef tuple split_at_mask(Handle tensor, object key):
    """A key that takes a view, the mask, and its first axis in that view; None for other keys."""
    cdef list parts = list(key) if type(key) is tuple else [key]
    cdef list places = [i for i, part in enumerate(parts) if mask_shape(part) is not None]
    if len(places) != 1:
        return None
    cdef Py_ssize_t place = places[0]
    mask, before, after = parts[place], parts[:place], parts[place + 1:]
    shape, others = mask_shape(mask), before + after
    if not shape or not all([type(part) in (int, slice) or part is ... for part in others]):
        return None
    cdef Py_ssize_t spare = tensor.rank() - len(shape) - len(others) + others.count(...)
    if spare < 0 or others.count(...) > 1:
        return None
    cdef Py_ssize_t first = place + (spare - 1) * before.count(...)
    if tensor.lengths()[first:first + len(shape)] != shape:
        return None
    view_key = (*before, *[slice(None)] * len(shape), *after)
    return view_key, mask, first - sum([type(part) is int for part in before])


cdef object select(Handle tensor, object mask):
    """``tensor[mask]`` for a stand-in, with a mask over its first axes."""
    tensor.trace.observe()
    truths = (<Handle>mask)._values() if isinstance(mask, Handle) else mask
    shape = (count_selected(truths), *tensor.lengths()[truths.ndim:])
    return perform(MASKED_SELECT, [tensor, mask], shape, UNSET, None)


cdef bint assign_where(Handle tensor, object mask, int axis, object value) except -1:
    """Assign what broadcasts, or a formula of selections by this very mask, with no gathering."""
    cdef int rest = tensor.rank() - axis - mask.ndim
    if getattr(value, "ndim", 0) > rest:
        if axis or not isinstance(value, Handle) or value.ndim != 1 + rest:
            return False
        value = on_all_elements(value, mask, tensor.lengths())
        if value is None:
            return False
    if rest:
        mask = mask[(..., *[None] * rest)]
    is_whole = not rest and not axis  # which lets a recording hold for other shapes
    if not is_whole and tensor.trace is not None:
        tensor.trace.observe()
    call(MASKED_FILL, (value, mask, tensor), (True,) * is_whole, tensor, tensor.dtype)
    return True


cdef Handle on_all_elements(Handle values, object mask, tuple shape):
    if open_trace(values) is None or values.array is not None:
        return None
    cdef cnp.ndarray truths = (<Handle>mask)._values() if isinstance(mask, Handle) else mask
    cdef Node node = values.lazy_node()
    node = None if node is None or node.kind == VIEW else unselected(node, truths)
    if node is None or node.shape != shape:
        return None
    cdef Handle formula = handle_like(values, None)
    formula.hold(node)
    return formula
