"""Planned passes, kept so that a repeated step is only bound to its new arrays and constants.

A key has all that compiling and planning look at: the kernels and their order, which constants are
equal, each array's layout, and the distances between arrays that may overlap. A job is out of the
table while it runs, so no two threads share one.
"""

cimport cython
cimport numpy as cnp
from cpython.bytes cimport PyBytes_FromStringAndSize

from tensorops._core.base.intrinsics cimport atomic_add
from tensorops._core.base.counters cimport CACHED_JOB, count
from tensorops._core.plan.capture cimport capture
from tensorops._core.graph.node cimport (
    CONSTANT, ELEMENTWISE, POSITION, REDUCTION, ROLLED, Node, input_of,
)
from tensorops._core.plan.overlap cimport span_of, spans_meet
from tensorops._core.plan.program cimport Program

cnp.import_array()

cdef enum:
    MOST_JOBS = 64
    MOST_NODES = 127  # a larger pass is planned each time

ENTRIES = {}
cdef dict table = ENTRIES
# The hashes of the latest keys that had no job. Threads may spoil them, which only costs a plan.
cdef Py_hash_t[MOST_JOBS] missed
cdef Py_ssize_t misses = 0


cdef void add_array(Key* key, cnp.ndarray array) noexcept:
    cdef int own = key.arrays, other, axis
    if own == MOST_ARRAYS:
        key.length = MOST_WORDS
        return
    key.spans[own], key.starts[own], key.groups[own] = span_of(array), array.data, own
    key.arrays += 1
    for other in range(own):
        if key.groups[other] != key.groups[own] and spans_meet(key.spans[other], key.spans[own]):
            key.groups[own] = key.groups[other] if key.groups[own] == own else key.groups[own]
            add_word(key, ~<size_t>other)
            add_word(key, array.data - key.starts[other])
    add_word(key, (
        cnp.PyArray_TYPE(array) << 10 | array.ndim << 2 | cnp.PyArray_ISALIGNED(array) << 1
        | cnp.PyArray_ISNOTSWAPPED(array)
    ))
    for axis in range(array.ndim):
        add_word(key, array.shape[axis])
        add_word(key, array.strides[axis])


cdef inline size_t place_of(Node source) noexcept:
    return 0 if source is None else 1 + source.mark


cdef inline int add_reducer(Key* key, Node node) except -1:
    add_word(key, <size_t>node.reducer.kernels.fold)
    add_word(key, <size_t>node.reducer.kernels.finish)
    add_word(key, <size_t>node.reducer.kernels.cast)
    add_word(key, node.reducer.axes)
    add_word(key, node.reducer.kernels.chunk << 1 | (node.reducer.nesting is None))
    for axis in node.reducer.nesting or ():
        add_word(key, axis)
    return 0


cdef int first_equal(list order, Node constant) noexcept:
    cdef Node node
    for node in order:
        if node.kind == CONSTANT and node.code == constant.code and (
            node.value.low == constant.value.low and node.value.high == constant.value.high
        ):
            return node.mark


cdef bint add_node(Key* key, Node node, list order) except -1:
    """Return False if a job would keep a table, or another library's code, alive."""
    add_word(key, (
        <size_t>node.kind << 32 | node.code << 24 | place_of(node.x) << 16 | place_of(node.y) << 8
        | place_of(node.z)
    ))
    if node.kind == ELEMENTWISE:
        add_word(key, <size_t>node.kernel.loop)
        add_word(key, <size_t>node.kernel.parameters)
        return not node.kernel.is_transient
    if node.kind == CONSTANT:
        add_word(key, first_equal(order, node))
        return node.array is None
    if node.kind == REDUCTION:
        add_reducer(key, node)
        return True
    if node.kind == POSITION:
        add_word(key, node.positions.ndim)
        for axis in range(node.positions.ndim):
            add_word(key, node.positions.lengths[axis])
            add_word(key, node.positions.steps[axis])
        return True
    add_array(key, node.array)
    for shift in node.shifts if node.kind == ROLLED else ():
        add_word(key, shift)
    return True


cdef bytes key_of(list order, list values, list reductions, list targets, tuple shape):
    """For a pass that puts the values, and then the reductions, in the targets; or None."""
    cdef Key key
    cdef Node node
    cdef int i
    if len(order) > MOST_NODES:
        return None
    key.length = key.arrays = 0
    for length in (len(order), len(values), len(reductions), len(shape)):
        add_word(&key, length)
    for length in shape:
        add_word(&key, length)
    for i, node in enumerate(order):
        node.mark = i
        if not add_node(&key, node, order):
            return None
    for node in values:
        add_word(&key, node.mark)
    for node in reductions:
        add_word(&key, node.x.mark)
        add_reducer(&key, node)
    for target in targets:
        add_array(&key, <cnp.ndarray>target)
    if key.length >= MOST_WORDS:
        return None
    return PyBytes_FromStringAndSize(<char*>key.words, key.length * sizeof(size_t))


cdef bint recurs(bytes key) except -1:
    """A pass is kept the second time, so that ever new ones take no room from the others."""
    cdef Py_hash_t mark = hash(key), other
    for other in missed:
        if other == mark:
            return True
    missed[atomic_add(&misses, 1) % MOST_JOBS] = mark
    return False


cdef CacheEntry take_entry(list order, list values, list reductions, list targets, tuple shape):
    """None if the pass is not to be kept."""
    key = key_of(order, values, reductions, targets, shape)
    if key is None:
        return None
    cdef CacheEntry entry = table.pop(key, None)
    if entry is None and recurs(key):
        entry = CacheEntry.__new__(CacheEntry)
        entry.key = key
    return entry


@cython.final
@cython.no_gc
cdef class CacheEntry:
    cdef Job job_for(self, list order, list targets):
        """Ready to run; None if it is yet to be planned."""
        cdef Node node
        cdef int k
        if self.captured is None:
            return None
        for k in range(len(self.constants)):
            node = order[self.constants[k]]
            self.captured.program.constants[k] = <char*>&node.value
        count(CACHED_JOB)
        return self.captured.rebound([input_of(node) for node in order] + targets)

    cdef int keep(self, Job job, list order) except -1:
        """Put the job in the table, once it has run."""
        if self.captured is None and not find_slots(self, job, order):
            return 0
        self.captured.job, job.arrays, job.room = job, None, None
        if len(table) >= MOST_JOBS:
            table.clear()
        table[self.key] = self
        return 0


cdef bint find_slots(CacheEntry entry, Job job, list order) except -1:
    """Return False if the job reads a copy of an array, as an update may."""
    cdef Program program = job.program
    cdef dict places = {}
    cdef Node node
    for place, node in enumerate(order):
        address = <size_t>&node.value if node.kind == CONSTANT else id(input_of(node))
        places.setdefault(address, place)
    slots = [places.get(id(array)) for array in job.arrays[:program.inputs]]
    if None in slots:
        return False
    slots += range(len(order), len(order) + program.operands - program.inputs)
    entry.constants = [
        places[<size_t>program.constants[k]]
        for k in range(program.first_register - program.operands)
    ]
    entry.captured = capture(job, slots)
    return True
