"""``x[mask]`` as a node, so that ``x[mask] = f(x[mask])`` never has to gather the elements."""

from tensorops._core.graph.casts cimport copied
from tensorops._core.graph.node cimport ELEMENTWISE, SELECTION, formula_of, new_node, rebuilt
from tensorops._core.graph.ops cimport BY_ITS_RULE, Op
from tensorops._core.plan.overlap cimport same_view
from tensorops._core.plan.compaction cimport selected
from tensorops._core.graph.passes cimport run_passes
from tensorops._core.graph.lowering cimport adopt_rule
from tensorops._core.graph.cost_model cimport weigh

import numpy as np

cnp.import_array()

# Nanoseconds to gather and scatter, for each element and for each selected one.
cdef float SCAN_COST = 1, PICK_COST = 4


cdef Node lower_masked_select(Op op, list operands, tuple options, int wanted):
    """The mask is stored, and the option is its count."""
    cdef Node node = new_node(SELECTION, (<Node>operands[0]).code, options)
    node.read_from(operands[0], operands[1], None)
    return node


cdef int resolve_selection(Node selection, Runner runner) except -1:
    run_passes([selection.x, selection.y], [], runner)
    runner.sync()
    selection.become_array(selected(selection.x.array, selection.y.array))
    return 0


cdef Node unselected(Node values, cnp.ndarray mask):
    """The formula of selections by this mask, on all the elements; None if the values are not."""
    if not values.kinds & SELECTION:
        return None
    cdef list order = formula_of(values), replacements = []
    cdef Node node
    if weigh(order) > SCAN_COST + (PICK_COST + weigh(order)) * values.size / max(mask.size, 1):
        return None
    for node in order:
        if not node.shape:
            replacements.append(node)
        elif node.shape != values.shape:
            return None
        elif node.kind == ELEMENTWISE and not node.kernel.calls_out:  # it takes any element
            replacements.append(None)
        elif node.kind == SELECTION and node.y.array is not None and (
            same_view(node.y.array, mask) or np.array_equal(node.y.array, mask)
        ):
            replacements.append(node.x)
        else:
            return None
    return copied(rebuilt(order, replacements))


adopt_rule("masked_select", lower_masked_select, BY_ITS_RULE)
