"""Plan a pass whose inputs may share memory with its destinations, as if they were read first."""

cimport numpy as cnp

from tensorops._core.graph.compiler cimport compile_program
from tensorops._core.plan.job cimport plan_job
from tensorops._core.graph.node cimport Node, array_node
from tensorops._core.graph.memory_order cimport allocate
from tensorops._core.plan.overlap cimport narrowed, overlaps, same_elements

cnp.import_array()


cdef Job plan_update(Program program, list arrays, tuple shape, int destinations, Runner runner):
    """The last outputs are destinations. Small inputs that overlap them are copied at once."""
    cdef int end = program.inputs + program.outputs, i, k
    cdef list clashes = []
    cdef Py_ssize_t read = 0, written = 0
    for k in range(end - destinations, end):
        for i in range(program.inputs):
            if isinstance(arrays[i], cnp.ndarray) and overlaps(arrays[i], arrays[k]) and (
                not same_elements(arrays[i], arrays[k]) or program.rolls and i in program.rolls
            ):
                read += cnp.PyArray_NBYTES(narrowed(arrays[i]))
                written = max(written, cnp.PyArray_NBYTES(arrays[k]))
                clashes.append((i, k))
    if read < written:
        for i in dict(clashes):
            arrays[i] = copy_of(narrowed(arrays[i]), runner)
        clashes.clear()
    return plan_job(program, arrays, shape, clashes)


cdef cnp.ndarray copy_of(cnp.ndarray source, Runner runner):
    cdef Node node = array_node(source)
    cdef cnp.ndarray copy = allocate(node)
    cdef list arrays = []
    cdef Program program = compile_program([node], [node], [], arrays)
    runner.run(plan_job(program, [*arrays, copy], node.shape))
    return copy
