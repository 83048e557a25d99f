"""Arrays that np.roll has shifted, read where they lie.

Between the places where any of its inputs wraps around, a pass reads plain slices. So it runs once
for each such piece.
"""

from tensorops._core.casting cimport copied
from tensorops._core.job cimport plan_job
from tensorops._core.node cimport ELEMENTWISE, REDUCTION, ROLLED, VIEW, array_node, new_node
from tensorops._core.ops cimport BY_ITS_RULE, Op
from tensorops._core.rules cimport adopt_rule

import itertools

cdef enum:
    ELEMENTS_WORTH_A_PIECE = 8192  # copying them takes as long as planning it


cdef Node lower_roll(Op op, list operands, tuple options, int wanted):
    """The options are a shift for each axis. Nothing can write to the view under the copy."""
    cdef Node x = operands[0], view = new_node(VIEW, x.code, x.shape)
    view.shifts, view.strides = options, x.strides
    view.read_from(x, None, None)
    return copied(view)


cdef Node rolled(Node leaf, tuple shifts):
    """An ARRAY or ROLLED node, shifted along the last axes of a shape that it broadcasts to."""
    cdef Node node = new_node(ROLLED, leaf.code, leaf.shape)
    node.array, node.strides, node.reach = leaf.array, leaf.strides, leaf.size
    node.shifts = tuple([
        (before + shift) % length for before, shift, length in
        zip(leaf.shifts or itertools.repeat(0), shifts[len(shifts) - len(leaf.shape):], leaf.shape)
    ])
    return copied(node) if any(node.shifts) else array_node(leaf.array)


cdef list no_cuts(tuple shape):
    return [{0, length} for length in shape]


cdef double add_cuts(list cuts, tuple shifts) except -1:
    """Return the number of pieces."""
    cdef double pieces = 1
    for places, shift in zip(cuts[len(cuts) - len(shifts):], shifts):
        places.add(shift)
    for places in cuts:
        pieces *= len(places) - 1
    return pieces


cdef Node obstacle_to_pieces(list order, tuple shape, Py_ssize_t size, bint folds):
    """A value to store first, if the pass must fold in one go or would be in too many pieces."""
    cdef Node node, source, latest = None
    cdef list cuts = no_cuts(shape)
    cdef int count = 0
    for node in order:
        node.mark = node.kind  # and the kinds under it
        for source in (node.x, node.y, node.z):
            node.mark |= 0 if source is None else source.mark
        folds |= node.kind == REDUCTION
        if node.kind == ROLLED:
            count += 1
            pieces = add_cuts(cuts, node.shifts)
            if count > 1 and pieces > 2 * count + size // ELEMENTS_WORTH_A_PIECE:
                return latest
        elif node.kind == ELEMENTWISE and node.size <= node.reach:
            latest = node if node.mark & (ROLLED | REDUCTION) == ROLLED else latest
    return latest if folds else None


cdef object piece_of(array, tuple shifts, tuple box):
    cdef list key = []
    for length, shift, (start, stop) in zip(
        array.shape, shifts or itertools.repeat(0), box[len(box) - array.ndim:]
    ):
        first = (start - shift) % length
        key.append(slice(first, first + stop - start))
    return array[(*key, ...)]


cdef list plan_pieces(Program program, list arrays, dict rolls, tuple shape):
    """`rolls` has the shifts of the inputs that have any, by their place in `arrays`."""
    if not rolls:
        return [plan_job(program, arrays, shape)]
    cdef list cuts = no_cuts(shape), jobs = []
    for shifts in rolls.values():
        add_cuts(cuts, shifts)
    for box in itertools.product(*[itertools.pairwise(sorted(places)) for places in cuts]):
        pieces = [piece_of(array, rolls.get(k), box) for k, array in enumerate(arrays)]
        jobs.append(plan_job(program, pieces, tuple([stop - start for start, stop in box])))
    return jobs


adopt_rule("roll", lower_roll, BY_ITS_RULE)
