"""The work that one call of a fused function has recorded and not yet done.

Writes wait here, and every node refers to memory as it was before them. So a
read of what a pending write covers takes that write's value, and a commit
evaluates whatever still needs the old contents.
"""

cimport cython

from tensorops._core.dtypes cimport ITEMSIZE
from tensorops._core.evaluate cimport Write, evaluate, new_write
from tensorops._core.node cimport ARRAY, REDUCTION, walk
from tensorops._core.overlap cimport Span, overlaps, same_elements, span_of, spans_meet

import threading
import weakref

cnp.import_array()

cdef enum:
    MOST_PENDING_WRITES = 16
    # Nanoseconds an element, past which a held value is stored and not computed again.
    WORTH_STORING = 2
    # These keep a long loop's time linear and its memory bounded.
    RETAINED_BYTES = 32 << 20
    RETAINED_RESULTS = 8
    BYTES_OF_A_CALL = 256
    MOST_HELD = 256
    MOST_HELD_AFTER_A_COMMIT = 32
    MOST_EXPOSED = 32


cdef inline bint same_view(cnp.ndarray a, cnp.ndarray b) except -1:
    return a is b or same_elements(a, b) and a.descr == b.descr


@cython.final
@cython.no_gc
cdef class Trace:
    def __init__(self, *, logging=False, refusal=None):
        self.is_open, self.repeatable, self.lock = True, True, threading.RLock()
        self.held, self.writes, self.exposed = {}, [], {}
        if logging:
            self.log, self.captured = [], []
        if refusal is not None:
            self.tape, self.refusal = [], refusal

    def finish(self):
        """Do all that is pending. From here on the stand-ins are ordinary Tensors."""
        with self.lock:
            try:
                self.flush()
            finally:
                self.abandon()

    def abandon(self):
        self.is_open, self.held, self.writes, self.exposed = False, {}, [], {}

    cdef int prepare_read(self, cnp.ndarray array, bint may_forward) except -1:
        """Commit if the array's contents are pending; return whether that was so."""
        cdef Write write
        for write in self.writes:
            same = same_view(write.destination, array)
            if same and may_forward and write.value.shape == write.shape:
                return False
            if same or overlaps(write.destination, array):
                self.commit()
                return True
        return False

    cdef int prepare_write(self, cnp.ndarray array) except -1:
        """Commit unless the write can join the pending ones in a single pass."""
        cdef Write write
        for write in self.writes:
            if same_view(write.destination, array):
                return 0
            if (
                len(self.writes) == MOST_PENDING_WRITES or write.shape != (<object>array).shape
                or overlaps(write.destination, array)
            ):
                return self.commit()
        return 0

    cdef Node forwarded(self, Node node):
        """What reading the node gives now, after prepare_read."""
        cdef Write write
        if node.kind == ARRAY:
            for write in self.writes:
                if same_view(write.destination, node.array):
                    return write.value
        return node

    cdef int write(self, cnp.ndarray destination, Node value) except -1:
        cdef Write write
        for write in self.writes:
            if same_view(write.destination, destination):
                write.value = value
                return 0
        self.writes.append(new_write(destination, value))
        return 0

    cdef int compute(self, Node node) except -1:
        """Evaluate a node, with the held ones that are best done in the same pass."""
        cdef Node other
        cdef dict nodes = {node: None}
        if node.kind == REDUCTION:
            for other in list(self.held):
                if other.kind == REDUCTION:
                    nodes[other] = None
        if node.weight > WORTH_STORING:
            for other in walk([node]):
                if other.weight > WORTH_STORING and other in self.held:
                    nodes[other] = None
        return self.run(list(nodes), [])

    cdef int commit(self, list changing=None) except -1:
        """Do the pending writes, and leave no node that reads the `changing` arrays."""
        cdef Node node
        if len(self.held) > MOST_HELD_AFTER_A_COMMIT:
            return self.flush()
        cdef list writes = self.writes, held = list(self.held)
        changing = [(<Write>write).destination for write in writes] + (changing or [])
        for node in walk(held):
            if node.kind == ARRAY:
                node.mark = any([overlaps(node.array, array) for array in changing])
            else:
                node.mark = is_marked(node.x) or is_marked(node.y) or is_marked(node.z)
        self.writes = []
        return self.run([node for node in held if node.mark or node.weight > WORTH_STORING], writes)

    cdef int flush(self) except -1:
        writes, self.writes = self.writes, []
        self.run(list(self.held), writes)
        self.retained = 0
        return 0

    cdef int limit_memory(self, Node latest) except -1:
        """Keep a loop from hoarding a temporary, or a node, for each of its rounds."""
        self.retained += BYTES_OF_A_CALL
        if self.refusal is None and (
            self.retained > RETAINED_BYTES + RETAINED_RESULTS * <double>nbytes(latest)
            or len(self.held) > MOST_HELD
        ):
            self.flush()
        return 0

    cdef int expose(self, cnp.ndarray array) except -1:
        """Note that code outside the trace may change the array, while its memory lives."""
        cdef Span span = span_of(array)
        base = (<object>array).base
        self.exposed = {key: owner for key, owner in self.exposed.items() if owner() is not None}
        self.exposed[span.low, span.high] = weakref.ref(
            base if isinstance(base, cnp.ndarray) else array
        )
        if len(self.exposed) > MOST_EXPOSED:
            self.exposed = {(0, <size_t>-1): weakref.ref(Trace)}  # all memory, for good
        return 0

    cdef bint is_exposed(self, cnp.ndarray array) except -1:
        for (low, high), owner in self.exposed.items():
            if spans_meet(Span(low, high), span_of(array)) and owner() is not None:
                return True
        return False

    cdef int run(self, list nodes, list writes) except -1:
        cdef Node node
        if not nodes and not writes:
            return 0
        if self.refusal is not None:
            raise self.refusal
        evaluate(nodes, writes, self.log)
        for node in nodes:
            self.held.pop(node, None)
            self.retained += nbytes(node)
        return 0


cdef inline bint is_marked(Node node) noexcept:
    return node is not None and node.mark


cdef inline Py_ssize_t nbytes(Node node) noexcept:
    return node.size * ITEMSIZE[node.code]
