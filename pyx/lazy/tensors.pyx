"""Make Tensors. A loop drops one for each that it makes, so a few are kept for reuse."""

from cpython.object cimport PyObject, PyTypeObject, Py_TYPE
from cpython.ref cimport Py_DECREF, Py_REFCNT
from libc.string cimport memcpy

from tensorops._core.dtypes cimport MAX_DIMS, TYPES, Cell, code_of, code_or_unsupported
from tensorops._core.handle cimport open_trace
from tensorops._core.memory cimport new_array

cnp.import_array()

cdef extern from "slots.h":
    const bint MAY_RECYCLE
    bint has_weak_references(PyObject* value)
    object instance_of(PyTypeObject* type, PyTypeObject* root, tuple no_arguments)
    object revived(PyObject* memory, PyTypeObject* type)
    void destroy(PyObject* value, PyTypeObject* root)
    void make_lean(PyTypeObject* type, PyTypeObject* base, void (*dealloc)(PyObject*) noexcept)

cdef enum:
    MOST_SPARES = 16
    MOST_SPARE_ARRAYS = 4
    LARGEST_SPARE_ARRAY = 160 << 10  # bytes

cdef type result_type = Handle
cdef PyObject* spares[MOST_SPARES]
cdef int spare_count = 0
cdef list spare_arrays = [None] * MOST_SPARE_ARRAYS  # that nothing else knows
cdef int oldest_spare_array = 0


def set_result_type(type tensor_class, type compiled_base):
    """Name the subclass of Handle that results have."""
    global result_type
    result_type = tensor_class
    make_lean(<PyTypeObject*>tensor_class, <PyTypeObject*>compiled_base, recycle)


cdef inline bint is_spare(PyObject* array) noexcept:
    return (
        Py_REFCNT(<object>array) == 1 and not has_weak_references(array)
        and cnp.PyArray_CHKFLAGS(<cnp.ndarray>array, cnp.NPY_ARRAY_OWNDATA | cnp.NPY_ARRAY_BEHAVED)
        and cnp.PyArray_ISNOTSWAPPED(<cnp.ndarray>array)
        and cnp.PyArray_NBYTES(<cnp.ndarray>array) <= LARGEST_SPARE_ARRAY
    )


cdef void recycle(PyObject* tensor) noexcept:
    global spare_count, oldest_spare_array
    if not MAY_RECYCLE or Py_TYPE(<object>tensor) != <PyTypeObject*>result_type or (
        (<Handle>tensor).node is not None or has_weak_references(tensor)
    ):
        destroy(tensor, <PyTypeObject*>Handle)
        return
    if (<Handle>tensor).array is not None:
        if (<Handle>tensor).made_array and is_spare(<PyObject*>(<Handle>tensor).array):
            if spare_arrays[oldest_spare_array] is not None:
                oldest_spare_array = (oldest_spare_array + 1) % MOST_SPARE_ARRAYS
            spare_arrays[oldest_spare_array] = (<Handle>tensor).array
        (<Handle>tensor).array = None
    (<Handle>tensor).trace = None
    if spare_count == MOST_SPARES:
        destroy(tensor, <PyTypeObject*>Handle)
        return
    spares[spare_count] = tensor
    spare_count += 1
    Py_DECREF(result_type)


cdef inline Handle blank(Trace trace):
    global spare_count
    cdef Handle tensor
    if spare_count:
        spare_count -= 1
        tensor = <Handle>revived(spares[spare_count], <PyTypeObject*>result_type)
        tensor.value, tensor.number = Cell(0, 0), 0
        tensor.is_inline = tensor.scalar = tensor.made_array = False
    else:
        tensor = <Handle>instance_of(<PyTypeObject*>result_type, <PyTypeObject*>Handle, ())
    tensor.trace = trace
    return tensor


cdef Handle new_tensor(Trace trace):
    return blank(trace)


cdef Handle tensor_of(cnp.ndarray array, Trace trace):
    cdef Handle tensor = blank(trace)
    tensor.array = array
    return tensor


cdef Handle element_of(const void* value, int code, Trace trace):
    cdef Handle tensor = blank(trace)
    cdef int size = TYPES[code].size
    if size == 8:
        memcpy(&tensor.value, value, 8)
    elif size == 4:
        memcpy(&tensor.value, value, 4)
    elif size == 1:
        memcpy(&tensor.value, value, 1)
    else:
        memcpy(&tensor.value, value, size)
    tensor.code, tensor.is_inline, tensor.scalar = code, True, True
    return tensor


cdef inline bint suits(
    cnp.ndarray array, int code, int ndim, const Py_ssize_t* shape, const Py_ssize_t* strides
) noexcept:
    cdef int axis
    if array.ndim != ndim or code_or_unsupported(array.descr) != code:
        return False
    for axis in range(ndim):
        if array.shape[axis] != shape[axis] or strides and array.strides[axis] != strides[axis]:
            return False
    return strides != NULL or cnp.PyArray_IS_C_CONTIGUOUS(array)


cdef Handle empty_tensor(
    int code, int ndim, const Py_ssize_t* shape, const Py_ssize_t* strides, Trace trace
):
    """On what new_array would give."""
    global oldest_spare_array
    cdef Handle tensor = blank(trace)
    cdef int i
    tensor.made_array = True
    for i in range(MOST_SPARE_ARRAYS if MAY_RECYCLE else 0):
        if spare_arrays[i] is not None and (
            suits(<cnp.ndarray>spare_arrays[i], code, ndim, shape, strides)
        ):
            tensor.array, spare_arrays[i] = <cnp.ndarray>spare_arrays[i], None
            oldest_spare_array = i
            return tensor
    tensor.array = new_array(code, ndim, shape, strides)
    return tensor


cdef Handle adopted(cnp.ndarray array, Trace trace):
    """On memory that nothing else knows, and that the trace's nodes may come to keep alive."""
    if trace is not None:
        trace.retained += cnp.PyArray_NBYTES(array)
    return tensor_of(array, trace)


def empty_beside(Handle other not None, tuple shape not None, cnp.dtype dtype not None):
    """A new Tensor in C order, which is a stand-in if the other is."""
    cdef Py_ssize_t[MAX_DIMS] lengths
    for axis, length in enumerate(shape[:MAX_DIMS]):
        lengths[axis] = length
    array = new_array(code_of(dtype), min(len(shape), MAX_DIMS), lengths, NULL)
    return adopted(array, open_trace(other))


def wrap(cnp.ndarray array not None):
    """A Tensor on the array."""
    code_of(array.descr)
    return tensor_of(array, None)
