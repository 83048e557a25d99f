"""The state of a Tensor, and the ways to get at its memory."""

cimport cython
from libc.string cimport memcpy

from base.intrinsics cimport atomic_add
from base.locks cimport Lock, acquire, release
from tensorops._core.dtypes cimport TYPES, code_of, dtype_of
from tensorops._core.journal cimport READ_A_VALUE, TOOK_THE_ARRAY
from tensorops._core.memory cimport new_array
from tensorops._core.node cimport ARRAY, VIEW, strides_of
from tensorops._core.overlap cimport span_of
from tensorops._core.trace cimport meets
from tensorops._core.views cimport viewed

cnp.import_array()

cdef enum:
    SMALL = 1 << 14

cdef Lock promotion_lock  # for moving an inline element to an array


cdef inline Node source_of(Node node):
    """A Tensor's own view node is never evaluated: it is the source that must be stored."""
    return node.x if node.kind == VIEW else node


cdef inline void let_go(Handle tensor) noexcept:
    cdef Node source = source_of(tensor.node)
    if atomic_add(&source.holders, -1) == 1:
        tensor.trace.held.pop(source, None)


@cython.no_gc
cdef class Handle:
    def __dealloc__(self):
        if self.node is not None:
            let_go(self)

    cdef int hold(self, Node node) except -1:
        """Stand for the node from now on."""
        cdef Node source = source_of(node)
        atomic_add(&source.holders, 1)
        self.trace.held[source] = None
        if self.node is not None:
            let_go(self)
        self.node, self.code = node, node.code
        return 0

    cdef Node lazy_node(self):
        """With the lock: the node, or None if there is none left to evaluate."""
        if self.node is None or source_of(self.node).kind != ARRAY:
            return self.node
        cdef Node source = source_of(self.node)
        self.array = viewed(source.array, self.node.viewers or ())
        let_go(self)
        self.node = None
        if self.trace.held or self.trace.writes:  # which may read it, if only through views
            self.trace.note_read(source.array)
        return None

    cdef Node peek(self):
        """The node of a Tensor that has no array yet, for its shape."""
        if self.trace is None:
            raise TypeError("the Tensor was never initialised")
        acquire(&self.trace.lock)
        cdef Node node = self.node
        release(&self.trace.lock)
        return node

    cdef tuple lengths(self):
        cdef Node node = None if self.array is not None or self.is_inline else self.peek()
        if node is not None:
            return node.shape
        return () if self.array is None else (<object>self.array).shape

    cdef int rank(self) except -1:
        return len(self.lengths()) if self.array is None else self.array.ndim

    cdef int dtype_code(self) except -1:
        if self.array is None and not self.is_inline:
            self.peek()
        return self.code if self.array is None else code_of(self.array.descr)

    cdef cnp.ndarray stored(self):
        """The array, whose contents may be waiting for a write: good for taking views."""
        cdef cnp.ndarray array
        if self.array is None and self.is_inline:
            array = array_of_element(self)
            acquire(&promotion_lock)
            if self.array is None:
                self.array = array
            release(&promotion_lock)
        elif self.array is None:
            self.peek()
            acquire(&self.trace.lock)
            try:
                if self.lazy_node() is not None:
                    if self.trace.lost and source_of(self.node) in self.trace.lost:
                        raise RuntimeError("this value was lost when its fused call raised")
                    self.trace.compute(source_of(self.node))
                    self.lazy_node()
            finally:
                release(&self.trace.lock)
        return self.array

    cdef cnp.ndarray lent(self, bint to_write):
        """The array, to use at once."""
        cdef Trace trace = open_trace(self)
        if trace is None:
            return self.stored()
        if trace.tape is not None:
            trace.observe()
        cdef cnp.ndarray array = self.stored() if self.array is None else self.array
        if trace.written.count or to_write and meets(&trace.read, span_of(array)):
            acquire(&trace.lock)
            try:
                if to_write and (
                    meets(&trace.read, span_of(array)) or meets(&trace.written, span_of(array))
                ):
                    trace.commit(array)
                else:
                    trace.prepare_read(array, False)
            finally:
                release(&trace.lock)
        return array

    cpdef cnp.ndarray _values(self):
        """An array of the elements, to read at once."""
        if self.array is None and self.is_inline:
            if self.trace is not None:
                self.trace.observe()
            return array_of_element(self)
        return self.lent(False)

    cdef cnp.ndarray read(self, object reader):
        """The same, for Python code to look at."""
        cdef cnp.ndarray array = self._values()
        if not self.is_inline and open_trace(self) is not None:
            self.trace.stop(READ_A_VALUE, reader)
        return array

    cdef cnp.ndarray exposed(self, object taker, object holder=None):
        """The array, to read or write for as long as the holder lives, or else its memory."""
        cdef cnp.ndarray array = self.lent(True)
        cdef Trace trace = open_trace(self)
        if trace is None:
            return array
        trace.stop(TOOK_THE_ARRAY, taker)
        if holder is None:
            base = (<object>array).base
            holder = base if isinstance(base, cnp.ndarray) else array
        acquire(&trace.lock)
        try:
            trace.expose(array, holder)
        finally:
            release(&trace.lock)
        return array

    def _expose(self, taker):
        return self.exposed(taker)

    def _read(self, reader):
        return self.read(reader)

    @property
    def _is_scalar(self):
        return self.scalar

    @property
    def _is_traced(self):
        return open_trace(self) is not None

    @property
    def _is_pending(self):
        """Whether its elements are still to be computed."""
        cdef Node node = None if self.array is not None or self.is_inline else self.peek()
        return node is not None and source_of(node).kind != ARRAY

    @property
    def _runs_at_once(self):
        """Whether it is stored, and too small for the engine to gain on NumPy's own copying."""
        cdef Trace trace = open_trace(self)
        return self.array is not None and cnp.PyArray_SIZE(self.array) < SMALL and (
            trace is None or trace.smallest > 0 and trace.tape is None
        )

    @property
    def _in_c_order(self):
        """Whether its axes lie in memory from the first to the last."""
        cdef Node node = None if self.array is not None or self.is_inline else self.peek()
        if node is not None:
            return node.strides is None
        return self.array is None or strides_of(self.array) is None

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
        (<object>self.lent(True)).shape = shape

    @property
    def ndim(self):
        """The number of axes."""
        return self.rank()

    @property
    def dtype(self):
        """The type of the elements."""
        return dtype_of(self.dtype_code()) if self.array is None else self.array.descr


cdef cnp.ndarray array_of_element(Handle tensor):
    cdef cnp.ndarray array = new_array(tensor.code, 0, NULL, NULL)
    memcpy(array.data, &tensor.value, TYPES[tensor.code].size)
    return array
