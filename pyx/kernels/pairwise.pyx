"""Float sums, means and products in NumPy's order of work, and so with its bits.

They are folds, as in folds.pxd, and compute in the operand's own dtype. Across rows, NumPy works
in sequence. It sums a *run*, which is what lies together in memory, as a tree: halves that are
rounded down to a multiple of eight, down to leaves that it adds in eight lanes. If it takes a run
in chunks, each chunk is a tree and their sums are added in sequence.

Blocks and segments cut a run anywhere. So the state of a long run keeps the sums of its complete
subtrees, and the elements of the two leaves that its ends cut.

The time goes to waiting for additions, so wider vectors would gain nothing.
"""

from libc.string cimport memcpy

from tensorops._core.kernels.signatures cimport LEAF, Folding, Tree
from tensorops._core.kernels.view cimport independent
from tensorops._core.scalar.numbers cimport real

cdef enum:
    LANES = 8

cdef struct Stretch:  # the next part of a run, as elements or as another tree
    Py_ssize_t start, end
    const void* elements
    const Tree* tree
    Py_ssize_t taken  # of that tree's sums


cdef inline Py_ssize_t half_of(Py_ssize_t n) noexcept nogil:
    return n >> 1 & -LANES


cdef inline real sum_leaf(const real* x, Py_ssize_t n) noexcept nogil:
    cdef real[LANES] lanes
    cdef real total = -0.0
    cdef Py_ssize_t i, lane
    if n >= LANES:
        memcpy(lanes, x, sizeof(lanes))
        for i in range(1, n // LANES):
            for lane in range(LANES):
                lanes[lane] += x[i * LANES + lane]
        total = ((lanes[0] + lanes[1]) + (lanes[2] + lanes[3])) + (
            (lanes[4] + lanes[5]) + (lanes[6] + lanes[7])
        )
    for i in range(n & -LANES, n):
        total += x[i]
    return total


cdef real sum_tree(const real* x, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t half = half_of(n)
    if n <= LEAF:
        return sum_leaf(x, n)
    if n - half <= LEAF:
        return sum_leaf(x, half) + sum_leaf(x + half, n - half)
    return sum_tree(x, half) + sum_tree(x + half, n - half)


cdef inline void sum_short_runs(
    const real* x, real* totals, Py_ssize_t runs, Py_ssize_t length
) noexcept nogil:
    """With a constant length, it vectorises across them."""
    cdef Py_ssize_t i
    for i in range(runs):
        totals[i] += sum_leaf(x + i * length, length)


cdef inline void sum_whole_runs(const real* x, real* totals, Folding* f) noexcept nogil:
    cdef Py_ssize_t chunk = f.chunk or f.rows, run, start
    if f.rows == 2:
        sum_short_runs(x, totals, f.outer, 2)
    elif f.rows == 3:
        sum_short_runs(x, totals, f.outer, 3)
    elif f.rows == 4:
        sum_short_runs(x, totals, f.outer, 4)
    elif f.rows <= LEAF:
        sum_short_runs(x, totals, f.outer, f.rows)
    else:
        for run in range(f.outer):
            start = 0
            while start < f.rows:
                totals[run] += sum_tree(x + run * f.rows + start, min(chunk, f.rows - start))
                start += chunk


cdef inline void push(Tree* tree, real* sums, real value) noexcept nogil:
    sums[tree.count] = value
    tree.count += 1


cdef void take_in(
    Tree* tree, real* sums, Stretch* stretch, Py_ssize_t low, Py_ssize_t high
) noexcept nogil:
    """What the stretch has of the subtree that spans those elements."""
    cdef Py_ssize_t first = max(low, stretch.start), end = min(high, stretch.end)
    cdef bint completes = tree.start <= low and high <= stretch.end
    cdef const real* source
    if first >= end:
        return
    if end - first == high - low:
        if stretch.tree == NULL:
            push(tree, sums, sum_tree(<real*>stretch.elements + low - stretch.start, high - low))
        else:
            push(tree, sums, (<real*>(stretch.tree + 1))[stretch.taken])
            stretch.taken += 1
    elif high - low > LEAF:
        take_in(tree, sums, stretch, low, low + half_of(high - low))
        take_in(tree, sums, stretch, low + half_of(high - low), high)
        if completes:
            tree.count -= 1
            sums[tree.count - 1] += sums[tree.count]
    else:
        if stretch.tree == NULL:
            source = <real*>stretch.elements + first - stretch.start
        else:
            source = <real*>stretch.tree.leaves[low >= stretch.start] + first - low
        memcpy(
            <real*>tree.leaves[low >= tree.start] + first - low, source,
            (end - first) * sizeof(real),
        )
        if completes:
            push(tree, sums, sum_tree(<real*>tree.leaves[1], high - low))


cdef inline void extend(real* state, Stretch stretch, Folding* f) noexcept nogil:
    cdef Tree* tree = <Tree*>state
    cdef real* sums = <real*>(tree + 1)
    cdef Py_ssize_t chunk = f.chunk or f.count, low = stretch.start - stretch.start % chunk, high
    while low < stretch.end:
        high = min(low + chunk, f.count)
        take_in(tree, sums, &stretch, low, high)
        if tree.start == 0 and high <= stretch.end:
            state[0], tree.count = state[0] + sums[0], 0
        low = high
    tree.end = stretch.end


cdef inline bint is_cut(Folding* f) noexcept nogil:
    """Whether the block is a part of one run, whose state is then a Tree."""
    return f.has_runs and f.rows < f.count


cdef inline void join_rows(const real* x, real* totals, Folding* f, bint adds) noexcept nogil:
    cdef Py_ssize_t rows = f.rows, columns = f.columns, _, _row, i
    cdef real a, b, c, d
    for _ in range(f.outer):
        for _row in range(rows // 4):  # several at a time spare trips to the totals
            independent()
            for i in range(columns):
                a, b, c, d = x[i], x[columns + i], x[2 * columns + i], x[3 * columns + i]
                totals[i] = totals[i] + a + b + c + d if adds else totals[i] * a * b * c * d
            x += 4 * columns
        for _row in range(rows % 4):
            independent()
            for i in range(columns):
                totals[i] = totals[i] + x[i] if adds else totals[i] * x[i]
            x += columns
        totals += columns


cdef inline void fill(real* totals, Py_ssize_t n, real value) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        totals[i] = value


cdef int sum_start(real** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    cdef Tree* tree = <Tree*>operands[0]
    fill(operands[0], n, 0)
    if is_cut(f):
        tree.start, tree.count = f.first_row, 0
    return 0


cdef int sum_fold(real** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    if is_cut(f):
        extend(operands[0], Stretch(f.first_row, f.first_row + f.rows, operands[1], NULL, 0), f)
    elif f.has_runs:
        sum_whole_runs(operands[1], operands[0], f)
    else:
        join_rows(operands[1], operands[0], f, True)
    return 0


cdef int sum_merge(real** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    """Only a run has segments."""
    cdef Tree* later = <Tree*>operands[1]
    cdef Tree* tree = <Tree*>operands[0]
    if later.start == 0:
        memcpy(tree, later, sizeof(Tree) + later.count * sizeof(real))
    else:
        extend(operands[0], Stretch(later.start, later.end, NULL, later, 0), f)
    return 0


cdef int prod_start(real** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    fill(operands[0], n, 1)
    return 0


cdef int prod_fold(real** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    join_rows(operands[1], operands[0], f, False)
    return 0


cdef inline int divide(const real* state, double* totals, Py_ssize_t n, double by) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        totals[i] = state[i] / by
    return 0


cdef int sum_finish(real** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    return divide(operands[1], <double*>operands[0], n, 1)


cdef int mean_finish(real** operands, Py_ssize_t n, int _, Folding* f) noexcept nogil:
    return divide(operands[1], <double*>operands[0], n, f.count)


ADDRESSES = {}
for name, single, wide in [
    ("sum_start", <size_t><void*>sum_start[float], <size_t><void*>sum_start[double]),
    ("sum_fold", <size_t><void*>sum_fold[float], <size_t><void*>sum_fold[double]),
    ("sum_merge", <size_t><void*>sum_merge[float], <size_t><void*>sum_merge[double]),
    ("sum_finish", <size_t><void*>sum_finish[float], <size_t><void*>sum_finish[double]),
    ("mean_finish", <size_t><void*>mean_finish[float], <size_t><void*>mean_finish[double]),
    ("prod_start", <size_t><void*>prod_start[float], <size_t><void*>prod_start[double]),
    ("prod_fold", <size_t><void*>prod_fold[float], <size_t><void*>prod_fold[double]),
]:
    ADDRESSES |= {f"numpy_{name} float32": single, f"numpy_{name} float64": wide}
