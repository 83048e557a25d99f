"""Split a graph into passes over memory, and run them."""

cimport cython

from tensorops._core.execute cimport run
from tensorops._core.job cimport Job, plan_job
from tensorops._core.node cimport ARRAY, CONSTANT, ELEMENTWISE, REDUCTION, walk
from tensorops._core.program cimport Program, compile_program

cnp.import_array()

cdef enum:
    # A value that a pass repeats this often is computed first, at its own size, if that is small.
    HOIST_RATIO = 4
    LARGEST_HOISTED = 1 << 20
    SMALLEST_HOISTING_PASS = 1 << 13


@cython.final
@cython.no_gc
@cython.freelist(8)
cdef class Write:
    """A value, of the destination's dtype, that broadcasts to the destination."""


cdef Write new_write(cnp.ndarray destination, Node value):
    cdef Write write = Write.__new__(Write)
    write.destination, write.shape, write.value = destination, (<object>destination).shape, value
    return write


cdef int evaluate(list nodes, list writes, list log) except -1:
    """Turn the nodes into arrays and do the writes, all from memory as it is now.

    The destinations have one shape and do not overlap. Each job is added to `log`, if given.
    """
    cdef Node node
    if len(nodes) + len(writes) == 1:
        return run_pass(nodes, writes, log)
    cdef dict passes = {}, by_shape = {}
    for node in nodes:
        if node.kind == REDUCTION:
            members = passes.setdefault((node.x.shape, node.reducer.axes), [])
            by_shape.setdefault(node.x.shape, members)
            members.append(node)
    for node in nodes:
        if node.kind == ELEMENTWISE:
            if node.shape not in by_shape:
                by_shape[node.shape] = passes[node.shape, None] = []
            by_shape[node.shape].append(node)
    cdef list last = by_shape.get((<Write>writes[0]).shape, []) if writes else []
    for members in passes.values():
        if members is not last:
            run_pass(members, [], log)
    return run_pass(last, writes, log)


cdef int run_pass(list nodes, list writes, list log) except -1:
    cdef Node node
    cdef Write write
    cdef list outputs = [], reductions = [], arrays = []
    cdef Py_ssize_t size = 0
    for node in nodes:
        if node.kind != ARRAY:
            (reductions if node.kind == REDUCTION else outputs).append(node)
            size = node.x.size if node.kind == REDUCTION else node.size
    cdef list fresh = outputs + reductions
    for write in writes:
        outputs.append(write.value)
        size = cnp.PyArray_SIZE(write.destination)
    cdef list roots = outputs + reductions
    if not roots:
        return 0
    if size >= SMALLEST_HOISTING_PASS:
        hoist(roots, min(size // HOIST_RATIO, LARGEST_HOISTED), log)

    cdef Program program = compile_program(walk(roots), outputs, reductions, arrays)
    cdef int allocated = len(fresh) - len(reductions), k
    arrays += [None] * allocated
    for write in writes:
        arrays.append(write.destination)
    arrays += [None] * len(reductions)
    given = None if log is None else arrays.copy()
    cdef Job job = plan_job(program, arrays)
    if log is not None:
        log.append((job, given))
    run(job)
    for k in range(len(fresh)):
        (<Node>fresh[k]).become_array(arrays[program.inputs + k + (k >= allocated) * len(writes)])
    return 0


cdef int hoist(list roots, Py_ssize_t size, list log) except -1:
    cdef Node node
    cdef list small = [
        node for node in walk(roots, size)
        if node.kind == ELEMENTWISE and node.size <= size
        and (node.x.kind != CONSTANT or node.y is not None)  # which is as cheap as it gets
    ]
    return evaluate(small, [], log) if small else 0
