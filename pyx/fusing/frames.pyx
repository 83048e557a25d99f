"""What the locals of the running rewritten function hold. Helpers have no frames of their own."""

cimport numpy as cnp
from cpython.object cimport PyTypeObject
from cpython.ref cimport Py_REFCNT

from tensorops._core.fusing.special_methods cimport looked_up
from tensorops._core.lazy.trace cimport has_work
from tensorops._core.fusing.values cimport UNKNOWN, is_pending, traits_of
from tensorops._core.lazy.watcher cimport RAN_UNSEEN_CODE

import gc
import inspect
import sys
import types
import weakref

import numpy as np

cnp.import_array()

cdef extern from "locals.h":
    object get_local(object name, object otherwise)
    int put_local(object name, object value) except -1

cdef enum:
    DEEPEST = 2  # of instances inside instances, that are looked through

cdef set WITHOUT_FINALISER = {int, float, types.FunctionType, types.ModuleType, type, np.errstate}
cdef object count_weak_references = weakref.getweakrefcount
cdef object NEW_OBJECT = object.__dict__["__new__"]
cdef type IN_PYTHON = type("InPython", (), {})


cdef object local_or(object name, object otherwise):
    return get_local(name, otherwise)


cdef int set_local(object name, object value) except -1:
    return put_local(name, value)


cdef bint ends_quietly(object value) except -1:
    """Whether it is of a class written in Python, and no code runs for its own end."""
    kind = type(value)
    return looked_up(kind, "__new__") is NEW_OBJECT and looked_up(kind, "__del__") is None and (
        (<PyTypeObject*>kind).tp_dealloc == (<PyTypeObject*>IN_PYTHON).tp_dealloc
    ) and all([
        type(reference) is weakref.ref and reference.__callback__ is None
        for reference in weakref.getweakrefs(value)
    ])


cdef bint may_have_finaliser(object value, int depth=DEEPEST) except -1:
    if type(value) is cnp.ndarray and count_weak_references(value):
        return True
    if value is None or is_pending(value) or type(value) in WITHOUT_FINALISER:
        return False
    if depth and ends_quietly(value):
        return any([may_have_finaliser(part, depth - 1) for part in gc.get_referents(value)])
    return traits_of(list(value.values()) if type(value) is dict else value, 0) & UNKNOWN != 0


cdef int before_releasing(Tracer tracer, tuple names) except -1:
    """These locals are about to let go. A finaliser might change an array yet to be read."""
    if not has_work(tracer.trace):
        return 0
    cdef Py_ssize_t own
    for name in names:
        value = get_local(name, None)
        if Py_REFCNT(value) <= 1 + len(names) and may_have_finaliser(value):
            own = 1  # this loop's reference, and one for each local
            for other in names:
                own += get_local(other, None) is value
            if Py_REFCNT(value) <= own:
                return tracer.barrier(RAN_UNSEEN_CODE, f"the end of a {type(value).__name__}")
    return 0


cdef bint holds_pending_values() except -1:
    frame = sys._getframe()
    found = frame.f_locals
    cdef bint holds = any([is_pending(value) for value in found.values()])
    # Before Python 3.13 a function's is a copy, which would keep the values alive.
    if type(found) is dict and frame.f_code.co_flags & inspect.CO_OPTIMIZED:
        found.clear()
    return holds
