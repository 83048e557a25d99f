"""Views of Tensors, stored or not."""

cimport cython
cimport numpy as cnp

from tensorops._core.base.dtypes cimport UNSET
from tensorops._core.lazy.handle cimport open_trace
from tensorops._core.graph.meaning cimport TENSOROPS
from tensorops._core.graph.node cimport VIEW, Node
from tensorops._core.lazy.recorder cimport record_op, record_operands
from tensorops._core.plan.overlap cimport span_of, spans_meet
from tensorops._core.lazy.array_types cimport handle_like
from tensorops._core.lazy.trace cimport Trace
from tensorops._core.graph.views cimport blank_like, view_node, viewed

import operator

import numpy as np

cnp.import_array()

cdef enum:
    MOST_VIEWERS = 16

cdef object GETITEM = operator.getitem


@cython.final
@cython.no_gc
@cython.freelist(4)
cdef class Viewer:
    """``function(array, *args, **kwargs)``, which gives a view of the array if it can."""

    def __call__(self, array):
        return self.apply(array)

    cdef object apply(self, object array):
        if self.function is GETITEM:
            return array[self.args[0]]
        if self.kwargs:
            return self.function(array, *self.args, **self.kwargs)
        return self.function(array, *self.args)


cdef object frozen(object value):
    """An argument of a view that will mean the same later."""
    if isinstance(value, (Handle, cnp.ndarray)):
        value = value.tolist()
    if isinstance(value, (list, tuple)):
        return tuple([frozen(item) for item in value])
    if type(value) is slice:
        return slice(frozen(value.start), frozen(value.stop), frozen(value.step))
    return value


cdef Viewer new_viewer(object function, tuple args, dict kwargs):
    cdef Viewer viewer = Viewer.__new__(Viewer)
    viewer.function, viewer.args = function, frozen(args)
    viewer.kwargs = {key: frozen(value) for key, value in kwargs.items()} if kwargs else None
    for value in args + tuple(kwargs.values()) if kwargs else args:
        if isinstance(value, str) and value.upper() in ("A", "K", "REAL", "IMAG"):
            viewer.needs_memory = True
    if kwargs and kwargs.get("copy") is not None:
        viewer.needs_memory = True
    return viewer


cdef Handle derive(Handle tensor, Viewer viewer):
    cdef Trace trace = open_trace(tensor)
    cdef Handle result
    if trace is None:
        return of_array(tensor, viewer, None)
    if trace.recording is not None and trace.recording.is_sketch:
        trace.recording.spoil()
    try:
        result = of_node(tensor, viewer, trace)
        if result is None:
            result = of_array(tensor, viewer, trace)
        if trace.recording is not None:
            sources = record_operands(trace, [tensor])
            record_op(trace, TENSOROPS, viewer, sources, (), UNSET, None, result)
        return result
    except BaseException:
        trace.observe()
        raise


cdef Handle of_node(Handle tensor, Viewer viewer, Trace trace):
    """None if the Tensor is stored, or had better be."""
    cdef Node node = tensor.lazy_node()
    if node is None or not node.shape or not node.size or viewer.needs_memory:
        return None
    cdef tuple viewers = node.viewers or ()
    node = node.x if node.kind == VIEW else node
    try:
        whole = blank_like(node)
    except (OSError, OverflowError):
        return None  # storing it will say how large it is
    part = viewer(viewed(whole, viewers))
    if (
        not spans_meet(span_of(part), span_of(whole)) or part.size < trace.smallest
        or len(viewers) == MOST_VIEWERS
    ):
        return None
    cdef Handle view = handle_like(tensor, None)
    view.hold(view_node(node, (*viewers, viewer), part))
    return view


cdef Handle of_array(Handle tensor, Viewer viewer, Trace trace):
    cdef cnp.ndarray array = tensor.stored()
    if tensor.scalar:
        array = tensor._values().copy()
    result = viewer(array)
    if trace is not None and not (
        isinstance(result, cnp.ndarray) and spans_meet(span_of(result), span_of(array))
    ):  # it has copied, perhaps too soon
        if trace.prepare_read(array):
            result = viewer(array)
        trace.retained += result.nbytes
    cdef Handle view = handle_like(tensor, np.asarray(result))
    view.scalar = not isinstance(result, cnp.ndarray) or tensor.scalar and not view.array.ndim
    return view


cdef int share(Handle tensor, Handle source) except -1:
    """Start a Tensor's life on the memory of another."""
    tensor.trace, tensor.number = open_trace(source), source.number
    if tensor.trace is not None and source.lazy_node() is not None:
        return tensor.hold(source.node)
    tensor.array = source.stored()
    return 0
