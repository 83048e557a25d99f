"""Attributes and globals that may hold pending values, since no other code can see them yet.

So ``a * 2 + b`` on a class of vectors is one pass, and so are a script's neighbouring statements.
Other code runs only after a flush, which puts the real values in their places.
"""

cimport cython
from cpython.object cimport PyObject

from tensorops._core.base.lookup cimport HAS_USUAL_GETTER, HAS_USUAL_SETTER, LOOK_UP
from tensorops._core.fusing.frames cimport ends_quietly, may_have_finaliser
from tensorops._core.fusing.tracer cimport call_nested
from tensorops._core.fusing.values cimport is_pending, is_stand_in, settle

import weakref

cdef extern from "Python.h":
    PyObject* PyEval_GetGlobals() noexcept

cdef enum:
    MOST_STORES = 256  # that wait for one flush


@cython.final
cdef class Store:
    cdef object owner  # a dict of globals, or a weak reference to an instance
    cdef str name

    cdef bint has_ended(self) except -1:
        return type(self.owner) is not dict and self.owner() is None

    def __call__(self):
        if type(self.owner) is dict:
            self.owner[self.name] = settle(self.owner[self.name])
        elif (instance := self.owner()) is not None:
            setattr(instance, self.name, settle(getattr(instance, self.name)))


cdef bint note_store(Tracer tracer, object owner, str name, object value) except -1:
    """Of a pending value. Return False if it cannot wait."""
    cdef list stores = tracer.trace.after_flush
    cdef Store store
    if len(stores) == MOST_STORES:
        stores[:] = [store for store in stores if not store.has_ended()]
    if len(stores) == MOST_STORES or not is_stand_in(value):
        return False
    store = Store.__new__(Store)
    store.owner, store.name = owner, name
    stores.append(store)
    return True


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


cdef bint set_attribute_unseen(Tracer tracer, object owner, str name, object value) except -1:
    """Set a new attribute of the instance that is being made. Return False if a flush is due."""
    if <PyObject*>owner != tracer.trace.unshared or tracer.trace.recording is not None or not (
        HAS_USUAL_GETTER(owner) and HAS_USUAL_SETTER(owner) and ends_quietly(owner)
        and LOOK_UP(type(owner), <PyObject*>name) == NULL and not hasattr(owner, name)
    ):
        return False
    if is_pending(value) and not (
        type(owner).__weakrefoffset__ and note_store(tracer, weakref.ref(owner), name, value)
    ):
        return False
    setattr(owner, name, value)
    return True


cdef bint set_global_unseen(Tracer tracer, str name, object value) except -1:
    """Likewise for a global that only the running top level names."""
    cdef dict names = <dict>PyEval_GetGlobals()
    tracer.trace.end_statement()
    if may_have_finaliser(names.get(name)) or (
        is_pending(value) and not note_store(tracer, names, name, value)
    ):
        return False
    names[name] = value  # now, or a flush could come between the note and the store
    return True
