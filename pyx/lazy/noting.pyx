"""Add a call's ops to its recording."""

cimport numpy as cnp

from tensorops._core.node cimport broadcast
from tensorops._core.overlap cimport narrowed
from tensorops._core.tensors cimport tensor_of

import numpy as np

cnp.import_array()

cdef enum:
    LARGEST_CONSTANT = 32 << 20  # bytes that are worth copying to spare a batch its bodies


cdef list note_operands(Trace trace, list operands):
    """Their numbers. Whatever is not a stand-in becomes a constant, as it is now."""
    cdef list sources = []
    for operand in operands:
        if isinstance(operand, Handle) and (<Handle>operand).trace is trace:
            if not (<Handle>operand).number:
                trace.tape.spoil()
            sources.append((<Handle>operand).number - 1)
            continue
        operand = (<Handle>operand)._values() if isinstance(operand, Handle) else operand
        if isinstance(operand, cnp.ndarray):
            once = narrowed(operand)
            if once.nbytes > LARGEST_CONSTANT and trace.tape.refusal is None:
                trace.tape.spoil()
            elif not trace.tape.spoilt:
                copy = once.copy("K")
                operand = copy if once is operand else np.broadcast_to(copy, operand.shape)
        sources.append(-1 if trace.tape.spoilt else trace.tape.add_value(operand))
    return sources


cdef int note_op(
    Trace trace, object action, list sources, tuple options, int wanted, object out, Handle result
) except -1:
    if out is not None and not result.number:
        return trace.tape.spoil()
    if not trace.tape.spoilt:
        trace.tape.writes |= out is not None and result.array is not None
        result.number = 1 + trace.tape.add_step(
            action, sources, options, wanted, -1 if out is None else result.number - 1
        )
    return 0


cdef object sample_of(object operand):
    """As little as has the operand's part in the dtype rules."""
    if not isinstance(operand, (Handle, cnp.ndarray)):
        return operand
    return np.ones((0,) * operand.ndim, operand.dtype)


cdef Handle sketch(
    Trace trace, Op op, list operands, tuple options, int wanted, object out, Perform perform
):
    """Note an elementwise op without running it. Its result has a shape and a dtype only."""
    if op.row.options and op.row.options[0][0] == "axis" or out is not None and not (
        isinstance(out, Handle) and (<Handle>out).number > trace.tape.arguments
    ):
        trace.tape.spoil()
    cdef list sources = note_operands(trace, operands)
    cdef tuple shape = ()
    for operand in operands if out is None else [*operands, out]:
        if isinstance(operand, (Handle, cnp.ndarray)):
            own = operand._shape if isinstance(operand, Handle) else operand.shape
            shape = broadcast(shape, own)
    if out is not None and shape != out._shape:
        raise ValueError(f"a result of shape {shape} does not fit a destination of {out._shape}")
    sample = perform(op, [sample_of(x) for x in operands], options, wanted, sample_of(out))
    cdef Handle result = out
    if out is None:
        result = tensor_of(np.broadcast_to(np.zeros((), sample.dtype), shape), trace)
        result.scalar = not shape
    note_op(trace, op, sources, options, wanted, out, result)
    return result
