"""Carry out an op: now, or inside a fused call by adding it to the trace."""

cimport numpy as cnp

from tensorops._core.casting cimport fitted, spread
from tensorops._core.checks cimport check_values
from tensorops._core.counterparts cimport call_counterpart
from tensorops._core.dtypes cimport UNSET, code_of
from tensorops._core.evaluate cimport evaluate
from tensorops._core.handle cimport Handle, open_trace
from tensorops._core.job cimport AT_ONCE
from tensorops._core.meaning cimport check_copy, compare_as_floats, wrapping_dtype
from tensorops._core.node cimport ARRAY, CONSTANT, VIEW, Node, array_node, cell_node, new_node
from tensorops._core.noting cimport note_op, note_operands, sketch
from tensorops._core.ops cimport NoKernel, op_named
from tensorops._core.overlap cimport check_destination
from tensorops._core.passes cimport new_write
from tensorops._core.rules cimport lower
from tensorops._core.tensors cimport tensor_of

cnp.import_array()

cdef enum:
    LARGEST_UNCOUNTED = 256 << 10  # bytes of a result that the quick path may have made

cdef Op ASTYPE = op_named("astype")


cdef object perform(Op op, list operands, tuple options, int wanted, object out, Trace trace=None):
    """Operands are Handles, arrays, Python numbers or None; out is one of the first two or None."""
    for operand in operands:
        if isinstance(operand, Handle) and trace is None:
            trace = open_trace(<Handle>operand)
    if trace is None and isinstance(out, Handle):
        trace = open_trace(<Handle>out)
    try:
        if trace is None:
            return run_now(op, operands, options, wanted, out)
        if trace.as_numpy:
            take_numpys_meaning(trace, op, operands, wanted)
        if trace.recording is None:
            return record(trace, op, operands, options, wanted, out)
        return record_and_note(trace, op, operands, options, wanted, out)
    except NoKernel:
        return call_counterpart(op, operands, options, wanted, out, trace)


cdef int take_numpys_meaning(Trace trace, Op op, list operands, int wanted) except -1:
    cdef int between = wrapping_dtype(op, operands, wanted)
    if between != UNSET:
        operands[0] = perform(ASTYPE, [operands[0]], (False,), between, None, trace)
    return compare_as_floats(op, operands)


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
    cdef Handle tensor = tensor_of(node.array, None)
    tensor.scalar = not node.shape
    return tensor


cdef object run_on_samples(Op op, list operands, tuple options, int wanted, object out):
    return perform(op, operands, options, wanted, out)


cdef object record_and_note(
    Trace trace, Op op, list operands, tuple options, int wanted, object out
):
    if trace.recording.is_sketch:
        return sketch(trace, op, operands, options, wanted, out, run_on_samples)
    sources = note_operands(trace, operands)
    try:
        result = record(trace, op, operands, options, wanted, out)
    except BaseException:
        trace.observe()  # a body that catches this has learnt about shapes or values
        raise
    note_op(trace, op, sources, options, wanted, out, result)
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


cdef object record(Trace trace, Op op, list operands, tuple options, int wanted, object out):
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
        if trace.as_numpy:
            check_copy(op, operands[0], target)
        trace.prepare_write(target)

    cdef list values = operands[:]
    for i in range(len(values)):
        values[i] = operand_for_rules(trace, values[i])
    cdef Node node = lower(op, values, options, wanted), value = node, like
    if target is not None:
        value = fitted(node, code_of(target.descr), (<object>target).shape)
    elif out is not None:
        like = (<Handle>out).node
        value = spread(fitted(node, like.code, like.shape), like.shape, like.strides)
    check_values(op, values, options, node, trace.runner)

    cdef bint is_small = is_too_small(trace, values, value, target)
    if not is_small:
        count_sources(trace, values)
    if node.kernel is not None and node.kernel.may_raise:
        trace.may_raise = (trace.may_raise or []) + [node]
    if target is not None:
        trace.write(target, value)
    else:
        if out is None:
            out = tensor_of(None, trace)
            (<Handle>out).scalar = not value.shape
        (<Handle>out).hold(value)
    if not is_small:
        trace.limit_growth(value)
    elif target is None:
        (<Handle>out).stored()
    else:
        trace.flush()  # a small write may be a flag that another thread is waiting for
    return out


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


cdef int count_sources(Trace trace, list values) except -1:
    cdef cnp.ndarray array
    for value in values:
        if type(value) is Node and (<Node>value).kind == ARRAY:
            array = (<Node>value).array
            if cnp.PyArray_NBYTES(array) <= LARGEST_UNCOUNTED:
                trace.retained += cnp.PyArray_NBYTES(array)
    if trace.watcher is not None:
        trace.watcher.record()
    return 0
