/* A new reference to a local of the running function; None if that is not bound. */
#if PY_VERSION_HEX >= 0x030C0000

static PyObject *local_named(PyObject *name) {
    PyObject *value = PyFrame_GetVar(PyEval_GetFrame(), name);
    if (value != NULL || !PyErr_ExceptionMatches(PyExc_NameError))
        return value;
    PyErr_Clear();
    Py_RETURN_NONE;
}

#else

/* Python 3.11's only public way copies all the locals into a dict, which costs several ops. */
#define Py_BUILD_CORE 1
#include "internal/pycore_frame.h"

static PyObject *local_named(PyObject *name) {
    _PyInterpreterFrame *frame = PyThreadState_Get()->cframe->current_frame;
    PyCodeObject *code = frame->f_code;
    const int shared = 0x40 | 0x80; /* CO_FAST_CELL and CO_FAST_FREE */
    /* The compiler interns both the names of locals and constants that look like names. */
    for (int pass = 0; pass < 2; pass++) {
        for (int i = 0; i < code->co_nlocalsplus; i++) {
            PyObject *own = PyTuple_GET_ITEM(code->co_localsplusnames, i);
            PyObject *value = frame->localsplus[i];
            if (own != name && (!pass || PyUnicode_Compare(own, name)))
                continue;
            if (value != NULL && PyBytes_AS_STRING(code->co_localspluskinds)[i] & shared)
                value = PyCell_GET(value);
            return Py_NewRef(value == NULL ? Py_None : value);
        }
    }
    Py_RETURN_NONE;
}

#endif
