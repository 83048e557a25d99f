"""Evaluate any graph: resolve its views and selections, then run its passes."""

from tensorops._core.node cimport SELECTION, VIEW, Node, walk
from tensorops._core.passes cimport Write, run_passes
from tensorops._core.selections cimport resolve_selection
from tensorops._core.views cimport resolve_view

# These give the ops their rules.
import tensorops._core.elementwise  # no-cython-lint
import tensorops._core.statistics  # no-cython-lint


cdef int evaluate(list nodes, list writes, Runner runner) except -1:
    """As run_passes."""
    cdef Node node
    cdef Write write
    cdef int kinds = 0
    for node in nodes:
        node.wanted = True
        kinds |= node.kinds
    for write in writes:
        kinds |= write.value.kinds
    try:
        if kinds & (VIEW | SELECTION):
            resolve(walk(nodes + [write.value for write in writes]), runner)
        return run_passes(nodes, writes, runner)
    except BaseException:
        for node in nodes:
            node.wanted = False
        raise


cdef int resolve(list order, Runner runner) except -1:
    cdef dict demands = {}  # by viewed node: how many times over its elements are needed
    cdef Node node
    for node in order:
        if node.kind == VIEW:
            share = min(node.size / max(<double>node.x.size, 1), 1)
            demands[node.x] = demands.get(node.x, 0) + share
    for node in order:
        for source in (node.x, node.y, node.z) if node.kind != VIEW else ():
            if source in demands:
                demands[source] += 1.0 / (<Node>source).uses
    for node in order:
        if node.kind == VIEW:
            resolve_view(node, demands[node.x], runner)
        elif node.kind == SELECTION:
            resolve_selection(node, runner)
    for node, demand in demands.items():
        node.computations += demand
    return 0
