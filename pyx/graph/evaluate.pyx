"""Evaluate any graph: resolve what is no formula or plain reduction, then run its passes."""

from tensorops._core.graph.assemblies cimport resolve_assembly
from tensorops._core.graph.node cimport ASSEMBLY, REDUCTION, SELECTION, VIEW, WINDOWS, Node, walk
from tensorops._core.graph.passes cimport Write, run_passes
from tensorops._core.graph.selections cimport resolve_selection
from tensorops._core.graph.views cimport resolve_view
from tensorops._core.graph.windows cimport unroll_windows

# These give the ops their rules.
import tensorops._core.graph.elementwise  # no-cython-lint
import tensorops._core.graph.ufunc_loops  # no-cython-lint
import tensorops._core.graph.numpy_ops  # no-cython-lint
import tensorops._core.graph.numpy_sums  # no-cython-lint
import tensorops._core.graph.products  # no-cython-lint
import tensorops._core.graph.statistics  # no-cython-lint

cdef double BEYOND_ANY_MEMORY = 2.0 ** 48  # elements


cdef int evaluate(list nodes, list writes, Runner runner) except -1:
    """As run_passes."""
    cdef Node node
    cdef Write write
    cdef int kinds = 0
    for node in nodes:
        if node.size >= BEYOND_ANY_MEMORY:  # known before any operand is stored on the way
            raise MemoryError(f"shape {node.shape} is too large")
    for node in nodes:
        node.wanted = True
        kinds |= node.kinds
    for write in writes:
        kinds |= write.value.kinds
    try:
        if kinds & (VIEW | SELECTION | ASSEMBLY | WINDOWS):
            resolve(walk(nodes + [write.value for write in writes]), runner)
        return run_passes(nodes, writes, runner)
    except BaseException:
        for node in nodes:
            node.wanted = False
        raise


cdef int resolve(list order, Runner runner) except -1:
    """This empties the list as it goes, so that a loop's stored values do not pile up."""
    cdef Node node
    count_demands(order)
    order.reverse()
    while order:
        node = order.pop()
        if node.kind == VIEW:
            resolve_view(node, runner)
        elif node.kind == SELECTION:
            resolve_selection(node, runner)
        elif node.kind == ASSEMBLY and node.places is not None:
            resolve_assembly(node, runner)
        elif node.kind == REDUCTION and node.kinds & (VIEW | WINDOWS):
            unroll_windows(node, runner)
    return 0


cdef int count_demands(list order) except -1:
    """Charge each viewed node with how many times over its elements are needed."""
    cdef set viewed = set()
    cdef Node node, source
    for node in order:
        if node.kind == VIEW:
            viewed.add(node.x)
            node.x.computations += elements_read(node) / max(node.x.size, 1)
    for node in order:
        for source in (node.x, node.y, node.z) if node.kind != VIEW else ():
            if source in viewed:
                source.computations += 1.0 / source.uses
    return 0


cdef double elements_read(Node view) except -1:
    """Each window reads its own, but an axis that only broadcasts reads nothing again."""
    cdef double count = view.size
    for length, stride in zip(view.shape, view.strides or ()):
        count /= 1 if stride else max(length, 1)
    return count
