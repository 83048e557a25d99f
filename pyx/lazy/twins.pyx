"""NumPy's function for an op, for operands that the engine must not or cannot take."""

from tensorops._core.dtypes cimport UNSET, dtype_of
from tensorops._core.handover cimport MAY_WRITE, hand_over
from tensorops._core.ops cimport op_named

import numpy as np

cdef dict NAMES = {"clamp": "clip"}
cdef set WITH_OUT = {"clip", "round"}


cdef object call_numpys_twin(Op op, list operands, tuple options, int wanted, object out):
    row = op_named(op.name[:2]).row if op.row.rule in ("value", "value_t") else op.row
    name = row.ufunc or NAMES.get(row.name, row.name)
    keywords = {option[0].lstrip("*"): value for option, value in zip(row.options, options)}
    if not hasattr(np, name) or keywords.pop("ties", "even") != "even" or name == "astype":
        kinds = [getattr(x, "dtype", None) if is_plain(x) else type(x).__name__ for x in operands]
        raise TypeError(
            f"not defined for {' and '.join(map(str, kinds))}, and NumPy has no such function"
        )
    keywords |= {} if wanted == UNSET else {"dtype": dtype_of(wanted)}
    function = getattr(np, name)
    if out is not None and (row.ufunc or name in WITH_OUT):
        return hand_over(function, tuple(operands), keywords | {"out": out}, MAY_WRITE)
    result = hand_over(function, tuple(operands), keywords, MAY_WRITE)
    if out is not None:
        hand_over(np.copyto, (out, result), None, MAY_WRITE)
        return out
    if op.row.rule == "value_t":
        return result.astype(getattr(operands[0], "dtype", type(operands[0])))
    return result


cdef bint is_plain(value) except -1:
    return type(value) is np.ndarray or type(value).__module__ == "tensorops"
