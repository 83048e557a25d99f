"""Carry out an op: at once, or inside a fused call by adding it to the trace."""

cimport numpy as cnp

from base.locks cimport acquire, release
from tensorops._core.casting cimport fitted, spread
from tensorops._core.checks cimport check_values
from tensorops._core.dtypes cimport code_of
from tensorops._core.evaluate cimport evaluate
from tensorops._core.handle cimport Handle, open_trace
from tensorops._core.job cimport AT_ONCE
from tensorops._core.journal cimport READ_A_LARGE_ARRAY, WROTE_TO_AN_ARRAY
from tensorops._core.node cimport (
    ARRAY, CONSTANT, REDUCTION, VIEW, Node, array_node, cell_node, new_node,
)
from tensorops._core.noting cimport note_op, note_operands, sketch
from tensorops._core.ops cimport NoKernel
from tensorops._core.overlap cimport check_destination, span_of
from tensorops._core.passes cimport new_write
from tensorops._core.rules cimport lower
from tensorops._core.tensors cimport new_tensor, tensor_of
from tensorops._core.trace cimport Trace, meets
from tensorops._core.twins cimport call_numpys_twin

cnp.import_array()

cdef enum:
    LARGEST_COPIED = 64 * 1024  # bytes of a plain array


cdef object perform(Op op, list operands, tuple options, int wanted, object out):
    """Operands are Handles, arrays, Python numbers or None; out is one of the first two or None."""
    cdef Trace trace = open_trace(<Handle>out) if isinstance(out, Handle) else None
    cdef Py_ssize_t i
    for i in range(len(operands)):
        if isinstance(operands[i], Handle) and open_trace(<Handle>operands[i]) is not None:
            if trace is None:
                trace = (<Handle>operands[i]).trace
            elif (<Handle>operands[i]).trace is not trace:
                # Before taking a lock, since no thread may hold two.
                operands[i] = (<Handle>operands[i])._values()
    try:
        if trace is None:
            return run_now(op, operands, options, wanted, out)
        if trace.tape is not None and trace.tape.refusal is not None:
            return sketch(trace, op, operands, options, wanted, out, perform)
        result = record_if_open(trace, op, operands, options, wanted, out)
        return perform(op, operands, options, wanted, out) if result is None else result
    except NoKernel:
        return call_numpys_twin(op, operands, options, wanted, out)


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


cdef object record_if_open(
    Trace trace, Op op, list operands, tuple options, int wanted, object out
):
    """None if the call ended while this thread waited for its lock."""
    acquire(&trace.lock)
    try:
        if not trace.is_open:
            return None
        if trace.tape is None:
            return record(trace, op, operands, options, wanted, out)
        sources = note_operands(trace, operands)
        try:
            result = record(trace, op, operands, options, wanted, out)
        except BaseException:
            trace.observe()  # a body that catches this has learnt about shapes or values
            raise
        note_op(trace, op, sources, options, wanted, out, result)
        return result
    finally:
        release(&trace.lock)


cdef cnp.ndarray array_to_read(Trace trace, object operand):
    """The operand's array, made ready; None for a number, or for a Tensor that has none."""
    cdef Handle tensor
    if isinstance(operand, Handle):
        tensor = <Handle>operand
        if tensor.trace is not trace:
            operand = tensor._values()
        elif tensor.lazy_node() is not None or tensor.array is None:
            return None
        else:
            trace.prepare_read(tensor.array, is_ours(trace, tensor))
            return tensor.array
    if isinstance(operand, cnp.ndarray):
        trace.prepare_read(<cnp.ndarray>operand, False)
        return <cnp.ndarray>operand
    return None


cdef inline bint is_ours(Trace trace, object operand) except -1:
    """Whether the trace sees every change to it."""
    return isinstance(operand, Handle) and (<Handle>operand).trace is trace and not (
        trace.exposures and (<Handle>operand).array is not None
        and trace.is_exposed((<Handle>operand).array)
    )


cdef inline bint has_no_memory(Trace trace, object out) except -1:
    """Whether it is a temporary that nothing shares, which can simply stand for a new value."""
    if not isinstance(out, Handle) or (<Handle>out).trace is not trace:
        return False
    cdef Node node = (<Handle>out).lazy_node()
    return node is not None and node.kind != VIEW and node.holders == 1


