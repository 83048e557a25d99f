from kernels.signatures cimport Loop
from tensorops._core.dtypes cimport STRONG_CODES
from tensorops._core.ops cimport Op

cdef struct Shortcut:  # one kernel, with at most one cast before it for each input and one after
    Py_ssize_t known
    Loop loop  # null if the op needs more
    Loop[2] before
    Loop after
    int result
    bint takes_scalars, is_bare  # the last if it has no casts
    float cost
    int traffic  # bytes an element

cdef int find_shortcut(Op op, int x, int y) except -1


cdef inline Shortcut* shortcut_of(Op op, int x, int y) except NULL:
    cdef Shortcut* shortcut = <Shortcut*>op.shortcuts + x * STRONG_CODES + y
    if not shortcut.known:
        find_shortcut(op, x, y)
    return shortcut
