"""The work that a fused call has recorded and not yet done. One thread uses it at a time.

Writes wait here, and every node refers to memory as it was before them. So a
read of what a pending write covers takes that write's value, and a commit
evaluates whatever still needs the old contents. Those reads then turn to the
destination itself, so that the value is not computed twice.

An evaluation that a signal cuts short leaves the work pending. Only a MemoryError loses any.
"""

cimport cython

from tensorops._core.lazy.aliases cimport clear, cover, may_alias, may_map_one_file, meets
from tensorops._core.graph.casts cimport spread
from tensorops._core.base.dtypes cimport TYPES
from tensorops._core.base.sizes cimport DEFERRED_SIZE
from tensorops._core.graph.evaluate cimport evaluate
from tensorops._core.plan.job cimport AT_ONCE, UNINTERRUPTED
from tensorops._core.graph.node cimport (
    ARRAY, REDUCTION, ROLLED, SELECTION, VIEW, WINDOWS, array_node, spacing_of, strides_of, walk,
)
from tensorops._core.plan.overlap cimport lender_of, same_view
from tensorops._core.graph.passes cimport Write, new_write, with_their_reductions
from tensorops._core.graph.cost_model cimport is_expansion, newly_owed_bytes
from tensorops._core.graph.views cimport viewed

cnp.import_array()

cdef enum:
    # These keep a long loop's time linear and its memory bounded.
    DEEPEST = 1024
    RETAINED_BYTES = 16 << 20
    RETAINED_RESULTS = 6
    BYTES_OF_A_CALL = 2048  # more than it takes, so that no pass has over 8,000 ops
    MOST_HELD = 256
    MOST_HELD_AFTER_A_COMMIT = 32
    MOST_PENDING_WRITES = 16
    LONGEST_WAIT = 200_000_000  # nanoseconds, for the pending work that Ctrl-C must let finish
    MOST_ATTEMPTS = 16  # to finish it, since a handler may raise wherever Python code runs

cdef enum:  # marks
    READS_OLD = 1
    READS_NEW = 2

cdef Py_ssize_t smallest_deferred = DEFERRED_SIZE


def set_smallest_deferred(Py_ssize_t size):
    """Set the size from which a fused call puts ops off, and return the old one."""
    global smallest_deferred
    size, smallest_deferred = smallest_deferred, size
    return size


cdef Py_ssize_t default_smallest() noexcept:
    return smallest_deferred


cdef Trace new_trace(Py_ssize_t smallest, Meaning meaning):
    cdef Trace trace = Trace.__new__(Trace)
    trace.meaning, trace.after_flush = meaning, []
    trace.is_open, trace.smallest, trace.runner, trace.writes = True, smallest, AT_ONCE, []
    return trace


cdef inline Node source_of(Node node):
    """A Holder's own view node is never evaluated: it is the source that must be stored."""
    return node.x if node.kind == VIEW else node


@cython.no_gc
cdef class Holder:
    """What wants a node's value. A node that nothing holds or reads is never computed."""

    def __dealloc__(self):
        if self.node is not None:
            let_go(self)
        if self.is_loose:
            self.trace.loose -= 1

    cdef int hold(self, Node node) except -1:
        """Stand for the node from now on."""
        if self.node is not None:
            let_go(self)
        cdef Node source = source_of(node)
        source.holders += 1
        self.node, self.older, self.newer = node, self.trace.newest, NULL
        if self.older != NULL:
            (<Holder>self.older).newer = <PyObject*>self
        self.trace.newest = <PyObject*>self
        self.trace.holders += 1
        return 0

    cdef Node lazy_node(self):
        """The node, or None if there is none left to evaluate."""
        if self.node is None or source_of(self.node).kind != ARRAY:
            return self.node
        self.array = viewed(source_of(self.node).array, self.node.viewers or ())
        let_go(self)
        return None


cdef void let_go(Holder holder) noexcept:
    cdef Node source = source_of(holder.node)
    source.holders -= 1
    if holder.older != NULL:
        (<Holder>holder.older).newer = holder.newer
    if holder.newer != NULL:
        (<Holder>holder.newer).older = holder.older
    else:
        holder.trace.newest = holder.older
    holder.trace.holders -= 1
    holder.node = None


