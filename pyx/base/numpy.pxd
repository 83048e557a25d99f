"""The part of NumPy's C API that is used here. Add to it as needed.

It takes the place of NumPy's own declarations, which Cython would read again for each module.
"""

from cpython.object cimport PyObject, PyTypeObject

cdef extern from "numpy/arrayobject.h":
    ctypedef Py_ssize_t npy_intp

    enum:
        NPY_DATETIME, NPY_TIMEDELTA
        NPY_BOOL, NPY_INTP, NPY_INT64, NPY_UINT64, NPY_FLOAT, NPY_DOUBLE, NPY_FLOAT64, NPY_CFLOAT
        NPY_ARRAY_OWNDATA, NPY_ARRAY_WRITEABLE, NPY_ARRAY_ALIGNED, NPY_ARRAY_BEHAVED
        NPY_ARRAY_C_CONTIGUOUS, NPY_ARRAY_F_CONTIGUOUS, NPY_ARRAY_WRITEBACKIFCOPY

    ctypedef class numpy.dtype [object PyArray_Descr, check_size ignore]:
        cdef PyTypeObject* typeobj
        cdef int type_num

    ctypedef class numpy.ndarray [object PyArrayObject, check_size ignore]:
        @property
        cdef inline char* data(self) noexcept nogil:
            return PyArray_BYTES(self)

        @property
        cdef inline int ndim(self) noexcept nogil:
            return PyArray_NDIM(self)

        @property
        cdef inline npy_intp* shape(self) noexcept nogil:
            return PyArray_DIMS(self)

        @property
        cdef inline npy_intp* strides(self) noexcept nogil:
            return PyArray_STRIDES(self)

        @property
        cdef inline npy_intp size(self) noexcept nogil:
            return PyArray_SIZE(self)

        @property
        cdef inline dtype descr(self):
            return <dtype>PyArray_DESCR(self)

    # Each module that calls NumPy's functions must call this first.
    int import_array "_import_array"() except -1

    bint PyArray_Check(object)
    bint PyArray_EquivTypes(dtype, dtype)
    bint PyArray_EquivTypenums(int, int)
    dtype PyArray_DescrFromScalar(object)
    dtype PyArray_DescrFromType(int)
    void PyArray_ScalarAsCtype(object, void*)
    object PyArray_Scalar(void* data, dtype, PyObject* base)
    object PyArray_Arange(double, double, double, int)
    object PyArray_Reshape(ndarray, object)
    object PyArray_NewFromDescr(  # it steals the dtype
        PyTypeObject*, dtype, int ndim, const npy_intp* shape, const npy_intp* strides, void* data,
        int flags, void* base,
    )
    int PyArray_FailUnlessWriteable(ndarray, const char* name) except -1
    int PyArray_SetBaseObject(ndarray, object) except -1  # it steals the base

cdef extern from "numpy/arrayobject.h" nogil:
    char* PyArray_BYTES(ndarray)
    int PyArray_NDIM(ndarray)
    npy_intp* PyArray_DIMS(ndarray)
    npy_intp* PyArray_STRIDES(ndarray)
    void* PyArray_DESCR(ndarray)
    PyObject* PyArray_BASE(ndarray)
    int PyArray_TYPE(ndarray)
    npy_intp PyArray_ITEMSIZE(ndarray)
    npy_intp PyArray_SIZE(ndarray)
    npy_intp PyArray_NBYTES(ndarray)
    bint PyArray_CHKFLAGS(ndarray, int)
    bint PyArray_IS_C_CONTIGUOUS(ndarray)
    bint PyArray_ISALIGNED(ndarray)
    bint PyArray_ISBEHAVED_RO(ndarray)
    bint PyArray_ISNOTSWAPPED(ndarray)
    bint PyArray_ISONESEGMENT(ndarray)
    bint PyArray_ISWRITEABLE(ndarray)
    bint PyTypeNum_ISUNSIGNED(int)
    bint PyTypeNum_ISUSERDEF(int)
    PyObject* PyDataType_METADATA(dtype)

cdef extern from "numpy/ufuncobject.h":
    ctypedef struct PyUFuncObject:
        int nin, nargs, ntypes
        void** functions
        void** data
        const char* types
        PyObject* obj
