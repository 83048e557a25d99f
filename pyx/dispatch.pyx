"""The general path of a call: convert the arguments, then run it, record it or hand it on."""

cimport numpy as cnp

from tensorops._core.calls cimport check_exponent, fitted, fixed_node, lowest_exponent
from tensorops._core.dtypes cimport code_of, is_weak
from tensorops._core.evaluate cimport evaluate, new_write
from tensorops._core.handle cimport Handle, tensor_of
from tensorops._core.lowering cimport lower
from tensorops._core.node cimport Node
from tensorops._core.operand cimport as_array, interceptor_of
from tensorops._core.ops cimport UNSET, op_named
from tensorops._core.overlap cimport check_destination
from tensorops._core.recording cimport record
from tensorops._core.trace cimport Trace

import numpy as np

from tensorops._core.ops import OPS

cnp.import_array()

cdef Op CLAMP = op_named("clamp")
cdef object GENERIC = np.generic
cdef tuple OUR_ERRORS = (TypeError, ValueError, OverflowError, MemoryError, BufferError)


cdef object call(Op op, tuple values, tuple options, object out, object dtype):
    try:
        return apply(op, values, options, out, dtype)
    except Exception as error:
        if type(error) in OUR_ERRORS:
            error.args = (f"{op.name}: {str(error).removeprefix(op.name + ': ')}",)
        else:
            error.add_note(f"in tensorops.{op.name}")
        raise


def call_op(str name, tuple values, tuple options=(), out=None, dtype=None):
    """Call an op of the table by name, with arguments as the handler of an interceptor got them."""
    return call(<Op?>OPS[name], values, options, out, dtype)


cdef object apply(Op op, tuple values, tuple options, object out, object dtype):
    cdef list operands = []
    cdef Trace trace = (<Handle>out).open_trace() if isinstance(out, Handle) else None
    cdef bint wraps = False
    for value in values:
        if isinstance(value, Handle):
            wraps = True
            if (<Handle>value).open_trace() is None:
                value = (<Handle>value).array
            elif trace is None:
                trace = (<Handle>value).trace
        elif not (is_weak(value) or value is None and op is CLAMP and operands):
            if not isinstance(value, (cnp.ndarray, GENERIC)):
                handler = interceptor_of(value)
                if handler is not None:
                    return handler(op.name, values, options, out, dtype)
            value = as_array(value)
        operands.append(value)

    cdef int wanted = UNSET if dtype is None else code_of(np.dtype(dtype))
    if out is None and dtype is not None and not np.dtype(dtype).isnative:
        raise TypeError(f"dtype {dtype} must be in native byte order")
    target = out if out is None or isinstance(out, Handle) else destination(out)
    if trace is not None:
        try:
            with trace.lock:
                result = record(trace, op, operands, options, wanted, target)
        except ValueError:
            trace.repeatable = False  # a body that catches this has learnt about shapes
            raise
        return result if out is None else out

    cdef Py_ssize_t i
    for i in range(len(operands)):
        if type(operands[i]) is cnp.ndarray:
            operands[i] = fixed_node(<cnp.ndarray>operands[i])
    cdef Node node = lower(op, operands, options, wanted)
    cdef Node lowest = lowest_exponent(op, node)
    if lowest is not None:
        evaluate([lowest], [], None)
        check_exponent(lowest)
    if out is not None:
        write_now((<Handle>out).array if isinstance(out, Handle) else target, node)
        return out
    evaluate([node], [], None)
    if not wraps:
        return node.array if node.shape else node.array[()]
    cdef Handle tensor = tensor_of(node.array)
    tensor.scalar = not node.shape
    return tensor


cdef cnp.ndarray destination(object out):
    if not isinstance(out, cnp.ndarray):
        raise TypeError(f"the destination must be a Tensor or an ndarray, not {type(out).__name__}")
    return as_array(out)


cdef int write_now(cnp.ndarray array, Node node) except -1:
    check_destination(array)
    return evaluate(
        [], [new_write(array, fitted(node, code_of(array.descr), (<object>array).shape))], None
    )
