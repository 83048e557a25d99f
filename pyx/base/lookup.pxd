"""Look at a class's members as Python's own attribute access does, but run none of their code."""

from cpython.object cimport PyObject

cdef extern from *:
    """
    #define HAS_USUAL_GETTER(o) (Py_TYPE(o)->tp_getattro == PyObject_GenericGetAttr)
    #define HAS_USUAL_SETTER(o) (Py_TYPE(o)->tp_setattro == PyObject_GenericSetAttr)
    #define HAS_TYPES_GETTER(o) (Py_TYPE(o)->tp_getattro == PyType_Type.tp_getattro)
    #define IS_DESCRIPTOR(o) (Py_TYPE(o)->tp_descr_get || Py_TYPE(o)->tp_descr_set)
    #define LOOK_UP(type, name) _PyType_Lookup((PyTypeObject *) (type), (PyObject *) (name))
    """
    bint HAS_USUAL_GETTER(object value) noexcept
    bint HAS_USUAL_SETTER(object value) noexcept
    bint HAS_TYPES_GETTER(object value) noexcept
    bint IS_DESCRIPTOR(PyObject* value) noexcept
    PyObject* LOOK_UP(object kind, PyObject* name) noexcept  # or NULL
