"""Carry out an op: now, or inside a fused call by adding it to the trace."""

cimport numpy as cnp

from tensorops._core.graph.casts cimport fitted, spread
from tensorops._core.base.sizes cimport DEFERRED_SIZE, DENSE_FACTOR, LARGE_SIZE
from tensorops._core.graph.checks cimport check_values
from tensorops._core.lazy.numpy_equivalents cimport call_counterpart
from tensorops._core.base.dtypes cimport Unsupported, code_of
from tensorops._core.graph.evaluate cimport evaluate
from tensorops._core.lazy.handle cimport Handle, open_trace
from tensorops._core.plan.job cimport AT_ONCE
from tensorops._core.graph.meaning cimport (
    FEWEST_WITH_OWN_BITS, NUMPY, TENSOROPS, LeftToNumPy, lower_as,
)
from tensorops._core.graph.node cimport (
    ARRAY, CONSTANT, IN_ROWS, VIEW, Node, array_node, cell_node, new_node, spacing_of,
)
from tensorops._core.lazy.recorder cimport record_op, record_operands, sketch
from tensorops._core.graph.ops cimport NoKernel, has_own_bits
from tensorops._core.plan.overlap cimport check_destination, overlaps
from tensorops._core.graph.passes cimport new_write
from tensorops._core.graph.lowering cimport lower
from tensorops._core.lazy.array_types cimport meaning_of, new_handle

cnp.import_array()


cdef double MEMORY_COST = 0.1  # nanoseconds an element, that any op takes beside its kernel


cdef object perform(Op op, list operands, tuple options, int wanted, object out):
    """Operands are Handles, arrays, Python numbers or None; out is one of the first two or None."""
    cdef Trace trace = None
    cdef Meaning meaning = TENSOROPS
    for operand in operands + [out]:
        if isinstance(operand, Handle) and open_trace(<Handle>operand) is not None:
            trace, meaning = trace or (<Handle>operand).trace, meaning or meaning_of(operand)
    return perform_in(trace, meaning, op, operands, options, wanted, out)


cdef object perform_in(
    Trace trace, Meaning meaning, Op op, list operands, tuple options, int wanted, object out
):
    """With no trace, it runs now."""
    try:
        if trace is None:
            return run_now(op, operands, options, wanted, out)
        if trace.recording is None:
            return defer(trace, meaning, op, operands, options, wanted, out)
        return defer_and_record(trace, meaning, op, operands, options, wanted, out)
    except NoKernel:
        if meaning != TENSOROPS:
            raise Unsupported from None
        return call_counterpart(op, operands, options, wanted, out)


cdef Node fixed_node(cnp.ndarray array):
    """The node of an array that will not change before it is read."""
    if array.ndim == 0 and cnp.PyArray_ISNOTSWAPPED(array):
        return cell_node(array.data, code_of(array.descr))
    return array_node(array)


cdef object run_now(Op op, list operands, tuple options, int wanted, object out):
    cdef list values = []
    cdef bint wraps = False
    cdef cnp.ndarray target
    for operand in operands:
        if isinstance(operand, Handle):
            operand, wraps = (<Handle>operand)._values(), True
        values.append(fixed_node(operand) if isinstance(operand, cnp.ndarray) else operand)
    cdef Node node = lower(op, values, options, wanted), value = node
    if out is not None:
        target = (<Handle>out).stored() if isinstance(out, Handle) else out
        check_destination(target)
        value = fitted(node, code_of(target.descr), (<object>target).shape)
    check_values(op, values, options, node, AT_ONCE)
    if out is not None:
        evaluate([], [new_write(target, value)], AT_ONCE)
        return out
    evaluate([node], [], AT_ONCE)
    if not wraps:
        return node.array if node.shape else node.array[()]
    cdef Handle tensor = new_handle(node.array, None, TENSOROPS)
    tensor.scalar = not node.shape
    return tensor


cdef object defer_and_record(
    Trace trace, Meaning meaning, Op op, list operands, tuple options, int wanted, object out
):
    if trace.recording.is_sketch:
        return sketch(trace, meaning, op, operands, options, wanted, out)
    sources = record_operands(trace, operands)
    try:
        result = defer(trace, meaning, op, operands, options, wanted, out)
    except BaseException:
        trace.observe()  # a body that catches this has learnt about shapes or values
        raise
    record_op(trace, meaning, op, sources, options, wanted, out, result)
    return result


cdef inline bint is_lazy(Trace trace, object operand) except -1:
    return isinstance(operand, Handle) and (<Handle>operand).trace is trace and (
        (<Handle>operand).lazy_node() is not None
    )


cdef inline bint has_no_memory(Trace trace, object out) except -1:
    """Whether it is a temporary that nothing shares, which can simply stand for a new value."""
    return is_lazy(trace, out) and (
        (<Handle>out).node.kind != VIEW and (<Handle>out).node.holders == 1
    )


cdef Node value_of(Node held):
    """Evaluation turns a view into a formula, so an op gets a view node of its own."""
    if held.kind != VIEW:
        return held
    cdef Node view = new_node(VIEW, held.code, held.shape)
    view.viewers, view.strides, view.appends_axis = held.viewers, held.strides, held.appends_axis
    view.spacing = held.spacing
    view.read_from(held.x, None, None)
    return view


