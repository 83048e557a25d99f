"""The rows of the op table as objects that know their kernels and dtype rules."""

cimport cython

from tensorops._core.base.dtypes cimport (
    COMPLEX, FLOATING, NAMES, STRONG_CODES, UNSET, code_of, dtype_of, is_complex,
)
from tensorops._core.kernels.isa cimport find_kernel

import numpy as np

from tensorops._table import DTYPES, INTERNAL, PUBLIC

cdef tuple WEAK_TYPES = (int, float, complex)
cdef tuple DESCRIPTIONS = (*NAMES, "a Python int", "a Python float", "a Python complex")
# For a dtype that NumPy lacks, the one whose place it takes in NumPy's rules.
cdef dict STAND_INS = {
    code: NAMES.index(row.promotes_like) for code, row in enumerate(DTYPES) if row.promotes_like
}


class NoKernelError(TypeError):
    """The op has no kernel for complex numbers, so NumPy's own loop is to run it."""


NoKernel = NoKernelError


@cython.final
cdef class Op:
    def __init__(self, row):
        self.name, self.row, self.binary = row.name, row, len(row.operands) == 2
        self.predicate, self.divides, self.cost = row.predicate, row.divides, row.cost
        self.is_total = row.fold is not None and row.fold.total == "widest"
        self.ufunc = getattr(np, row.ufunc or row.like, None)
        self.own_bits = {"": 0, "complex": COMPLEX}.get(row.own_bits, FLOATING)
        self.only_zeros = row.own_bits == "zeros"
        self.kernels, self.resolved = [None] * STRONG_CODES, {}

    def __reduce__(self):
        return named, (self.name,)

    cdef Kernel kernel(self, int code):
        if self.kernels[code] is None:
            if is_complex(code) and not self.row.on_complex:
                raise NoKernel(f"not defined for {NAMES[code]}")
            kernel = find_kernel(self.name, code, self.row.cost, self.row.scalars)
            kernel.predicate, self.kernels[code] = self.predicate, kernel
        return <Kernel>self.kernels[code]

    cdef (int, int, int) resolve(self, int x, int y, int wanted) except *:
        """The dtypes that NumPy would give x, y and the result."""
        cdef int packed = self.usual[x][y + 1] if wanted == UNSET else 0
        if packed:
            return packed & 31, packed >> 5 & 31, packed >> 10 & 31
        key = (x * 32 + y + 1) * 32 + wanted + 1
        codes = self.resolved.get(key)
        if codes is None:
            operands = [x] if y == UNSET else [x, y]
            codes = self.resolved[key] = promote(self.ufunc, operands, wanted)
        if wanted == UNSET:
            self.usual[x][y + 1] = codes[0] | codes[1] << 5 | codes[2] << 10 | 1 << 15
        return <int>(<tuple>codes)[0], <int>(<tuple>codes)[1], <int>(<tuple>codes)[2]


cdef tuple promote(ufunc, list operands, int wanted):
    try:
        codes = ask_numpy(
            ufunc, [STAND_INS.get(code, code) for code in operands], STAND_INS.get(wanted, wanted)
        )
    except TypeError:
        raise TypeError(
            f"not defined for {' and '.join([DESCRIPTIONS[code] for code in operands])}"
            + ("" if wanted == UNSET else f" with dtype={NAMES[wanted]}")
        ) from None
    for own, other in STAND_INS.items():
        if wanted == own or own in operands and wanted != other:
            # Neither of the two holds the other, so together they give what both compute in.
            mixed = other in operands and wanted != own
            codes = [
                (TYPES[own].carrier if mixed else own) if code == other else code for code in codes
            ]
    return codes[0], codes[len(codes) - 2], codes[len(codes) - 1]


cdef list ask_numpy(ufunc, list operands, int wanted):
    given = [
        dtype_of(code) if code < STRONG_CODES else WEAK_TYPES[code - STRONG_CODES]
        for code in operands
    ]
    signature = (*[None] * len(operands), None if wanted == UNSET else dtype_of(wanted))
    return [code_of(dtype) for dtype in ufunc.resolve_dtypes((*given, None), signature=signature)]


OPS = {row.name: Op(row) for row in (*PUBLIC, *INTERNAL)}


cdef Op op_named(str name):
    return OPS[name]


def named(name):
    """The op, as pickles of Dask's tasks find it."""
    return op_named(name)


cdef Op op
for op in OPS.values():
    op.on_bool = op if op.row.types == "bool" else OPS.get(op.row.on_bool)
    op.on_bits = OPS.get(op.row.on_bits)
