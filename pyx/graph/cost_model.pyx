"""Which values are stored, and which computed again. Costs are in nanoseconds an element.

It is one comparison, `is_worth_storing`, for a value that is repeated by broadcasting, read through
views, or needed by a later pass. Both its sides are continuous in size.
"""

from tensorops._core.base.dtypes cimport TYPES
from tensorops._core.graph.node cimport ARRAY, ASSEMBLY, ELEMENTWISE, REDUCTION, SELECTION, VIEW

cdef float LOAD_COST = 0.02, STORE_COST = 0.15  # of a byte: read, or written and read back

cdef float CHEAP_AS_A_CAST = 0.25

cdef enum:
    # Memory has a price of its own, so a value must be up to that much dearer to be stored...
    LARGE_FACTOR = 8  # ...when it is large
    EXPANSION_FACTOR = 64  # ...and when it is far larger than the arrays that it comes from
    # The bytes at which half of each factor applies.
    LARGE_BYTES = 64 << 20
    SMALL_BYTES = 4 << 20
    COST_OF_A_PASS = 3000

cdef enum:  # marks
    SHARED = -1
    BY_ROW = 1
    IN_THE_PASS = 2


cdef inline Py_ssize_t nbytes(Node node) noexcept:
    return node.size * TYPES[node.code].size


cdef bint is_expansion(Node node) noexcept:
    return node.size > 2 * node.reach and nbytes(node) > SMALL_BYTES


cdef inline double rising(double share, double top) noexcept:
    """From 1 towards the top, and halfway there at a share of 1."""
    return top - (top - 1) / (1 + share * share)


cdef bint is_worth_storing(Node node, double saving, Py_ssize_t beside=0) noexcept:
    """`saving` is the work that it spares; `beside`, the bytes stored for the same pass already."""
    cdef double itemsize = TYPES[node.code].size, total = nbytes(node)
    cdef double excess = max(node.size - 2.0 * node.reach, 0.0) * itemsize
    # So that a loop's rounds, which make one pass, do not each keep a value.
    cdef double crowding = beside / (SMALL_BYTES + 2 * total)
    return saving > STORE_COST * itemsize * (crowding ** 4 + max(
        rising(total / LARGE_BYTES, LARGE_FACTOR), rising(excess / SMALL_BYTES, EXPANSION_FACTOR)
    ))


cdef Py_ssize_t newly_owed_bytes(Node node) noexcept:
    """What evaluating it may have to store on the way, leaving out what was asked about before."""
    if node is None or node.estimated or not node.kinds & (ASSEMBLY | REDUCTION | SELECTION | VIEW):
        return 0
    cdef Node stored = node.x if node.kind == VIEW else node
    cdef Py_ssize_t total = 0
    if node.kind != ELEMENTWISE and stored.kind != ARRAY and not stored.charged:
        total, stored.charged = nbytes(stored), True
    node.estimated = True
    return total + newly_owed_bytes(node.x) + newly_owed_bytes(node.y) + newly_owed_bytes(node.z)


cdef inline float weight_of(Node source) noexcept:
    return 0 if source is None else source.weight


cdef inline float own_cost(Node node) noexcept:
    if node.kind == ELEMENTWISE:
        return node.kernel.cost
    if node.kind == REDUCTION:
        return node.reducer.cost
    return LOAD_COST * TYPES[node.code].size if node.x is None and node.size > 1 else 0


cdef inline float inputs_weight(Node node) noexcept:
    """Shared values count once for each path, which errs towards storing."""
    return min(
        weight_of(node.x) + (0 if node.y is node.x else weight_of(node.y)) + weight_of(node.z), 1e6
    )


cdef float weigh(list order) noexcept:
    """The cost of computing all of a walk."""
    cdef float total = 0
    cdef Node node
    for node in order:
        total += own_cost(node)
    return total


