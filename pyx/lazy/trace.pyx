"""The work that one call of a fused function has recorded and not yet done.

Writes wait here, and every node refers to memory as it was before them. So a
read of what a pending write covers takes that write's value, and a commit
evaluates whatever still needs the old contents.
"""

cimport cython

from base.locks cimport acquire, release
from tensorops._core.casting cimport spread
from tensorops._core.dtypes cimport TYPES
from tensorops._core.evaluate cimport evaluate
from tensorops._core.job cimport AT_ONCE
from tensorops._core.journal cimport RAN_IN_NUMPY, TOOK_THE_ARRAY, refusal_of
from tensorops._core.node cimport ARRAY, REDUCTION, ROLLED, array_node, strides_of, walk
from tensorops._core.overlap cimport overlaps, same_view, span_of
from tensorops._core.passes cimport Write, new_write
from tensorops._core.storing cimport is_expansion, newly_owed_bytes

import weakref

cnp.import_array()

cdef enum:
    # These keep a long loop's time linear and its memory bounded.
    DEEPEST = 1024
    RETAINED_BYTES = 16 << 20
    RETAINED_RESULTS = 6
    BYTES_OF_A_CALL = 2048  # more than it takes, so that no pass has over 8,000 ops
    MOST_HELD = 256
    MOST_HELD_AFTER_A_COMMIT = 32
    MOST_EXPOSURES = 32

cdef Py_ssize_t smallest_recorded = 2048


def set_smallest_recorded(Py_ssize_t size):
    """For tests: set the size from which ops are recorded, and return the old one."""
    global smallest_recorded
    size, smallest_recorded = smallest_recorded, size
    return size


cdef Trace new_trace():
    cdef Trace trace = Trace.__new__(Trace)
    trace.is_open, trace.smallest, trace.runner = True, smallest_recorded, AT_ONCE
    trace.held, trace.writes = {}, []
    return trace


cdef void cover(Spans* spans, Span span) noexcept:
    cdef int i = 0
    while i < spans.count and not spans_meet(spans.spans[i], span):
        i += 1
    if i == spans.count < MOST_SPANS:
        spans.spans[i] = span
        spans.count += 1
    elif span.low < span.high:
        i = min(i, MOST_SPANS - 1)
        spans.spans[i] = Span(
            min(spans.spans[i].low, span.low), max(spans.spans[i].high, span.high)
        )