cdef Node value_of(Node held):
    """Evaluation turns a view into a formula, so an op gets a view node of its own."""
    if held.kind != VIEW:
        return held
    cdef Node view = new_node(VIEW, held.code, held.shape)
    view.viewers, view.strides, view.appends_axis = held.viewers, held.strides, held.appends_axis
    view.read_from(held.x, None, None)
    return view


cdef object record(Trace trace, Op op, list operands, tuple options, int wanted, object out):
    # A commit outdates nodes that no Tensor holds, so all of those come before any node is made.
    cdef list arrays = [array_to_read(trace, operand) for operand in operands]
    cdef cnp.ndarray target = None, array
    if out is not None and not has_no_memory(trace, out):
        target = (<Handle>out).stored() if isinstance(out, Handle) else out
        check_destination(target)
        trace.prepare_write(target)

    cdef list values = [], plain = []
    cdef Py_ssize_t size = 0 if target is None else cnp.PyArray_SIZE(target)
    cdef bint is_small = out is None or target is not None, is_urgent = False
    cdef Node node
    cdef Py_ssize_t i
    for i in range(len(operands)):
        operand, array = operands[i], <cnp.ndarray>arrays[i]
        if array is not None and is_ours(trace, operand):
            node = trace.node_of(array)
        elif array is not None:
            node = fixed_node(array)
            plain.append(node)
            is_urgent |= cnp.PyArray_NBYTES(array) > LARGEST_COPIED
        elif not isinstance(operand, Handle):
            values.append(operand)
            continue
        elif (<Handle>operand).node is None:
            node = array_node((<Handle>operand).array) if (<Handle>operand).array is not None else (
                cell_node(&(<Handle>operand).value, (<Handle>operand).code)
            )
        else:
            node = value_of((<Handle>operand).node)
        values.append(node)
        is_small &= node.kind == ARRAY or node.kind == CONSTANT
        size = max(size, node.size)
    node = lower(op, values, options, wanted)
    if node.kind == REDUCTION:
        is_small = node.x.size < trace.smallest and out is None
    else:
        is_small &= max(size, node.size) < trace.smallest
    cdef Node value = node, like = None if out is None or target is not None else (<Handle>out).node
    if target is not None:
        value = fitted(node, code_of(target.descr), (<object>target).shape)
    elif like is not None:
        value = spread(fitted(node, like.code, like.shape), like.shape, like.strides)
    check_values(op, values, options, node, trace.runner)

    cdef bint writes_out = target is not None and not is_ours(trace, out)
    cdef bint at_once = is_small or is_urgent or writes_out
    if not at_once:
        keep_sources(trace, values, plain)
    if target is None:
        out = result_of(trace, value, out, at_once)
    elif is_small and not meets(&trace.read, span_of(target)) and not trace.writes:
        evaluate([], [new_write(target, value)], trace.runner)
    else:
        trace.write(target, value)
        if at_once:
            trace.commit()
    if writes_out:
        trace.observe()
        trace.stop(WROTE_TO_AN_ARRAY, None)
    elif is_urgent:
        trace.stop(READ_A_LARGE_ARRAY, None)
    if not at_once:
        trace.limit_growth(value)
    return out


cdef int keep_sources(Trace trace, list values, list plain) except -1:
    """For an op that is to run later. A plain array may change by then, so it is copied."""
    cdef Node node
    for node in plain:
        if node.kind == ARRAY:
            node.array = cnp.PyArray_NewCopy(node.array, cnp.NPY_KEEPORDER)
    for value in values:
        if type(value) is Node and (<Node>value).kind == ARRAY:
            node = <Node>value
            if value not in plain:
                trace.note_read(node.array)
            if cnp.PyArray_NBYTES(node.array) <= LARGEST_COPIED:
                trace.retained += cnp.PyArray_NBYTES(node.array)
    return 0


cdef Handle result_of(Trace trace, Node value, Handle out, bint at_once):
    """`out` is None, or a temporary that has no memory."""
    if out is None:
        out = new_tensor(trace)
        out.scalar = not value.shape
    if at_once:
        trace.compute(value)
    if at_once and out.node is None:
        out.array = value.array
    else:
        out.hold(value)
    return out