@cython.final
@cython.no_gc
@cython.freelist(4)
cdef class Trace:
    cdef int observe(self) except -1:
        """The body reads a shape or a value, or has an effect, so no run can stand for another."""
        return 0 if self.recording is None else self.recording.spoil()

    cdef int prepare_read(self, cnp.ndarray array, bint may_forward=False) except -1:
        """Commit if the array's contents are pending; return whether that was so."""
        cdef Write write
        if not meets(&self.written, array):
            return False
        for write in self.writes:
            if may_forward and same_view(write.destination, array):
                return False
            if may_alias(write.destination, array):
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
                or may_alias(write.destination, array)
            ):
                return self.commit()
        return 0

    cdef Node node_of(self, cnp.ndarray array):
        """What reading the array gives now, after prepare_read."""
        cdef Write write
        for write in self.writes:
            if same_view(write.destination, array):
                if write.reader is None:
                    write.reader = spread(write.value, write.shape, strides_of(array))
                    write.reader.spacing = spacing_of(array)
                return write.reader
        return array_node(array)

    cdef int write(self, cnp.ndarray destination, Node value) except -1:
        cdef Write write
        for write in self.writes:
            if same_view(write.destination, destination):
                write.value, write.reader = value, None
                return 0
        self.writes.append(new_write(destination, value))
        cover(&self.written, destination)
        return 0

    cdef int compute(self, Node node) except -1:
        """Evaluate a node, with the held reductions and the writes, which may share its pass."""
        cdef Node other
        cdef list nodes = [source_of(node)]
        node = nodes[0]
        for other in pending(self) if node.kind == REDUCTION else ():
            if other is not node and other.kind == REDUCTION and other.x.shape == node.x.shape and (
                other.reducer.axes == node.reducer.axes
            ):
                nodes.append(other)
        if self.writes:
            nodes += [other for other in reading(pending(self), self.writes) if other not in nodes]
        run(self, nodes)
        self.retained += node.size * TYPES[node.code].size
        return 0

    cdef int compute_alone(self, Node node) except -1:
        """For one that may raise, and must then leave all else as it was."""
        evaluate_for(self, [node], [])
        self.retained += node.size * TYPES[node.code].size
        return 0

    cdef int commit(self) except -1:
        """Do the pending writes."""
        cdef list nodes = pending(self)
        return run(self, nodes if len(nodes) > MOST_HELD_AFTER_A_COMMIT else (
            reading(nodes, self.writes)
        ))

    cdef int flush(self) except -1:
        """Leave nothing pending."""
        self.unshared = NULL
        if has_work(self):
            run(self, pending(self))
            while self.after_flush:
                self.after_flush.pop()()
        return 0

    cdef int complete(self, bint needs_values=True) except -1:
        """Flush, for code that runs even if this raises: a signal's error waits for the end."""
        try:
            return self.flush()
        except BaseException:
            runner, self.runner = self.runner, UNINTERRUPTED
            for _ in range(MOST_ATTEMPTS):
                try:
                    self.flush() if needs_values or self.after_flush else run(self, [])
                    break
                except BaseException:
                    pass
            self.runner = runner
            self.abandon()
            raise

    cdef int end_statement(self) except -1:
        """Ctrl-C waits for the work of the statements that have run, so that must stay short."""
        return shed(self) if self.cost > LONGEST_WAIT else 0

    cdef int limit_growth(self, Node latest) except -1:
        """Keep a loop from hoarding a temporary, or a node, for each of its rounds."""
        self.retained += BYTES_OF_A_CALL + newly_owed_bytes(latest)
        if latest.depth > DEEPEST or self.holders > MOST_HELD or (
            self.retained > RETAINED_BYTES + RETAINED_RESULTS * 8.0 * latest.reach
        ):
            shed(self)
        return 0

    cdef int abandon(self) except -1:
        """Drop all pending work. Values that were not computed are lost."""
        if has_work(self):
            pending(self)
            while self.newest != NULL:
                let_go(<Holder>self.newest)
            self.writes = []
            clear(&self.written)
        while self.after_flush:
            try:
                self.after_flush.pop()()
            except RuntimeError:  # its value is lost
                pass
        return 0


cdef list pending(Trace trace):
    """The held nodes that are not computed, oldest first. Holders of the others get arrays."""
    if trace.newest == NULL:
        return []
    cdef list holders = []
    cdef dict nodes = {}
    cdef PyObject* link = trace.newest
    cdef Holder holder
    while link != NULL:
        holders.append(<object>link)
        link = (<Holder>link).older
    holders.reverse()
    for holder in holders:
        if holder.lazy_node() is not None:
            nodes[source_of(holder.node)] = None
    return list(nodes)


