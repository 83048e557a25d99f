"""The state of a Tensor: an array, or inside a fused call a node of the trace."""

cimport cython
from cpython.buffer cimport PyObject_GetBuffer
from cpython.ref cimport Py_DECREF

from tensorops._core.dtypes cimport DTYPES, code_of
from tensorops._core.evaluate cimport evaluate
from tensorops._core.node cimport ARRAY, REDUCTION, array_node
from tensorops._core.overlap cimport span_of, spans_meet

cnp.import_array()

cdef extern from *:
    """
    #define instance_of(type, no_arguments) ((PyTypeObject *) type)->tp_new( \\
        (PyTypeObject *) type, no_arguments, NULL)
    """
    object instance_of(object type, tuple no_arguments)

cdef type result_type = Handle


def set_result_type(type tensor_class):
    """Name the subclass of Handle that results have."""
    global result_type
    result_type = tensor_class


@cython.no_gc
cdef class Handle:
    def __dealloc__(self):
        if self.trace is not None:
            self.trace.held.pop(self.node, None)

    def _share(self, source):
        """Start life on the memory of an array or of another Handle."""
        if self.array is not None or self.trace is not None:
            raise TypeError("the Tensor is already initialised")
        if not isinstance(source, Handle):
            code_of((<cnp.ndarray?>source).descr)
            self.array = source
        elif (<Handle>source).open_trace() is None:
            self.array = (<Handle>source).array
        else:
            self.stand_for(array_node((<Handle>source)._storage()), (<Handle>source).trace)

    cdef int stand_for(self, Node node, Trace trace) except -1:
        if self.trace is not None:
            self.trace.held.pop(self.node, None)
        self.array, self.node, self.trace = None, node, trace
        if node.kind != ARRAY:
            trace.held[node] = None
        return 0

    cdef Trace open_trace(self):
        """The trace that is recording this Tensor; if there is none, the array is set."""
        if self.trace is None:
            if self.array is None:
                raise TypeError("the Tensor was never initialised")
        elif not self.trace.is_open:
            evaluate([self.node], [], None)  # which is left to do only after an interrupt
            self.array, self.node, self.trace = self.node.array, None, None
        return self.trace

    cdef tuple lengths(self):
        return (<object>self.array).shape if self.open_trace() is None else self.node.shape

    cpdef cnp.ndarray _storage(self):
        """The array, whose contents may be waiting for a write: good for taking views."""
        cdef Trace trace = self.open_trace()
        if trace is None:
            return self.array
        if trace.refusal is not None:
            raise trace.refusal
        with trace.lock:
            trace.repeatable = False
            if self.node.kind != ARRAY:
                trace.compute(self.node)
            return self.node.array

    cpdef cnp.ndarray _values(self):
        """The array, to read at once."""
        cdef cnp.ndarray array = self._storage()
        cdef Trace trace = self.trace
        if trace is not None:
            with trace.lock:
                trace.prepare_read(array, False)
        return array

    cpdef cnp.ndarray _lend(self):
        """The array, to read or write at once."""
        cdef cnp.ndarray array = self._storage()
        cdef Trace trace = self.trace
        if trace is not None:
            with trace.lock:
                trace.commit([array])
        return array

    cpdef cnp.ndarray _expose(self):
        """The array, to read or write at any time."""
        cdef cnp.ndarray array = self._lend()
        cdef Trace trace = self.trace
        if trace is not None:
            with trace.lock:
                trace.expose(array)
        return array

    def _adopt(self, cnp.ndarray array not None, bint scalar=False):
        """A Tensor on a view of this one's memory, or on memory that nothing else knows."""
        cdef Handle tensor
        if self.open_trace() is None:
            tensor = tensor_of(array)
        else:
            tensor = stand_in(array_node(array), self.trace)
            if cnp.PyArray_CHKFLAGS(array, cnp.NPY_ARRAY_OWNDATA):
                self.trace.retained += cnp.PyArray_NBYTES(array)
        tensor.scalar = scalar
        return tensor

    def _derive(self, function):
        """function(array) as a Tensor. That is free if it is a view."""
        cdef cnp.ndarray array = self._storage()
        result = function(array)
        cdef Trace trace = self.trace
        if trace is not None and not (
            isinstance(result, cnp.ndarray) and spans_meet(span_of(result), span_of(array))
        ):
            with trace.lock:
                if trace.prepare_read(array, False):
                    result = function(array)
        if isinstance(result, cnp.ndarray):
            return self._adopt(result)
        return self._adopt(result.__array__().copy(), True)

    @property
    def _is_scalar(self):
        return self.scalar

    @property
    def _is_traced(self):
        return self.open_trace() is not None

    @property
    def _copies_in_c_order(self):
        """Whether a recorded copy is known to come out in C order, or nothing could tell."""
        return self.open_trace() is not None and (
            len(self.node.shape) <= 1 or self.trace.refusal is not None
            or self.node.kind == ARRAY and cnp.PyArray_IS_C_CONTIGUOUS(self.node.array)
        )

    @property
    def _is_reduction(self):
        return self.open_trace() is not None and self.node.kind == REDUCTION

    @property
    def _shape(self):
        """The shape, for checks whose outcome is the same wherever equal lengths stay equal."""
        return self.lengths()

    @property
    def shape(self):
        """The length of each axis."""
        if self.open_trace() is not None:
            self.trace.repeatable = False
        return self.lengths()

    @property
    def ndim(self):
        """The number of axes."""
        return len(self.lengths())

    @property
    def dtype(self):
        """The type of the elements."""
        if self.open_trace() is None:
            return self.array.descr
        return self.node.array.descr if self.node.kind == ARRAY else DTYPES[self.node.code]

    def __getbuffer__(self, Py_buffer* buffer, int flags):
        cdef Py_buffer lent
        PyObject_GetBuffer(self._expose(), &lent, flags)
        Py_DECREF(buffer.obj)  # Cython's placeholder
        buffer[0] = lent


cdef Handle tensor_of(cnp.ndarray array):
    cdef Handle tensor = <Handle>instance_of(result_type, ())
    tensor.array = array
    return tensor


cdef Handle stand_in(Node node, Trace trace):
    cdef Handle tensor = <Handle>instance_of(result_type, ())
    tensor.stand_for(node, trace)
    return tensor


def wrap(source, Trace trace=None):
    """A Tensor on an array or on an untraced Tensor's memory, recorded by the trace if given."""
    cdef bint is_tensor = isinstance(source, Handle)
    cdef cnp.ndarray array = (<Handle>source)._storage() if is_tensor else source
    cdef Handle tensor = tensor_of(array) if trace is None else stand_in(array_node(array), trace)
    tensor.scalar = is_tensor and (<Handle>source).scalar
    return tensor