cdef float weigh_shared(list order) except -1:
    """The cost of the part of a formula that nodes outside it need too."""
    cdef float total = 0
    cdef Node node, source
    for node in order:
        node.mark = 0
    for node in order:
        if node.kind == ELEMENTWISE and node.shape:
            count_reader(node)
    for node in reversed(order):
        if node.mark == SHARED or node.kind == ELEMENTWISE and 0 < node.mark < node.uses:
            total += own_cost(node)
            for source in (node.x, node.y, node.z):
                if source is not None:
                    source.mark = SHARED
    return total


cdef inline bint has_rows(Node source) noexcept:
    return source is not None and source.mark & BY_ROW


cdef inline float weight_in(Node reader, Node source) noexcept:
    """A smaller value is weighed on its own, so its reader has only to load it."""
    if source is None or source.size == reader.size:
        return weight_of(source)
    return LOAD_COST * TYPES[source.code].size if source.size > 1 else 0


cdef list worth_hoisting(list order, list tops, Py_ssize_t size):
    """The values that a pass of that size repeats, and that are best computed before it."""
    cdef list found = []
    cdef Py_ssize_t stored = 0
    cdef bint repeats_work = False
    cdef Node node
    for node in order:
        node.mark = BY_ROW * (
            node.kind == REDUCTION or has_rows(node.x) or has_rows(node.y) or has_rows(node.z)
        )
        node.weight = own_cost(node) + min(
            weight_in(node, node.x) + weight_in(node, None if node.y is node.x else node.y)
            + weight_in(node, node.z), 1e6,
        )
        repeats_work |= node.kind == ELEMENTWISE and node.size < size
    if not repeats_work:
        return found
    for node in tops:
        node.mark |= IN_THE_PASS
    for node in reversed(order):
        if not node.mark & IN_THE_PASS or node.x is None:
            continue
        if not node.mark & BY_ROW and is_worth_storing(node, hoisting_saves(node, size), stored):
            found.append(node)
            stored += nbytes(node)
        else:
            for source in (node.x, node.y, node.z):
                if source is not None:
                    (<Node>source).mark |= IN_THE_PASS
    return found


cdef inline double hoisting_saves(Node node, Py_ssize_t size) noexcept:
    if node.y is None and node.x.kind == ARRAY and own_cost(node) < CHEAP_AS_A_CAST:
        return 0  # which hides behind its load
    cdef double each = node.weight - (LOAD_COST * TYPES[node.code].size if node.size > 1 else 0)
    return (each * (size - node.size) - COST_OF_A_PASS) / max(node.size, 1)


cdef list worth_keeping(list order, list members, list reductions, tuple shape):
    """The values of a pass, besides its members, that are cheaper to store than to redo."""
    cdef list found = []
    cdef Node node
    for node in order:
        node.mark, node.weight = 0, own_cost(node)  # its readers here, and what it would cost them
        count_reader(node)
    for node in reductions:
        count_reader(node)
    for node in order:
        if node.x is None:
            continue
        # A value counts as computed before if any part of it was.
        node.computations = max(
            node.computations, repeats(node.x), repeats(node.y), repeats(node.z)
        )
        node.weight = inputs_weight(node) + own_cost(node) * (1 + node.computations)
        if node.kind == ELEMENTWISE and is_needed_again(node) and node.shape == shape:
            if node not in members:
                found.append(node)
            node.weight = 0
    for node in order:
        node.computations += 1
    return found


cdef inline float repeats(Node source) noexcept:
    return 0 if source is None or source.x is None else source.computations


cdef inline bint is_needed_again(Node node) noexcept:
    """A local that is still held will be used again, and is then often stored in any case."""
    if node.wanted or node.holders and is_worth_storing(node, 2 * node.weight):
        return True
    return node.uses > node.mark and is_worth_storing(node, node.weight)


cdef inline void count_reader(Node node) noexcept:
    if node.x is not None:
        node.x.mark += 1
    if node.y is not None:
        node.y.mark += 1
    if node.z is not None:
        node.z.mark += 1
