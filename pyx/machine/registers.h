/* What Cython cannot say about registers: a union, and the private fields of an ndarray. */
#include <numpy/arrayobject.h>
#include <numpy/arrayscalars.h>

typedef struct {
    Py_ssize_t tag;
    union { int64_t i; double f; PyObject *o; };
    union { int64_t stop; double imag; PyObject *method; };
    int64_t stride;
} Value;

typedef PyArrayObject_fields Array;

#define TYPE_OF(array) ((array)->descr->type_num)
#define IS_NATIVE(array) PyArray_ISNBO((array)->descr->byteorder)
#define HAS_METADATA(array) (PyDataType_METADATA((array)->descr) != NULL)
#define ITEM_SIZE(array) PyDataType_ELSIZE((array)->descr)
/* The highest flag asks for a warning at any write. */
#define IS_WRITABLE(array) (((array)->flags & (NPY_ARRAY_WRITEABLE | 1u << 31)) == NPY_ARRAY_WRITEABLE)
#define IS_WATCHED(array) ((array)->weakreflist != NULL || (array)->_buffer_info != NULL)
#define ELEMENT_OF(scalar) ((char *) &PyArrayScalar_VAL(scalar, Double))

#define NEW_SCALAR(data, dtype) PyArray_Scalar(data, (PyArray_Descr *) (dtype), NULL)
#define NEW_ARRAY(dtype, rank, shape, strides, data, flags) \
    (Array *) PyArray_NewFromDescr(&PyArray_Type, (PyArray_Descr *) Py_NewRef(dtype), rank, shape, \
                                   strides, data, flags, NULL)

static inline PyObject *new_float64(double x) {
    PyObject *scalar = PyArrayScalar_New(Double);
    if (scalar != NULL)
        PyArrayScalar_VAL(scalar, Double) = x;
    return scalar;
}
