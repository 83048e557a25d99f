from tensorops._core.kernels.signatures cimport Loop
from tensorops._core.base.dtypes cimport STRONG_CODES
from tensorops._core.graph.ops cimport Op

cdef struct Shortcut:  # one kernel, with at most one cast before it for each input and one after
    Py_ssize_t known
    Loop loop  # null if the op needs more
    Loop[2] before
    Loop after
    int result
    bint takes_scalars, is_bare  # the last if it has no casts
    float cost
    int traffic  # bytes an element

cdef int find_shortcut(Shortcut* shortcut, Op op, int x, int y, bint is_numpys) except -1


cdef inline Shortcut* shortcut_of(Op op, int x, int y, bint is_numpys) except NULL:
    """For NumPy code, it holds where the op's own bits are allowed."""
    cdef Shortcut* shortcut = <Shortcut*>op.shortcuts + (x * STRONG_CODES + y) * 2 + is_numpys
    if not shortcut.known:
        find_shortcut(shortcut, op, x, y, is_numpys)
    return shortcut
