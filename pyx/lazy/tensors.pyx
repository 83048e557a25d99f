"""Make Tensors."""

from libc.string cimport memcpy

from tensorops._core.dtypes cimport MAX_DIMS, TYPES, code_of
from tensorops._core.handle cimport open_trace
from tensorops._core.memory cimport new_array

cnp.import_array()

cdef extern from "Python.h":
    ctypedef struct PyType_Slot:
        int slot
        void* pfunc

    ctypedef struct PyType_Spec:
        const char* name
        int basicsize, itemsize
        unsigned int flags
        PyType_Slot* slots

    const unsigned int Py_TPFLAGS_DEFAULT, Py_TPFLAGS_BASETYPE
    type PyType_FromSpecWithBases(PyType_Spec* spec, tuple bases)

cdef type result_type = Handle


def class_of_results(type written):
    """Decorate the subclass of Handle that results have, whose first base is compiled.

    It is made anew, because a class statement has the collector track each instance, and looks up
    each operator by name. Those would be a third of a small op's time.
    """
    global result_type
    cdef PyType_Slot end = PyType_Slot(0, NULL)
    cdef PyType_Spec spec = PyType_Spec(
        "tensorops.Tensor", 0, 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, &end
    )
    result_type = PyType_FromSpecWithBases(&spec, written.__bases__)
    for name, member in vars(written).items():
        setattr(result_type, name, member)
    return result_type


cdef bint is_tensor(object value) noexcept:
    """Not a subclass, whose methods may do anything."""
    return type(value) is result_type


cdef Handle tensor_of(cnp.ndarray array, Trace trace):
    """With no array, it is yet to hold a node."""
    cdef Handle tensor = <Handle>result_type.__new__(result_type)
    tensor.array, tensor.trace = array, trace
    return tensor


cdef Handle element_of(const void* value, int code, Trace trace):
    cdef Handle tensor = tensor_of(new_array(code, 0, NULL, NULL), trace)
    memcpy(tensor.array.data, value, TYPES[code].size)
    tensor.scalar = True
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
