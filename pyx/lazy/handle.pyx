"""The state of a Tensor or a LazyArray, and the ways to get at its memory.

One that has a trace is a stand-in: it takes an array's place in a fused call's own work.
"""

cimport cython

from tensorops._core.base.dtypes cimport code_of, dtype_of
from tensorops._core.base.sizes cimport LARGE_SIZE
from tensorops._core.graph.node cimport VIEW, Node, strides_of

cnp.import_array()


cdef Node node_in(Handle tensor):
    """For one that has no array."""
    if tensor.node is not None:
        return tensor.node
    if tensor.trace is None:
        raise TypeError("the Tensor was never initialised")
    raise RuntimeError("this value was never computed, since its fused call failed")


@cython.no_gc
cdef class Handle(Holder):
    cdef tuple lengths(self):
        return node_in(self).shape if self.array is None else (<object>self.array).shape

    cdef int rank(self) except -1:
        return len(node_in(self).shape) if self.array is None else self.array.ndim

    cdef int dtype_code(self) except -1:
        return node_in(self).code if self.array is None else code_of(self.array.descr)

    cdef cnp.ndarray stored(self):
        """The array, whose contents may be waiting for a write: good for taking views."""
        if self.array is None:
            node_in(self)
            if self.lazy_node() is not None:
                self.trace.compute(self.node)
                self.lazy_node()
        return self.array

    cpdef cnp.ndarray _values(self):
        """The array, to read at once."""
        if self.trace is not None:
            self.trace.observe()
            self.trace.prepare_read(self.stored())
        return self.stored()

    cpdef cnp.ndarray _expose(self):
        """The array, to read or write at once."""
        if self.trace is not None:
            self.trace.observe()
            self.trace.flush()
        return self.stored()

    @property
    def _is_scalar(self):
        return self.scalar

    @property
    def _is_traced(self):
        return open_trace(self) is not None

    @property
    def _is_dense_in_c_order(self):
        if self.array is None and node_in(self).kind != VIEW:
            return self.node.strides is None
        return cnp.PyArray_IS_C_CONTIGUOUS(self._values())

    @property
    def _is_pending(self):
        """Whether its elements are still to be computed."""
        return self.lazy_node() is not None

    @property
    def _runs_at_once(self):
        """Whether it is stored, and too small for the engine to gain on NumPy's own copying."""
        cdef Trace trace = open_trace(self)
        return self.array is not None and cnp.PyArray_SIZE(self.array) < LARGE_SIZE and (
            trace is None or trace.smallest > 0 and trace.recording is None
        )

    @property
    def _in_c_order(self):
        """Whether its axes lie in memory from the first to the last."""
        return (node_in(self).strides if self.array is None else strides_of(self.array)) is None

    @property
    def _shape(self):
        """The shape, for a choice that the op itself checks again."""
        return self.lengths()

    @property
    def shape(self):
        """The length of each axis."""
        if self.trace is not None:
            self.trace.observe()
        return self.lengths()

    @shape.setter
    def shape(self, shape):
        (<object>self._expose()).shape = shape

    @property
    def ndim(self):
        """The number of axes."""
        return self.rank()

    @property
    def dtype(self):
        """The type of the elements."""
        return dtype_of(self.dtype_code()) if self.array is None else self.array.descr
