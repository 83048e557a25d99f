"""Planned passes, kept so that a repeated step is only bound to its new arrays and constants.

A key has all that compiling and planning look at: the kernels and their order, which constants are
equal, each array's layout, and the distances between arrays that may overlap. A job is out of the
table while it runs, so no two threads share one.
"""

cimport cython
cimport numpy as cnp
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.string cimport memset

from base.intrinsics cimport atomic_add
from tensorops._core.counting cimport counter_of
from tensorops._core.node cimport CONSTANT, ELEMENTWISE, REDUCTION, ROLLED, Node
from tensorops._core.overlap cimport Span, span_of, spans_meet
from tensorops._core.program cimport Program

cnp.import_array()

cdef enum:
    MOST_JOBS = 64
    # A pass beyond these is planned each time.
    MOST_ARRAYS = 64
    MOST_WORDS = 1024

cdef struct Key:
    size_t[MOST_WORDS] words
    int length  # which may be more than there is room for
    int arrays
    Span[MOST_ARRAYS] spans
    char* starts[MOST_ARRAYS]
    int[MOST_ARRAYS] groups  # the same for arrays whose distance the words tell already

KEPT = {}
cdef dict table = KEPT
# The hashes of the latest keys that had no job. Threads may spoil them, which only costs a plan.
cdef Py_hash_t[MOST_JOBS] missed
cdef Py_ssize_t misses = 0


cdef inline void add(Key* key, size_t word) noexcept:
    key.words[min(key.length, MOST_WORDS - 1)] = word
    key.length += 1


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
            add(key, ~<size_t>other)
            add(key, array.data - key.starts[other])
    add(key, (
        cnp.PyArray_TYPE(array) << 10 | array.ndim << 3 | (counter_of(array) is not None) << 2
        | cnp.PyArray_ISALIGNED(array) << 1 | cnp.PyArray_ISNOTSWAPPED(array)
    ))
    for axis in range(array.ndim):
        add(key, array.shape[axis])
        add(key, array.strides[axis])


cdef inline size_t place_of(Node source) noexcept:
    return 0 if source is None else 1 + source.mark


cdef inline int add_reducer(Key* key, Node node) except -1:
    add(key, <size_t>node.reducer.kernels.fold)
    add(key, <size_t>node.reducer.kernels.finish)
    add(key, <size_t>node.reducer.kernels.cast)
    add(key, node.reducer.axes)
    add(key, node.reducer.kernels.chunk << 1 | (node.reducer.nesting is None))
    for axis in node.reducer.nesting or ():
        add(key, axis)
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
    add(key, (
        <size_t>node.kind << 32 | node.code << 24 | place_of(node.x) << 16 | place_of(node.y) << 8
        | place_of(node.z)
    ))
    if node.kind == ELEMENTWISE:
        add(key, <size_t>node.kernel.loop)
        add(key, <size_t>node.kernel.parameters)
        return not node.kernel.is_transient
    if node.kind == CONSTANT:
        add(key, first_equal(order, node))
        return node.array is None
    if node.kind == REDUCTION:
        add_reducer(key, node)
        return True
    add_array(key, node.array)
    for shift in node.shifts if node.kind == ROLLED else ():
        add(key, shift)
    return True


cdef bytes key_of(list order, list values, list reductions, list targets, tuple shape):
    """For a pass that puts the values, and then the reductions, in the targets; or None."""
    cdef Key key
    cdef Node node
    cdef int i
    if len(order) > MOST_NODES:
        return None
    key.length = key.arrays = 0
    for count in (len(order), len(values), len(reductions), len(shape)):
        add(&key, count)
    for length in shape:
        add(&key, length)
    for i, node in enumerate(order):
        node.mark = i
        if not add_node(&key, node, order):
            return None
    for node in values:
        add(&key, node.mark)
    for node in reductions:
        add(&key, node.x.mark)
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


cdef Kept take_kept(list order, list values, list reductions, list targets, tuple shape):
    """None if the pass is not to be kept. Its job, if it has one, is ready to run."""
    key = key_of(order, values, reductions, targets, shape)
    if key is None:
        return None
    cdef Kept kept = table.pop(key, None)
    if kept is None:
        if not recurs(key):
            return None
        kept = Kept.__new__(Kept)
        kept.key = key
        return kept
    cdef Program program = kept.job.program
    cdef list arrays = [None] * program.inputs + targets
    cdef int k
    for k in range(program.first_register - program.operands):
        program.constants[k] = <char*>&(<Node>order[kept.constants[k]]).value
    for k in range(program.inputs):
        arrays[k] = (<Node>order[kept.inputs[k]]).array
    kept.job.bind(arrays)
    return kept


@cython.final
@cython.no_gc
cdef class Kept:
    cdef int keep(self, Job job, list order) except -1:
        """Put the job in the table, once it has run."""
        if self.job is None and not find_places(self, job, order):
            return 0
        self.job, job.arrays, job.room = job, None, None
        if len(table) >= MOST_JOBS:
            table.clear()
        table[self.key] = self
        return 0


cdef bint find_places(Kept kept, Job job, list order) except -1:
    """Return False if the job reads a copy of an array, as an update may."""
    cdef Program program = job.program
    cdef int unfound = program.inputs, i, k
    cdef Node node
    memset(kept.inputs, MOST_NODES, sizeof(kept.inputs))
    for i, node in enumerate(order):
        for k in range(program.inputs if node.array is not None else 0):
            if job.arrays[k] is node.array and kept.inputs[k] == MOST_NODES:
                kept.inputs[k], unfound = i, unfound - 1
        for k in range(program.first_register - program.operands if node.kind == CONSTANT else 0):
            if program.constants[k] == <char*>&node.value:
                kept.constants[k] = i
    return not unfound
