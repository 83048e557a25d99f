"""Split a graph without views into passes over memory, and run them."""

cimport cython

from tensorops._core.run.plan cimport ANY_ORDER
from tensorops._core.run.blocks cimport scratch_size
from tensorops._core.graph.compiler cimport compile_program
from tensorops._core.plan.job cimport AT_ONCE, Job
from tensorops._core.graph.job_cache cimport CacheEntry, take_entry
from tensorops._core.graph.node cimport ARRAY, ELEMENTWISE, REDUCTION, strides_of, walk
from tensorops._core.graph.memory_order cimport allocate
from tensorops._core.plan.program cimport Program
from tensorops._core.plan.schedule cimport LONGEST_WHOLE_SUM
from tensorops._core.graph.cost_model cimport worth_hoisting, worth_keeping
from tensorops._core.threads.team cimport end_reserve, reserve_scratch
from tensorops._core.graph.updates cimport plan_update

cnp.import_array()

cdef enum:
    # A reduction along rows is a stage of its reader's pass if a row's values fit in cache, and
    # the rows are enough to share among threads or too short to matter.
    LONGEST_ROW = 1 << 16
    FEWEST_LONG_ROWS = 4
    # A stage that is a result too is folded twice. From here on that costs less than a pass.
    SHORTEST_REFOLDED_ROW = 256


@cython.final
@cython.no_gc
@cython.freelist(8)
cdef class Write:
    """A value, of the destination's dtype, that broadcasts to the destination."""


cdef Write new_write(cnp.ndarray destination, Node value):
    cdef Write write = Write.__new__(Write)
    write.destination, write.shape, write.value = destination, (<object>destination).shape, value
    return write


cdef bint is_no_formula(Node node, object context) noexcept:
    return node.kind != ELEMENTWISE


cdef list with_their_reductions(list nodes, list writes):
    """The nodes, and the reductions under small ones that could share the largest pass."""
    cdef Py_ssize_t largest = cnp.PyArray_SIZE((<Write>writes[0]).destination) if writes else 0
    cdef Node node
    for node in nodes:
        largest = max(largest, node.x.size if node.kind == REDUCTION else node.size)
    cdef list small = [node for node in nodes if node.size < largest and node.kinds & REDUCTION]
    return nodes + [
        node for node in walk(small, is_no_formula)
        if node.kind == REDUCTION and node.x.size == largest and node not in nodes
    ]


def takes_any_order(Node reduction):
    return reduction.reducer.kernels.order == ANY_ORDER


cdef bint has_same_order(Node a, Node b) except -1:
    return a.reducer.kernels.order == b.reducer.kernels.order and (
        a.reducer.kernels.chunk == b.reducer.kernels.chunk
        and a.reducer.nesting == b.reducer.nesting
    )


cdef int run_passes(list nodes, list writes, Runner runner) except -1:
    """Turn the nodes into arrays and then do the writes, all from memory as it is now.

    The destinations have one shape and do not overlap.
    """
    cdef Node node
    for node in nodes:
        node.wanted = True
    if not nodes or len(nodes) == 1 and not writes:
        return run_pass(nodes, writes, runner)
    cdef dict passes = {}, by_layout = {}
    cdef list reductions = [node for node in nodes if node.kind == REDUCTION]
    for node in sorted(reductions, key=takes_any_order) if len(reductions) > 1 else reductions:
        layout = node.x.shape, node.x.strides is None
        key = layout, node.reducer.axes
        if not takes_any_order(node) and key in passes and (
            not has_same_order(node, passes[key][0])
        ):
            key = key, node.reducer.kernels.order, node.reducer.kernels.chunk, node.reducer.nesting
        members = passes.setdefault(key, [])
        by_layout.setdefault(layout, members)
        members.append(node)
    for node in nodes:
        if node.kind != REDUCTION:
            layout = node.shape, node.strides is None
            if layout not in by_layout:
                by_layout[layout] = passes[layout] = []
            by_layout[layout].append(node)
    cdef list last = []
    if writes:
        layout = (<Write>writes[0]).shape, strides_of((<Write>writes[0]).destination) is None
        last = by_layout.get(layout, last) if len(nodes) <= MOST_MEMBERS else last
    for members in passes.values():
        for start in range(0, len(members) if members is not last else 0, MOST_MEMBERS):
            run_pass(members[start:start + MOST_MEMBERS], [], runner)
    return run_pass(last, writes, runner)


