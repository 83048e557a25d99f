/* The locals of the running function. Python's public ways to them are slow, or keep them alive. */
#define Py_BUILD_CORE 1
#include "internal/pycore_frame.h"
#undef Py_BUILD_CORE

#if PY_VERSION_HEX >= 0x030D0000

/* A new reference to its value, or to `otherwise` if it is not bound. */
static PyObject *get_local(PyObject *name, PyObject *otherwise) {
    PyObject *value = PyFrame_GetVar(PyEval_GetFrame(), name);
    if (value != NULL || !PyErr_ExceptionMatches(PyExc_NameError))
        return value;
    PyErr_Clear();
    return Py_NewRef(otherwise);
}

static int put_local(PyObject *name, PyObject *value) {
    PyFrameObject *frame = PyEval_GetFrame();
    PyObject *variables = PyFrame_GetLocals(frame);
    int status = variables == NULL ? -1 : PyObject_SetItem(variables, name, value);
    Py_XDECREF(variables);
#if PY_VERSION_HEX >= 0x030E0000
    /* It keeps old values for the stack's borrowed references. Between statements there are none. */
    Py_CLEAR(frame->f_overwritten_fast_locals);
#endif
    return status;
}

#else

/* Where its value is; or NULL. */
static PyObject **find_local(PyObject *name) {
    _PyInterpreterFrame *frame = PyThreadState_Get()->cframe->current_frame;
    PyCodeObject *code = frame->f_code;
    const int shared = 0x40 | 0x80; /* CO_FAST_CELL and CO_FAST_FREE */
    /* The compiler interns both the names of locals and constants that look like names. */
    for (int pass = 0; pass < 2; pass++) {
        for (int i = 0; i < code->co_nlocalsplus; i++) {
            PyObject *own = PyTuple_GET_ITEM(code->co_localsplusnames, i);
            PyObject **place = &frame->localsplus[i];
            if (own != name && (!pass || PyUnicode_Compare(own, name)))
                continue;
            if (*place != NULL && PyBytes_AS_STRING(code->co_localspluskinds)[i] & shared &&
                PyCell_Check(*place))
                return &((PyCellObject *) *place)->ob_ref;
            return place;
        }
    }
    return NULL;
}

static PyObject *get_local(PyObject *name, PyObject *otherwise) {
    PyObject **place = find_local(name);
    return Py_NewRef(place == NULL || *place == NULL ? otherwise : *place);
}

static int put_local(PyObject *name, PyObject *value) {
    PyObject **place = find_local(name);
    if (place != NULL)
        Py_XSETREF(*place, Py_NewRef(value));
    return 0;
}

#endif
