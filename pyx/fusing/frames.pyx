"""What the locals of the running rewritten function hold. Helpers have no frames of their own."""

cimport numpy as cnp
from cpython.ref cimport Py_REFCNT

from tensorops._core.trace cimport has_work
from tensorops._core.values cimport UNKNOWN, is_pending, traits_of
from tensorops._core.watching cimport RAN_UNSEEN_CODE

import inspect
import sys
import types
import weakref

import numpy as np

cnp.import_array()

cdef int CO_OPTIMIZED = inspect.CO_OPTIMIZED
cdef set WITHOUT_FINALISER = {types.FunctionType, types.ModuleType, type, np.errstate}


cdef list values_of(tuple names):
    """Of those locals that are bound; of all for None."""
    frame = sys._getframe()
    found = frame.f_locals
    values = list(found.values()) if names is None else [found[n] for n in names if n in found]
    # Before Python 3.13 this is a copy, which would keep the values alive.
    if type(found) is dict and frame.f_code.co_flags & CO_OPTIMIZED:
        found.clear()
    return values


cdef int before_releasing(Tracer tracer, tuple names) except -1:
    """These locals are about to let go. A finaliser might change an array yet to be read."""
    if not has_work(tracer.trace):
        return 0
    cdef list values = values_of(names)
    cdef Py_ssize_t own
    for value in values:
        if is_pending(value) or type(value) in WITHOUT_FINALISER:
            continue
        if type(value) is cnp.ndarray and weakref.getweakrefcount(value) or (
            traits_of(list(value.values()) if type(value) is dict else value, 0) & UNKNOWN
        ):
            own = 1  # this loop's reference, and two for each local: its own and the list's
            for other in values:
                own += 2 * (other is value)
            other = None
            if Py_REFCNT(value) <= own:
                return tracer.barrier(RAN_UNSEEN_CODE, f"the end of a {type(value).__name__}")
    return 0


cdef bint holds_pending_values() except -1:
    for value in values_of(None):
        if is_pending(value):
            return True
    return False