@cython.final
@cython.no_gc
@cython.freelist(8)
cdef class Pass:
    cdef tuple shape
    cdef Py_ssize_t size
    cdef list outputs, reductions  # the nodes that become arrays
    cdef list tops  # what its instructions must compute
    cdef bint is_nested  # a reduction dictates an order of the axes other than C's

    cdef bint gather(self, list nodes, list writes) except -1:
        """Take in what is still to do; return whether there is any."""
        cdef Node node, top
        cdef Write write
        self.outputs, self.reductions, self.tops = [], [], []
        for node in nodes:
            if node.kind != ARRAY:
                (self.reductions if node.kind == REDUCTION else self.outputs).append(node)
                top = node.x if node.kind == REDUCTION else node
                self.tops.append(top)
                self.is_nested |= node.kind == REDUCTION and node.reducer.nesting is not None
                self.shape, self.size = top.shape, top.size
        for write in writes:
            self.tops.append(write.value)
            self.shape, self.size = write.shape, cnp.PyArray_SIZE(write.destination)
        return len(self.tops) > 0

    cdef bint has_as_stage(self, Node reduction) noexcept:
        cdef Py_ssize_t ndim = len(self.shape), row
        if (
            not reduction.reducer.keepdims or not ndim
            or reduction.reducer.axes != 1ULL << (ndim - 1) or reduction.x.strides is not None
            or reduction.x.shape != self.shape or reduction.reducer.nesting is not None
            or self.is_nested
        ):
            return False
        row = self.shape[ndim - 1]
        if reduction.wanted and (row < SHORTEST_REFOLDED_ROW or reduction not in self.reductions):
            return False
        return 1 < row <= LONGEST_WHOLE_SUM or not self.reductions and (
            1 < row <= LONGEST_ROW and reduction.size >= FEWEST_LONG_ROWS
        )


cdef bint must_come_first(Node node, object of_pass) noexcept:
    return node.kind == REDUCTION and not (<Pass>of_pass).has_as_stage(node)


cdef int run_pass(list nodes, list writes, Runner runner) except -1:
    cdef Pass this = Pass.__new__(Pass)
    cdef list order, earlier
    cdef bint may_hoist = True
    cdef Node node
    while True:
        if not this.gather(nodes, writes):
            return 0
        order = walk(this.tops, must_come_first, this)
        earlier = [node for node in order if must_come_first(node, this)]
        if not earlier and may_hoist:
            earlier, may_hoist = worth_hoisting(order, this.tops, this.size), False
        if not earlier:
            break
        run_passes(earlier, [], runner)
    this.outputs += worth_keeping(order, this.outputs, this.reductions, this.shape)
    return run_job(this, order, writes, runner)


cdef int run_job(Pass this, list order, list writes, Runner runner) except -1:
    cdef list values = this.outputs.copy(), arrays = []
    cdef list targets = [allocate(node) for node in values]
    cdef Write write
    for write in writes:
        values.append(write.value)
        targets.append(write.destination)
    for node in this.reductions:
        targets.append(allocate(node))
    # Other runners hold on to their jobs.
    cdef CacheEntry entry = None if runner is not AT_ONCE else (
        take_entry(order, values, this.reductions, targets, this.shape)
    )
    cdef Job job = None if entry is None else entry.job_for(order, targets)
    cdef Program program
    if job is None:
        program = compile_program(order, values, this.reductions, arrays)
        job = plan_update(program, arrays + targets, this.shape, len(writes), runner)
    job.plan.must_end = len(writes) > 0
    if writes:
        do_writes(job, writes, runner)
    else:
        runner.run(job)
    if entry is not None:
        entry.keep(job, order)
    for i in range(len(this.outputs)):
        (<Node>this.outputs[i]).become_array(targets[i])
    for i in range(len(this.reductions)):
        (<Node>this.reductions[i]).become_array(targets[len(values) + i])
    return 0


cdef int do_writes(Job job, list writes, Runner runner) except -1:
    """With its scratch space claimed first, nothing can cut the job short."""
    cdef Write write
    cdef void* outer = reserve_scratch(scratch_size(&job.plan))
    try:
        runner.run(job)
        for write in writes:
            write.done = True
    finally:
        end_reserve(outer)
    return 0
