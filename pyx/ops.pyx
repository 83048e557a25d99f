"""The rows of the op table as objects that know their kernels and dtype rules."""

cimport cython

from tensorops._core.dtypes cimport DTYPES, NAMES, code_of
from tensorops._core.isa cimport find_kernel

import numpy as np

from tensorops._table import INTERNAL, PUBLIC

cdef tuple RESOLVABLE = (*DTYPES, int, float)
cdef tuple DESCRIPTIONS = (*NAMES, "a Python int", "a Python float")


@cython.final
cdef class Op:
    def __init__(self, row):
        self.name, self.row, self.predicate = row.name, row, row.predicate
        self.ufunc = getattr(np, row.ufunc or row.like, None)
        self.kernels, self.resolved = [None] * len(NAMES), {}

    cdef Kernel kernel(self, int code):
        if self.kernels[code] is None:
            self.kernels[code] = find_kernel(self.name, code, self.row.cost, self.row.takes_scalars)
        return <Kernel>self.kernels[code]

    cdef (int, int, int) resolve(self, int x, int y, int wanted) except *:
        """The dtypes that NumPy would give x, y and the result."""
        key = (x * 16 + y + 1) * 16 + wanted + 1
        codes = self.resolved.get(key)
        if codes is None:
            operands = [x] if y == UNSET else [x, y]
            codes = self.resolved[key] = ask_numpy(self.ufunc, operands, wanted)
        return <int>(<tuple>codes)[0], <int>(<tuple>codes)[1], <int>(<tuple>codes)[2]


cdef tuple ask_numpy(ufunc, list operands, int wanted):
    try:
        *taken, result = ufunc.resolve_dtypes(
            (*[RESOLVABLE[code] for code in operands], None),
            signature=(*[None] * len(operands), None if wanted == UNSET else DTYPES[wanted]),
        )
    except TypeError:
        raise TypeError(
            f"not defined for {' and '.join([DESCRIPTIONS[code] for code in operands])}"
            + ("" if wanted == UNSET else f" with dtype={NAMES[wanted]}")
        ) from None
    return code_of(taken[0]), code_of(taken[len(taken) - 1]), code_of(result)


OPS = {row.name: Op(row) for row in (*PUBLIC, *INTERNAL)}


cdef Op op_named(str name):
    return OPS[name]


cdef Op op
for op in OPS.values():
    op.on_bool = op if op.row.types == "bool" else OPS.get(op.row.on_bool)
