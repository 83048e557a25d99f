"""The lock that guards all shared state, with or without the GIL.

docs/architecture.md lists that state. A lock needs no setting up, may be taken again by its
owner, and costs one atomic instruction when it is free.
"""

from cpython.pythread cimport PyThread_get_thread_ident

from tensorops._core.base.intrinsics cimport atomic_claim, atomic_load, atomic_store
from tensorops._core.base.system cimport nap

cdef struct Lock:
    Py_ssize_t owner
    int depth


cdef inline void acquire(Lock* lock) noexcept:
    cdef Py_ssize_t thread = <Py_ssize_t>PyThread_get_thread_ident()
    if atomic_load(&lock.owner) != thread:
        while not atomic_claim(&lock.owner, thread):
            with nogil:
                nap()
    lock.depth += 1


cdef inline void release(Lock* lock) noexcept:
    lock.depth -= 1
    if not lock.depth:
        atomic_store(&lock.owner, 0)
