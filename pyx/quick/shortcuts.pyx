"""What an op comes to for each pair of dtypes. Lowering tells, so there are no rules here."""

from libc.stdlib cimport calloc

from tensorops._core.base.intrinsics cimport atomic_store
from tensorops._core.base.dtypes cimport BOOL, TYPES, UNSET, is_complex
from tensorops._core.graph.meaning cimport ILLUSTRATIVE, TENSOROPS, Meaning, lower_as
from tensorops._core.graph.node cimport ARRAY, ELEMENTWISE, Node, constant_node, new_node
from tensorops._core.graph.ops cimport op_named
from tensorops._core.threads.pacer cimport DIRECT_COST

from tensorops._core.graph.ops import OPS

cdef Op CLAMP = op_named("clamp"), WHERE = op_named("where"), COPY = op_named("copy_")

for op in OPS.values():
    (<Op>op).shortcuts = calloc(2 * STRONG_CODES * STRONG_CODES, sizeof(Shortcut))
    if (<Op>op).shortcuts == NULL:
        raise MemoryError


cdef Node lowered(Meaning meaning, Op op, list inputs):
    """The inputs are in the kernel's order. A copy's second one stands for its destination."""
    cdef Node x = inputs[0], y = inputs[1]
    if op is COPY:
        del inputs[1]
        warns = is_complex(x.code) and not is_complex(y.code)
        return None if warns else lower_as(meaning, op, [x], (), y.code)
    if op is CLAMP:
        inputs[1:] = constant_node(0, y.code), constant_node(1, y.code)
    elif op is WHERE:
        inputs.append(new_node(ARRAY, BOOL, x.shape))
        return lower_as(meaning, op, [inputs[2], x, y], (), UNSET)
    elif len(op.row.operands) == 1:
        del inputs[1]
    return lower_as(meaning, op, inputs.copy(), (), UNSET)


cdef inline bint is_cast_of(Node node, Node source) noexcept:
    return node is not None and node.kind == ELEMENTWISE and node.x is source and node.y is None


cdef bint reads(Node node, list inputs) except -1:
    sources = [source for source in (node.x, node.y, node.z) if source is not None]
    return len(sources) == len(inputs) and all([
        source is given or k < 2 and is_cast_of(source, given)
        for k, (source, given) in enumerate(zip(sources, inputs))
    ])


cdef int find_shortcut(Shortcut* shortcut, Op op, int x, int y, bint is_numpys) except -1:
    cdef Shortcut found = Shortcut(False, NULL, [NULL, NULL], NULL, 0, False, False, 0, 0)
    cdef list inputs = [new_node(ARRAY, x, (2,)), new_node(ARRAY, y, (2,))]
    cdef Node node, source
    try:
        node = lowered(ILLUSTRATIVE if is_numpys else TENSOROPS, op, inputs)
    except TypeError:
        node = None
    if node is not None:
        found.result = node.code
        if not reads(node, inputs) and node.y is None and node.x.kind == ELEMENTWISE:
            found.after, node = node.kernel.loop, node.x
    if node is not None and reads(node, inputs) and node.kernel.parameters == NULL:
        for k, source in enumerate((node.x, node.y)[:len(inputs)]):
            found.before[k] = NULL if source is inputs[k] else source.kernel.loop
        found.loop = node.kernel.loop
        found.takes_scalars = node.kernel.takes_scalars or node.kernel.takes_parameters
        found.is_bare = not found.before[0] and not found.before[1] and not found.after
        found.traffic = TYPES[x].size + (len(inputs) > 1) * TYPES[y].size + TYPES[found.result].size
        found.cost = node.kernel.cost + DIRECT_COST * found.traffic
    found.known = shortcut.known  # another thread may be using the same findings
    shortcut[0] = found
    atomic_store(&shortcut.known, True)
    return 0
