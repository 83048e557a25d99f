"""A call inside a fused function: add it to the trace, and run only what cannot wait."""

cimport numpy as cnp

from tensorops._core.calls cimport check_exponent, fitted, fixed_node, lowest_exponent
from tensorops._core.dtypes cimport DTYPES, code_of
from tensorops._core.handle cimport Handle, stand_in
from tensorops._core.lowering cimport lower
from tensorops._core.node cimport ARRAY, REDUCTION, Node
from tensorops._core.ops cimport UNSET, op_named
from tensorops._core.overlap cimport check_destination

cnp.import_array()

cdef enum:
    LARGEST_COPIED = 64 * 1024  # bytes of a plain array


cdef object record(Trace trace, Op op, list operands, tuple options, int wanted, object out):
    """Operands are Handles, arrays, Python numbers or None; out is one of the first two or None."""
    # A commit outdates nodes that no Tensor holds, so all of those come before any node is made.
    cdef Py_ssize_t i
    for i in range(len(operands)):
        operands[i] = prepared(trace, operands[i])
    target = None if out is None else prepared_destination(trace, out)

    cdef bint urgent = False
    cdef list values = []
    for i, operand in enumerate(operands):
        if isinstance(operand, Handle):
            operand = trace.forwarded((<Handle>operand).node)
        elif isinstance(operand, cnp.ndarray):
            urgent |= cnp.PyArray_NBYTES(operand) > LARGEST_COPIED and trace.refusal is None
            operands[i] = captured(trace, operand)
            operand = fixed_node(operands[i])
        values.append(operand)
    cdef Node node = lower(op, values, options, wanted)
    cdef Node lowest = lowest_exponent(op, node)
    if lowest is not None and trace.refusal is None:
        trace.repeatable = False
        trace.compute(lowest)
        check_exponent(lowest)

    if target is not None:
        store(trace, target, node, urgent)
    else:
        out = stand_in(node, trace)
        (<Handle>out).scalar = not node.shape
        if urgent:
            trace.compute(node)
    if trace.tape is not None:
        dtype = None if wanted == UNSET else DTYPES[wanted]
        trace.tape.append((op.name, operands, options, target, dtype, out))
    trace.limit_memory(node)
    return out


cdef cnp.ndarray captured(Trace trace, cnp.ndarray array):
    """A plain array as a new object, which no argument can be: a copy if it is small."""
    if trace.captured is not None:
        trace.captured.append(array)
    if cnp.PyArray_NBYTES(array) > LARGEST_COPIED:
        return array.view()
    trace.retained += cnp.PyArray_NBYTES(array)
    return cnp.PyArray_NewCopy(array, cnp.NPY_KEEPORDER)


cdef inline bint is_ours(Trace trace, Handle tensor) except -1:
    """Whether the trace sees every change to the Tensor."""
    return tensor.trace is trace and not (
        trace.exposed and tensor.node.kind == ARRAY and trace.is_exposed(tensor.node.array)
    )


cdef object prepared(Trace trace, object operand):
    """The operand as a Handle of this trace, an up-to-date plain array, or a number."""
    cdef Handle tensor
    if isinstance(operand, Handle):
        tensor = <Handle>operand
        if is_ours(trace, tensor):
            if tensor.node.kind == REDUCTION:
                trace.compute(tensor.node)
            elif tensor.node.kind == ARRAY:
                trace.prepare_read(tensor.node.array, True)
            return tensor
        operand = tensor._values()
    if isinstance(operand, cnp.ndarray):
        trace.prepare_read(<cnp.ndarray>operand, False)
    return operand


cdef object prepared_destination(Trace trace, object out):
    if isinstance(out, Handle) and not is_ours(trace, out):
        out = (<Handle>out)._lend()
    elif isinstance(out, Handle) and (<Handle>out).node.kind == REDUCTION:
        trace.compute((<Handle>out).node)
    cdef cnp.ndarray array = (<Handle>out).node.array if isinstance(out, Handle) else out
    if array is not None:
        if trace.refusal is not None:
            raise trace.refusal
        check_destination(array)
        trace.prepare_write(array)
    return out


cdef int store(Trace trace, object target, Node node, bint urgent) except -1:
    cdef Handle tensor
    if not isinstance(target, Handle):
        trace.repeatable = False
        trace.write(target, fitted(node, code_of(target.dtype), target.shape))
        return trace.commit()
    tensor = <Handle>target
    node = fitted(node, tensor.node.code, tensor.node.shape)
    if tensor.node.kind == ARRAY:
        trace.write(tensor.node.array, node)
        return trace.commit() if urgent else 0
    # Nothing shares a temporary's memory, so it can simply stand for its new value.
    if node.shape != tensor.node.shape:
        node = spread(node, tensor.node)
    tensor.stand_for(node, trace)
    return trace.compute(node) if urgent else 0


cdef Node spread(Node node, Node like):
    """The node's value at the other's shape."""
    return lower(op_named("where"), [1, node, like], (), UNSET)
