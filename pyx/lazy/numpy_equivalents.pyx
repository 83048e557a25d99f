"""NumPy's function for an op: for operands that the engine must not or cannot take."""

from tensorops._core.base.dtypes cimport UNSET, dtype_of
from tensorops._core.lazy.numpy_calls cimport MAY_WRITE, READS, hand_over
from tensorops._core.graph.ops cimport op_named

import importlib
import operator

import numpy as np

cdef dict NAMES = {"clamp": "clip"}
cdef set WITH_OUT = {"clip", "round"}


cdef tuple counterpart(Op op, tuple options, int wanted):
    """The function or None, its keywords, and whether it takes ``out``."""
    row = op_named(op.name[:2]).row if op.row.rule in ("value", "value_t") else op.row
    name = row.ufunc or NAMES.get(row.name, row.name)
    keywords = {option[0].lstrip("*"): value for option, value in zip(row.options, options)}
    if keywords.pop("ties", "even") != "even" or name in ("astype", "full_like", "roll", "take"):
        return None, None, False
    keywords |= {} if wanted == UNSET else {"dtype": dtype_of(wanted)}
    return getattr(np, name, None), keywords, row.ufunc or name in WITH_OUT


cdef object call_counterpart(Op op, list operands, tuple options, int wanted, object out):
    function, keywords, takes_out = counterpart(op, options, wanted)
    if function is None:
        kinds = [getattr(x, "dtype", None) if is_plain(x) else type(x).__name__ for x in operands]
        raise TypeError(
            f"not defined for {' and '.join(map(str, kinds))}, and NumPy has no such function"
        )
    if out is not None and takes_out:
        return hand_over(function, tuple(operands), keywords | {"out": out}, MAY_WRITE)
    result = hand_over(function, tuple(operands), keywords, READS)
    if out is not None:
        hand_over(np.copyto, (out, result), None, MAY_WRITE)
        return out
    if op.row.rule == "value_t":
        return result.astype(getattr(operands[0], "dtype", type(operands[0])))
    return result


cdef int raise_events(Op op, list operands, tuple options, int wanted, object out) except -1:
    """Kernels report no floating-point events, so NumPy computes a result that is dropped."""
    function, keywords, takes_out = counterpart(op, options, wanted)
    if function is None or op.predicate or len(operands) > len(op.row.operands):
        return 0
    if out is not None and takes_out:
        keywords["out"] = np.empty(out.shape, out.dtype)
    try:
        hand_over(function, tuple(operands), keywords, READS)
    except (TypeError, ValueError, OverflowError):
        pass  # the op itself says what is wrong, if anything is
    return 0


cdef object in_numpy(Op op, list operands, tuple options, int wanted):
    """A recorded elementwise op of NumPy code, as that code would have run on any array type."""
    x = operands[0]
    if op.row.rule in ("astype", "assign", "copy_in_c_order"):
        order = "C" if op.row.rule == "copy_in_c_order" else "K"
        return np.asanyarray(x).astype(dtype_of(wanted), order)
    if op.row.rule == "full_like":
        return np.full_like(operands[1], x, dtype_of(wanted))
    if op.row.special:
        function = getattr(importlib.import_module("scipy.special"), op.row.special)
        return function(*operands, dtype=None if wanted == UNSET else dtype_of(wanted))
    if op.row.operator and wanted == UNSET and type(x) is not np.ndarray:  # masked, say
        return getattr(operator, f"__{op.row.operator}__")(*operands)
    return call_counterpart(op, operands, options, wanted, None)


cdef bint is_plain(value) except -1:
    return type(value) is np.ndarray or type(value).__module__ == "tensorops"
