"""New instances of the user's classes, whose attributes may hold pending values.

So ``a * 2 + b`` on a class of vectors is one pass, and its temporaries are never computed. Only
this call can reach such an instance until the next flush, which gives it the real values.
"""

cimport cython
from cpython.object cimport PyObject, PyTypeObject

from tensorops._core.base.lookup cimport HAS_USUAL_GETTER, HAS_USUAL_SETTER, LOOK_UP
from tensorops._core.fusing.special_methods cimport looked_up
from tensorops._core.fusing.tracer cimport call_nested
from tensorops._core.fusing.values cimport is_pending, is_stand_in, settle

import weakref

cdef enum:
    MOST_ATTRIBUTES = 256  # that wait for one flush

cdef object NEW_OBJECT = object.__dict__["__new__"]


@cython.final
cdef class PendingAttribute:
    cdef object owner  # a weak reference
    cdef str name

    def __call__(self):
        owner = self.owner()
        if owner is not None:
            setattr(owner, self.name, settle(getattr(owner, self.name)))


cdef object construct(Tracer tracer, object kind, object initialiser, tuple args, dict kwargs):
    """As a call of the class does, with its rewritten ``__init__``."""
    instance = object.__new__(kind)
    cdef PyObject* outer = tracer.trace.unshared
    tracer.trace.unshared = <PyObject*>instance
    try:
        result = call_nested(initialiser, (instance, *args), kwargs)
    finally:
        tracer.trace.unshared = outer if tracer.trace.unshared != NULL else NULL
    if result is not None:
        raise TypeError(f"__init__() should return None, not '{type(settle(result)).__name__}'")
    return instance


cdef bint set_unseen(Tracer tracer, object owner, str name, object value) except -1:
    """Set a new attribute with no flush, if nothing else can tell. Return whether it has."""
    cdef PendingAttribute attribute
    cdef list waiting = tracer.trace.after_flush
    if <PyObject*>owner != tracer.trace.unshared or tracer.trace.recording is not None or not (
        HAS_USUAL_GETTER(owner) and HAS_USUAL_SETTER(owner) and ends_quietly(owner)
        and LOOK_UP(type(owner), <PyObject*>name) == NULL and not hasattr(owner, name)
    ):
        return False
    if is_pending(value):
        if len(waiting) == MOST_ATTRIBUTES:
            waiting[:] = [attribute for attribute in waiting if attribute.owner() is not None]
        if not is_stand_in(value) or len(waiting) == MOST_ATTRIBUTES or (
            not type(owner).__weakrefoffset__
        ):
            return False
        attribute = PendingAttribute.__new__(PendingAttribute)
        attribute.owner, attribute.name = weakref.ref(owner), name
        waiting.append(attribute)
    setattr(owner, name, value)
    return True


cdef bint ends_quietly(object value) except -1:
    """Whether it is of a class written in Python, and no code runs for its own end."""
    kind = type(value)
    return looked_up(kind, "__new__") is NEW_OBJECT and looked_up(kind, "__del__") is None and (
        (<PyTypeObject*>kind).tp_dealloc == (<PyTypeObject*>Written).tp_dealloc
    ) and all([
        type(reference) is weakref.ref and reference.__callback__ is None
        for reference in weakref.getweakrefs(value)
    ])


class Written:
    """A class as the interpreter makes them."""
