"""Make Tensors, and LazyArrays: the stand-ins for ndarrays in fused NumPy code.

The type of an op's operands gives its meaning. A LazyArray always has a trace.
"""

from libc.string cimport memcpy

from tensorops._core.base.dtypes cimport MAX_DIMS, TYPES, code_of, dtype_of
from tensorops._core.lazy.handle cimport open_trace
from tensorops._core.graph.meaning cimport allows_own_bits
from tensorops._core.plan.memory cimport new_array, new_array_of
from tensorops._core.graph.node cimport size_of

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


def class_of_results(type written):
    """Decorate Tensor or LazyArray, whose first base is compiled.

    It is made anew, because a class statement has the collector track each instance, and looks up
    each operator by name. Those would be a third of a small op's time.
    """
    global TENSOR, LAZY_ARRAY
    cdef bint is_for_tensors = written.__name__ == "Tensor"
    cdef const char* name = "tensorops.LazyArray"
    if is_for_tensors:
        name = "tensorops.Tensor"
    cdef PyType_Slot end = PyType_Slot(0, NULL)
    cdef PyType_Spec spec = PyType_Spec(name, 0, 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, &end)
    made = PyType_FromSpecWithBases(&spec, written.__bases__)
    for key, member in vars(written).items():
        setattr(made, key, member)
    if is_for_tensors:
        TENSOR = made
    else:
        LAZY_ARRAY = made
    return made


cdef Handle new_handle(cnp.ndarray array, Trace trace, Meaning meaning):
    """With no array, it is yet to hold a node."""
    cdef type kind = TENSOR if meaning == TENSOROPS or trace is None else LAZY_ARRAY
    cdef Handle handle = <Handle>kind.__new__(kind)
    handle.array, handle.trace = array, trace
    return handle


cdef Handle handle_like(Handle other, cnp.ndarray array):
    """Of the other's type, and in its trace."""
    return new_handle(array, open_trace(other), meaning_of(other))


cdef Handle element_of(const void* value, int code, Trace trace, Meaning meaning):
    cdef Handle handle = new_handle(new_array(code, 0, NULL, NULL), trace, meaning)
    memcpy(handle.array.data, value, TYPES[code].size)
    handle.scalar = True
    return handle


cdef Handle adopted(cnp.ndarray array, Trace trace, Meaning meaning):
    """On memory that nothing else knows, and that the trace's nodes may come to keep alive."""
    if trace is not None:
        trace.retained += cnp.PyArray_NBYTES(array)
    return new_handle(array, trace, meaning)


def is_numpy_code(*operands):
    """Whether an op on them has NumPy's meaning."""
    return any([is_lazy_array(operand) for operand in operands])


def needs_numpys_bits(Handle operand not None):
    """Whether even the last bits of a function of it must be NumPy's."""
    return not allows_own_bits(meaning_of(operand), size_of(operand.lengths()))


def new_result(tuple shape not None, cnp.dtype dtype not None):
    """As np.empty, but on memory from the cache, whose pages are mapped already."""
    cdef Py_ssize_t[MAX_DIMS] lengths
    for axis, length in enumerate(shape[:MAX_DIMS]):
        lengths[axis] = length
    return new_array_of(dtype, min(len(shape), MAX_DIMS), lengths, NULL)


def empty_beside(Handle other not None, tuple shape not None, cnp.dtype dtype not None):
    """A new array in C order, of the other's type and in its trace."""
    array = new_result(shape, dtype_of(code_of(dtype)))
    return adopted(array, open_trace(other), meaning_of(other))


def wrap(cnp.ndarray array not None):
    """A Tensor on the array."""
    code_of(array.descr)
    return new_handle(array, None, TENSOROPS)