cdef object operand_for_rules(Trace trace, object operand):
    if is_lazy(trace, operand):
        return value_of((<Handle>operand).node)
    if isinstance(operand, Handle):
        return trace.node_of((<Handle>operand).stored())
    if not isinstance(operand, cnp.ndarray):
        return operand
    return trace.node_of(operand) if (<cnp.ndarray>operand).ndim else fixed_node(operand)


cdef int check_copy(Op op, object source, cnp.ndarray target) except -1:
    """NumPy assigns along one axis with no temporary, so it may read what it has just written."""
    if target.ndim != 1 or op.row.rule not in ("assign", "masked_fill") or (
        not isinstance(source, Handle) or (<Handle>source).lazy_node() is not None
    ):
        return 0
    cdef cnp.ndarray array = (<Handle>source).stored()
    cdef Py_ssize_t stride = array.strides[array.ndim - 1] if array.ndim else 0
    if stride != target.strides[0] and stride * <double>target.strides[0] > 0 and (
        overlaps(array, target)
    ):
        raise Unsupported("NumPy's result depends on the order in which it copies")
    return 0


cdef object defer(
    Trace trace, Meaning meaning, Op op, list operands, tuple options, int wanted, object out
):
    # A commit outdates nodes that no Tensor holds, so all of those come before any node is made.
    for operand in operands:
        if isinstance(operand, cnp.ndarray):
            trace.prepare_read(operand, (<cnp.ndarray>operand).ndim > 0)
        elif isinstance(operand, Handle) and not is_lazy(trace, operand):
            trace.prepare_read((<Handle>operand).stored(), True)
    cdef cnp.ndarray target = None
    if out is not None and not has_no_memory(trace, out):
        target = (<Handle>out).stored() if isinstance(out, Handle) else out
        check_destination(target)
        if meaning != TENSOROPS:
            check_copy(op, operands[0], target)
        trace.prepare_write(target)

    cdef list values = operands[:]
    for i in range(len(values)):
        values[i] = operand_for_rules(trace, values[i])
    cdef Node node = lower_as(meaning, op, values, options, wanted), value = node, like
    if target is not None:
        if op.own_bits and node.kernel is not None and node.kernel.parameters and (
            spacing_of(target) > IN_ROWS
        ):
            raise LeftToNumPy  # which has other loops for such strides
        value = fitted(node, code_of(target.descr), (<object>target).shape)
    elif out is not None:
        like = (<Handle>out).node
        value = spread(fitted(node, like.code, like.shape), like.shape, like.strides)
    check_values(op, values, options, node, trace.runner)

    trace.own_results += meaning == NUMPY and op.own_bits and gives_own_bits(op, node)
    cdef bint is_small = is_too_small(trace, values, value, target)
    if not is_small:
        count_work(trace, op, values, node)
    if node.kernel is not None and node.kernel.may_raise:
        trace.compute_alone(node)  # so that its own statement raises
    if target is not None:
        trace.write(target, value)
    else:
        if out is None:
            out = new_handle(None, trace, meaning)
            (<Handle>out).scalar = not value.shape
        (<Handle>out).hold(value)
    if not is_small:
        trace.limit_growth(value)
        if target is not None:
            trace.end_statement()
    elif target is None:
        (<Handle>out).stored()
    else:
        trace.flush()  # a small write may be a flag that another thread is waiting for
    return out


cdef inline bint gives_own_bits(Op op, Node node) noexcept:
    return node.x is not None and max(node.size, node.x.size) >= FEWEST_WITH_OWN_BITS and (
        has_own_bits(op, node.code) or has_own_bits(op, node.x.code)
    ) and not op.only_zeros


cdef bint is_too_small(Trace trace, list values, Node result, cnp.ndarray target) except -1:
    """Whether the op is not worth putting off."""
    if target is not None:
        return cnp.PyArray_SIZE(target) < trace.smallest
    for value in values:
        if type(value) is Node and (
            (<Node>value).size >= trace.smallest or not (<Node>value).kind & (ARRAY | CONSTANT)
        ):
            return False
    return result.size < trace.smallest


cdef int count_work(Trace trace, Op op, list values, Node result) except -1:
    """The time that the op will take, and the small arrays that it keeps alive."""
    cdef cnp.ndarray array
    cdef Py_ssize_t size = result.size
    for value in values:
        size = max(size, (<Node>value).size if type(value) is Node else 0)
        if type(value) is Node and (<Node>value).kind == ARRAY:
            array = (<Node>value).array
            if cnp.PyArray_SIZE(array) <= LARGE_SIZE or (  # as the quick path's results are
                cnp.PyArray_NBYTES(array) <= 2 * DENSE_FACTOR * DEFERRED_SIZE
            ):
                trace.retained += cnp.PyArray_NBYTES(array)
    trace.cost += size * (MEMORY_COST + max(
        op.cost, 0 if result.kernel is None else result.kernel.cost
    ))
    if trace.watcher is not None:
        trace.watcher.defer()
    return 0
