/* What a class statement gives a Python class, and Tensor has no use for, is most of the cost of
 * arithmetic on elements: a look-up by name for each operator, and tracking by the collector. */

#ifdef Py_GIL_DISABLED
#define MAY_RECYCLE 0 /* only the GIL guards the spare Tensors */
#else
#define MAY_RECYCLE 1
#endif

#define has_weak_references(o) \
    (*(PyObject **) ((char *) (o) + Py_TYPE(o)->tp_weaklistoffset) != NULL)
#define instance_of(type, root, no_arguments) (root)->tp_new(type, no_arguments, NULL)
#define revived(o, type) PyObject_Init(o, type)

static void destroy(PyObject *o, PyTypeObject *root) {
    PyTypeObject *type = Py_TYPE(o);
    root->tp_dealloc(o);
    if (!PyType_HasFeature(root, Py_TPFLAGS_HEAPTYPE)) Py_DECREF(type);
}

static void inherit_slots(void *table, const void *base, size_t size) {
    for (size_t i = 0; base && i < size / sizeof(void *); i++)
        if (((void **) base)[i]) ((void **) table)[i] = ((void **) base)[i];
}

/* The class has no instances yet, no fields but those of its root class, and no operators of its
 * own where its compiled base has one. Its subclasses are made in the usual way. */
static void make_lean(PyTypeObject *type, PyTypeObject *base, destructor dealloc) {
    inherit_slots(type->tp_as_number, base->tp_as_number, sizeof(PyNumberMethods));
    inherit_slots(type->tp_as_mapping, base->tp_as_mapping, sizeof(PyMappingMethods));
    type->tp_richcompare = base->tp_richcompare;
    type->tp_flags &= ~Py_TPFLAGS_HAVE_GC;
    type->tp_dealloc = dealloc;
    type->tp_free = PyObject_Free;
}