cdef int shed(Trace trace) except -1:
    """Do what is pending, but for values that would take far more memory than their sources."""
    cdef Node node
    stale = reading(pending(trace), trace.writes)
    run(trace, [
        node for node in pending(trace)
        if not is_expansion(node) or node.depth > DEEPEST // 2 or node in stale
        or trace.holders > MOST_HELD // 2
    ])
    trace.retained, trace.cost = 0, 0
    return 0


cdef int run(Trace trace, list nodes) except -1:
    """Evaluate the nodes and do the writes."""
    if len(nodes) + len(trace.writes) > 1:
        nodes = with_their_reductions(nodes, trace.writes)
    cdef list later = can_wait(nodes, trace.writes)
    if later:
        nodes = [node for node in nodes if node not in later]
    try:
        if trace.written.has_borrowed:
            evaluate_for(trace, readers_of_other_maps(nodes, trace.writes), [])
        evaluate_for(trace, nodes, trace.writes)
        evaluate_for(trace, later, [])
    except MemoryError:
        salvage(trace)
        raise
    if not pending(trace):
        trace.retained, trace.cost = 0, 0
    return 0


cdef int evaluate_for(Trace trace, list nodes, list writes) except -1:
    if not nodes and not writes:
        return 0
    trace.evaluations += 1
    if trace.watcher is not None:
        trace.watcher.compute()
    try:
        evaluate(nodes, writes, trace.runner)
    except BaseException:
        trace.failures += 1
        raise
    finally:
        if writes and (<Write>writes[0]).done:  # they are all done in one pass
            retire_writes(trace)
    if trace.watcher is not None:
        trace.watcher.resume()
    return 0


cdef int retire_writes(Trace trace) except -1:
    cdef Write write
    for write in trace.writes:
        if write.reader is not None and write.reader.kind != ARRAY:
            write.reader.become_array(write.destination)
    del trace.writes[:]
    clear(&trace.written)
    return 0


cdef int salvage(Trace trace) except -1:
    """After a MemoryError: do each piece of the work that there is room for, and drop the rest."""
    try:
        for nodes, writes in [([node], []) for node in pending(trace)] + [([], trace.writes)]:
            try:
                evaluate(nodes, writes, UNINTERRUPTED)
            except MemoryError:
                pass
    finally:
        trace.abandon()
    return 0


cdef list reading(list nodes, list writes):
    """Those of the nodes that need any of the destinations as it is now."""
    cdef Node node
    cdef Write write
    for node in walk(nodes):
        node.mark = mark_of(node.x) | mark_of(node.y) | mark_of(node.z)
        for write in writes:
            if node is write.reader:
                node.mark = READS_NEW
            elif node.kind & (ARRAY | ROLLED) and may_alias(node.array, write.destination):
                node.mark = READS_OLD
    # Resolving a view copies the formula under it, and the copy would not turn to the destination.
    return [
        node for node in nodes
        if node.mark & READS_OLD or node.mark and node.kinds & (VIEW | WINDOWS | SELECTION)
    ]


cdef list can_wait(list nodes, list writes):
    """The nodes that read only the new values, and cannot share the pass that makes them."""
    if not writes or not nodes:
        return []
    cdef list stale = reading(nodes, writes)
    cdef Node node
    return [
        node for node in nodes if node.mark and node not in stale
        and (node.x if node.kind == REDUCTION else node).shape != (<Write>writes[0]).shape
    ]


cdef list readers_of_other_maps(list nodes, list writes):
    """All the values, if their pass could write to a file that it reads at another address."""
    cdef Node node
    cdef Write write
    cdef list values = nodes + [write.value for write in writes]
    for node in walk(values):
        if node.kind & (ARRAY | ROLLED) and lender_of(node.array) != NULL:
            for write in writes:
                if may_map_one_file(node.array, write.destination):
                    return spread_values(nodes, writes)
    return []


cdef list spread_values(list nodes, list writes):
    cdef Write write
    for write in writes:
        write.value = spread(write.value, write.value.shape, write.value.strides)
    return nodes + [write.value for write in writes]


cdef inline int mark_of(Node node) noexcept:
    return 0 if node is None else node.mark
