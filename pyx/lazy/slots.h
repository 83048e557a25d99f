/* What a class statement gives a Python class, and Tensor has no use for, is most of the cost of
 * arithmetic on elements: a look-up by name for each operator, and tracking by the collector. */

static destructor base_dealloc;
static int base_releases_type;

static void tensor_dealloc(PyObject *tensor) {
    PyTypeObject *type = Py_TYPE(tensor);
    base_dealloc(tensor);
    if (!base_releases_type) Py_DECREF(type);
}

static void inherit_slots(void *table, const void *base, size_t size) {
    for (size_t i = 0; base && i < size / sizeof(void *); i++)
        if (((void **) base)[i]) ((void **) table)[i] = ((void **) base)[i];
}

/* The class has no instances yet, no fields but those of `root`, and no operators of its own where
 * its compiled base has one. Its subclasses are made in the usual way. */
static void make_lean(PyTypeObject *type, PyTypeObject *base, PyTypeObject *root) {
    inherit_slots(type->tp_as_number, base->tp_as_number, sizeof(PyNumberMethods));
    inherit_slots(type->tp_as_mapping, base->tp_as_mapping, sizeof(PyMappingMethods));
    base_dealloc = root->tp_dealloc;
    base_releases_type = PyType_HasFeature(root, Py_TPFLAGS_HEAPTYPE);
    type->tp_richcompare = base->tp_richcompare;
    type->tp_flags &= ~Py_TPFLAGS_HAVE_GC;
    type->tp_dealloc = tensor_dealloc;
    type->tp_free = PyObject_Free;
}

#define instance_of(type, root, no_arguments) (root)->tp_new(type, no_arguments, NULL)
