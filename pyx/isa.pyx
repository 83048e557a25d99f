"""Choose an instruction set at import, and look kernels up in it."""

cimport cython

from tensorops._core.dtypes cimport ITEMSIZE, NAMES

import importlib
import os

from tensorops._core.cpu import available_isas

AVAILABLE_ISAS = available_isas()
ISA = os.environ.get("TENSOROPS_ISA") or AVAILABLE_ISAS[len(AVAILABLE_ISAS) - 1]
if ISA not in AVAILABLE_ISAS:
    raise ImportError(
        f"TENSOROPS_ISA is {ISA!r}, which is "
        + ("not available on this CPU" if ISA in ("avx2", "avx512") else "unknown")
        + f"; choose from {', '.join(AVAILABLE_ISAS)}"
    )

cdef dict ADDRESSES = importlib.import_module(f"tensorops._core.kernels_{ISA}").ADDRESSES


@cython.final
@cython.no_gc
cdef class Kernel:
    """A compiled loop, and what the engine needs to know of it."""


cdef void* address_of(str name, int code) except NULL:
    return <void*><size_t>ADDRESSES[f"{name} {NAMES[code]}"]


cdef Kernel find_kernel(str name, int code, float cost=0.05, bint takes_scalars=False):
    """The kernel for inputs of that dtype; cost is for four-byte elements."""
    cdef Kernel kernel = Kernel.__new__(Kernel)
    kernel.name = name
    kernel.address = address_of(name, code)
    kernel.cost = cost * ITEMSIZE[code] / 4
    kernel.takes_scalars = takes_scalars
    return kernel