@cython.final
@cython.no_gc
@cython.freelist(4)
cdef class Trace:
    cdef int observe(self) except -1:
        """The body is reading a shape or a value."""
        return 0 if self.tape is None else self.tape.spoil()

    cdef int stop(self, Stop stop, object culprit) except -1:
        """Every place where fusion stops says so here."""
        if self.journal is not None:
            return self.journal.note(stop, culprit)
        if self.strict and (stop == RAN_IN_NUMPY or stop == TOOK_THE_ARRAY):
            raise refusal_of(stop, culprit)
        return 0

    cdef void note_read(self, cnp.ndarray array) noexcept:
        cover(&self.read, span_of(array))

    cdef int prepare_read(self, cnp.ndarray array, bint may_forward) except -1:
        """Commit if the array's contents are pending; return whether that was so."""
        cdef Write write
        for write in self.writes:
            if may_forward and same_view(write.destination, array):
                return False
            if overlaps(write.destination, array):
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

    cdef Node node_of(self, cnp.ndarray array):
        """What reading the array gives now, after prepare_read."""
        cdef Write write
        for write in self.writes:
            if same_view(write.destination, array):
                return spread(write.value, write.shape, strides_of(array))
        return array_node(array)

    cdef int write(self, cnp.ndarray destination, Node value) except -1:
        cdef Write write
        for write in self.writes:
            if same_view(write.destination, destination):
                write.value = value
                return 0
        self.writes.append(new_write(destination, value))
        cover(&self.written, span_of(destination))
        return 0

    cdef list pending(self):
        return [node for node in list(self.held) if (<Node>node).kind != ARRAY]

    cdef int compute(self, Node node) except -1:
        """Evaluate a node, with the held reductions that can share its pass."""
        cdef Node other
        cdef list nodes = [node]
        for write in self.writes:
            # Otherwise each round of a loop that reads a value would redo the writes before it.
            if has_run_before((<Write>write).value):
                stale = self.reading(self.pending(), destinations_of(self.writes))
                return self.run(nodes + [other for other in stale if other is not node])
        for other in self.pending() if node.kind == REDUCTION else ():
            if other is not node and other.kind == REDUCTION and other.x.shape == node.x.shape and (
                other.reducer.axes == node.reducer.axes
            ):
                nodes.append(other)
        evaluate(nodes, [], self.runner)
        self.retained += nbytes(node)
        if not self.writes and not self.pending():
            self.read.count = 0
        return 0

    cdef list reading(self, list nodes, list arrays):
        """Those of the nodes that read any of the arrays."""
        cdef Node node
        for node in walk(nodes):
            node.mark = is_marked(node.x) or is_marked(node.y) or is_marked(node.z)
            for array in arrays if node.kind & (ARRAY | ROLLED) else ():
                node.mark = node.mark or overlaps(node.array, array)
        return [node for node in nodes if node.mark]

    cdef int commit(self, cnp.ndarray changing=None) except -1:
        """Do the pending writes, and leave no node that reads the `changing` array."""
        cdef list nodes = self.pending()
        if len(nodes) <= MOST_HELD_AFTER_A_COMMIT:
            arrays = destinations_of(self.writes)
            nodes = self.reading(nodes, arrays if changing is None else [*arrays, changing])
        return self.run(nodes)

    cdef int run(self, list nodes) except -1:
        """Evaluate the nodes and do the writes."""
        cdef Node node
        cdef Spans read
        try:
            if nodes or self.writes:
                evaluate(nodes, self.writes, self.runner)
        finally:
            self.writes = [write for write in self.writes if not (<Write>write).done]
        read.count, nodes = 0, self.pending()
        for node in list(self.held):
            if node.kind == ARRAY:
                self.held.pop(node, None)
        for node in walk(nodes):
            if node.kind & (ARRAY | ROLLED):
                cover(&read, span_of(node.array))
        self.read, self.written.count = read, 0
        self.retained = self.retained if nodes else 0
        return 0

    cdef int limit_growth(self, Node latest) except -1:
        """Keep a loop from hoarding a temporary, or a node, for each of its rounds."""
        cdef Node node
        self.retained += BYTES_OF_A_CALL + newly_owed_bytes(latest)
        if latest.depth > DEEPEST or len(self.held) > MOST_HELD or (
            self.retained > RETAINED_BYTES + RETAINED_RESULTS * 8.0 * latest.reach
        ):
            stale = self.reading(self.pending(), destinations_of(self.writes))
            self.run([
                node for node in self.pending()
                if not is_expansion(node) or node.depth > DEEPEST // 2 or node in stale
                or len(self.held) > MOST_HELD // 2
            ])
            self.retained = 0
        return 0

    cdef int finish(self, set abandoned=None) except -1:
        """Do all that is pending, but for the abandoned nodes. Whatever fails, writes are owed."""
        acquire(&self.lock)
        try:
            if self.writes or self.held:
                do_all_or_the_writes(self, abandoned)
        finally:
            self.abandon()
            release(&self.lock)
        return 0

    cdef void abandon(self) noexcept:
        """From here on the stand-ins are ordinary Tensors."""
        acquire(&self.lock)
        self.is_open, self.exposures, self.tape, self.runner = False, None, None, AT_ONCE
        if self.held or self.writes:
            self.held.clear()
            self.writes = []
        release(&self.lock)

    cdef int expose(self, cnp.ndarray array, object holder) except -1:
        """Note that code outside the trace may use the array, for as long as the holder lives."""
        cdef Span span = span_of(array)
        cdef list exposures = [entry for entry in self.exposures or () if entry[2]() is not None]
        if len(exposures) < MOST_EXPOSURES:
            self.exposures = [*exposures, (span.low, span.high, weakref.ref(holder))]
        else:
            self.exposures = [(0, <size_t>-1, weakref.ref(Trace))]  # all memory, for good
        return 0

    cdef bint is_exposed(self, cnp.ndarray array) except -1:
        for low, high, holder in self.exposures or ():
            if holder() is not None and spans_meet(Span(low, high), span_of(array)):
                return True
        return False


cdef int do_all_or_the_writes(Trace trace, set abandoned) except -1:
    try:
        return do_all_but(trace, abandoned)
    except Exception:
        do_all_but(trace, set(trace.held))
        raise


cdef int do_all_but(Trace trace, set abandoned) except -1:
    """The abandoned are computed if they are ever used, unless the writes leave them no data."""
    cdef list nodes = trace.pending()
    if abandoned:
        dropped = [node for node in nodes if node in abandoned]
        trace.lost = set(trace.reading(dropped, destinations_of(trace.writes)))
        nodes = [node for node in nodes if node not in abandoned]
    try:
        return evaluate(nodes, trace.writes, trace.runner)
    finally:
        trace.writes = [write for write in trace.writes if not (<Write>write).done]


cdef bint has_run_before(Node value) except -1:
    for node in walk([value]):
        if (<Node>node).kind != ARRAY and (<Node>node).x is not None and (<Node>node).computations:
            return True
    return False


cdef list destinations_of(list writes):
    return [(<Write>write).destination for write in writes]


cdef inline bint is_marked(Node node) noexcept:
    return node is not None and node.mark


cdef inline Py_ssize_t nbytes(Node node) noexcept:
    return node.size * TYPES[node.code].size
