"""Add a call's ops to its recording."""

cimport numpy as cnp

from tensorops._core.base.dtypes cimport dtype_of
from tensorops._core.graph.node cimport array_node, broadcast
from tensorops._core.plan.overlap cimport narrowed
from tensorops._core.graph.lowering cimport lower
from tensorops._core.lazy.array_types cimport new_handle

import numpy as np

cnp.import_array()

cdef enum:
    LARGEST_CONSTANT = 32 << 20  # bytes that are worth copying to spare a batch its bodies


cdef list record_operands(Trace trace, list operands):
    """Their numbers. An array from anywhere else becomes a constant, as it is now."""
    cdef list sources = []
    for operand in operands:
        if isinstance(operand, Handle) and (<Handle>operand).number:
            sources.append((<Handle>operand).number - 1)
            continue
        if isinstance(operand, Handle):
            if (<Handle>operand).trace is not None and (
                (<Handle>operand).settled is None or (<Handle>operand).array is None
            ):
                trace.recording.spoil()
            operand = (<Handle>operand).array
        if isinstance(operand, cnp.ndarray):
            trace.recording.borrowed.append(operand)
            if trace.prepare_read(operand):
                trace.recording.spoil()
            once = narrowed(operand)
            if once.nbytes > LARGEST_CONSTANT and not trace.recording.is_sketch:
                trace.recording.spoil()
            elif not trace.recording.spoilt:
                copy = once.copy("K")
                operand = copy if once is operand else np.broadcast_to(copy, operand.shape)
        sources.append(-1 if trace.recording.spoilt else trace.recording.add_value(operand))
    return sources


cdef int record_op(
    Trace trace, Meaning meaning, object action, list sources, tuple options, int wanted,
    object out, object made,
) except -1:
    if out is not None and not (isinstance(out, Handle) and (<Handle>out).number):
        return trace.recording.spoil()
    cdef Handle result = made
    if not trace.recording.spoilt:
        trace.recording.writes |= out is not None and result.array is not None
        result.number = 1 + trace.recording.add_step(
            action, sources, options, wanted, -1 if out is None else result.number - 1, meaning
        )
    return 0


cdef object sample_of(object operand):
    """As little as has the operand's part in the dtype rules."""
    if not isinstance(operand, (Handle, cnp.ndarray)):
        return operand
    return array_node(np.ones((0,) * operand.ndim, operand.dtype))


cdef Handle sketch(
    Trace trace, Meaning meaning, Op op, list operands, tuple options, int wanted, object out
):
    """Note an elementwise op without running it. Its result has a shape and a dtype only."""
    if out is not None or any([option[0] == "axis" for option in op.row.options]):
        trace.recording.spoil()
    cdef list sources = record_operands(trace, operands)
    cdef tuple shape = ()
    for operand in operands:
        if isinstance(operand, (Handle, cnp.ndarray)):
            own = operand._shape if isinstance(operand, Handle) else operand.shape
            shape = broadcast(shape, own)
    dtype = dtype_of(lower(op, [sample_of(x) for x in operands], options, wanted).code)
    cdef Handle result = new_handle(np.broadcast_to(np.zeros((), dtype), shape), trace, meaning)
    result.scalar = not shape
    record_op(trace, meaning, op, sources, options, wanted, None, result)
    return result
