"""Choose an instruction set at import, and look kernels up in it."""

cimport cython

from tensorops._core.base.dtypes cimport FLOAT32, FLOAT64, INT64, NAMES, STRONG_CODES, TYPES

import importlib
import os

from tensorops._core.base.cpu import available_isas
from tensorops._core.kernels.pairwise import ADDRESSES as PAIRWISE_ADDRESSES

AVAILABLE_ISAS = available_isas()
ISA = os.environ.get("TENSOROPS_ISA") or AVAILABLE_ISAS[len(AVAILABLE_ISAS) - 1]
if ISA not in AVAILABLE_ISAS:
    raise ImportError(
        f"TENSOROPS_ISA is {ISA!r}, which is "
        + ("not available on this CPU" if ISA in ("avx2", "avx512") else "unknown")
        + f"; choose from {', '.join(AVAILABLE_ISAS)}"
    )

loops, support, chains = [
    importlib.import_module(f"tensorops._core.kernels.{name}_{ISA}")
    for name in ("loops", "support", "chains")
]
cdef dict ADDRESSES = loops.ADDRESSES | support.ADDRESSES | chains.ADDRESSES | PAIRWISE_ADDRESSES
cdef tuple CHAIN_CODES = (FLOAT32, FLOAT64)
cdef dict STEPS = {}  # by kernel: the type of chain, the form and the opcode of each
for (dtype, kernel), form, opcode in [(key[:2], key[2], n) for key, n in chains.OPCODES.items()]:
    STEPS.setdefault(kernel, []).append((CHAIN_CODES.index(NAMES.index(dtype)), form, opcode))


@cython.final
@cython.no_gc
cdef class Kernel:
    """A compiled loop, and what the engine needs to know of it."""


cdef void* address_of(str name, int code) except NULL:
    return <void*><size_t>ADDRESSES[f"{name} {NAMES[code]}"]


cdef Kernel bare_kernel(str name, Loop loop, float cost, bint takes_scalars):
    """One that is a step of no chain."""
    cdef Kernel kernel = Kernel.__new__(Kernel)
    cdef int chain, form
    kernel.name, kernel.loop, kernel.cost, kernel.takes_scalars = name, loop, cost, takes_scalars
    for chain in range(CHAIN_TYPES):
        for form in range(FORMS):
            kernel.opcodes[chain][form] = NO_STEP
    return kernel


cdef Kernel find_kernel(str name, int code, float cost=0.05, bint takes_scalars=False):
    """The kernel for inputs of that dtype; cost is for four-byte elements."""
    cdef Loop loop = <Loop>address_of(name, code)
    cdef Kernel kernel = bare_kernel(name, loop, cost * TYPES[code].size / 4, takes_scalars)
    cdef int chain, form
    for chain, letters, opcode in STEPS.get(f"{name} {NAMES[code]}", ()):
        form = sum([" ams".index(letter) << 2 * i for i, letter in enumerate(letters.rstrip(">"))])
        kernel.chains |= 1 << chain
        kernel.opcodes[chain][form], kernel.stores[chain] = opcode, letters.endswith(">")
        kernel.only_follows = kernel.stores[chain] and "a" not in letters
    return kernel


cdef int fill_tables() except -1:
    global COUNT
    cdef int code, size, chain
    COUNT = <Move>address_of("count", INT64)
    for code in range(STRONG_CODES):
        size = TYPES[code].size
        GATHER[size] = <Move>address_of("gather", TYPES[code].bits)
        SCATTER[size] = <Move>address_of("scatter", TYPES[code].bits)
        if 1 < size <= 8:
            SWAP[size] = <Loop>address_of("swap_bytes", TYPES[code].bits)
    for chain, code in enumerate(CHAIN_CODES if STEPS else ()):
        name, opcodes = NAMES[code], chains.OPCODES
        CHAINS[chain] = ChainType(
            <Loop>address_of("chain", code), <Loop>address_of("prefetching_chain", code),
            chains.STRIPS[name], TYPES[code].size,
            opcodes[name, "copy", "m"], opcodes[name, "copy", "s"], opcodes[name, "copy", "a>"],
            opcodes[name, "stream", "a>"], opcodes[name, "next_strip", ""], [
                [opcodes[name, "add_product", "amm"], opcodes[name, "add_product", "ams"]],
                [opcodes[name, "sub_product", "amm"], opcodes[name, "sub_product", "ams"]],
            ],
        )
    return 0


fill_tables()
