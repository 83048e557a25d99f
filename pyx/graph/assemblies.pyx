"""A new array whose parts are computed straight into their places, as by np.stack.

Parts of one shape are written in one pass, so what their formulas share is computed once.
"""

from tensorops._core.graph.casts cimport as_node
from tensorops._core.graph.node cimport ASSEMBLY, new_node
from tensorops._core.graph.ops cimport BY_ITS_RULE, Op
from tensorops._core.graph.memory_order cimport allocate
from tensorops._core.graph.passes cimport MOST_MEMBERS, new_write, run_passes
from tensorops._core.graph.lowering cimport adopt_rule


cdef Node lower_assemble(Op op, list operands, tuple options, int wanted):
    """The options are the shape, and for each operand an index that gives a view."""
    cdef Node assembly = new_node(ASSEMBLY, wanted, options[0])
    assembly.places = options[1]
    link(assembly, [as_node(operand, wanted) for operand in operands])
    return assembly


cdef int link(Node assembly, list parts) except -1:
    cdef Node rest = None, earlier
    for part in reversed(parts[1:]):
        earlier = new_node(ASSEMBLY, assembly.code, ())
        earlier.read_from(part, rest, None)
        rest = earlier
    assembly.read_from(parts[0], rest, None)
    assembly.reach = assembly.size
    return 0


cdef list unlink(Node assembly):
    """Take the parts out, or their passes would keep them for it."""
    cdef list parts = []
    cdef Node rest = assembly
    while rest is not None:
        parts.append(rest.x)
        rest = rest.y
    assembly.read_from(None, None, None)
    return parts


cdef int resolve_assembly(Node assembly, Runner runner) except -1:
    """Make it an array. Its parts have no views."""
    array = allocate(assembly)
    cdef dict by_shape = {}
    cdef list parts = unlink(assembly), writes
    try:
        for place, part in zip(assembly.places, parts):
            view = array[place]
            by_shape.setdefault(view.shape, []).append(new_write(view, part))
        for writes in by_shape.values():
            for start in range(0, len(writes), MOST_MEMBERS):
                run_passes([], writes[start:start + MOST_MEMBERS], runner)
    except BaseException:
        link(assembly, parts)
        raise
    assembly.become_array(array)
    return 0


adopt_rule("assemble", lower_assemble, BY_ITS_RULE)
