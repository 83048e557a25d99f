cimport numpy as cnp
from cpython.object cimport PyObject

from tensorops._core.machine.registers cimport (
    ARRAY, HAS_METADATA, IS_NATIVE, MOST_RANK, NUMBER_TYPES, TYPE_OF, Array, State, Value,
)

cdef extern from *:
    const Py_ssize_t PY_SSIZE_T_MAX
    bint overflows "__builtin_mul_overflow"(Py_ssize_t x, Py_ssize_t y, Py_ssize_t* out) noexcept

cdef enum:  # the nanoseconds that NumPy spends beyond the machine's, to make a view or a result
    VIEW_SAVING = 80
    ARRAY_SAVING = 300

cdef struct Part:  # of an array's memory
    char* data
    int rank, dtype
    Py_ssize_t shape[MOST_RANK]
    Py_ssize_t strides[MOST_RANK]

cdef Array* new_array(
    State* state, int rank, Py_ssize_t* shape, int dtype, bint is_fortran
) except NULL
cdef int give_view(State* state, Array* parent, Part* part, Value* out) except -1
cdef int give_element(char* data, Array* array, Value* out) except -1
cdef void copy_part(Part* source, Part* target, Py_ssize_t item_size) noexcept
cdef bint broadcast(Part* part, int rank, Py_ssize_t* shape) noexcept
cdef bint may_overlap(Part* a, Part* b, Py_ssize_t item_size) noexcept
cdef bint cast_part(State* state, Part* source, char* target, int dtype) noexcept


cdef inline Array* array_in(Value* value) noexcept:
    """It, if it has numbers that C can read and few axes; or NULL."""
    if value == NULL or value.tag != ARRAY:
        return NULL
    cdef Array* array = <Array*>value.o
    if array.nd > MOST_RANK or TYPE_OF(array) >= NUMBER_TYPES or not IS_NATIVE(array) or (
        not array.flags & cnp.NPY_ARRAY_ALIGNED or HAS_METADATA(array)
    ):
        return NULL
    return array


cdef inline Py_ssize_t product(Py_ssize_t* shape, int rank) noexcept:
    """It stops at the largest number, since a shape that is only asked for can be any size."""
    cdef Py_ssize_t size = 1
    cdef int axis
    for axis in range(rank):
        if overflows(size, shape[axis], &size):
            return PY_SSIZE_T_MAX
    return size


cdef inline Py_ssize_t size_of(Array* array) noexcept:
    return product(array.dimensions, array.nd)


cdef inline bint is_small(State* state, Py_ssize_t size) noexcept:
    """Whether the machine is to work on so many elements. It pays the fuel, or notes the size."""
    if size >= state.most_elements:
        state.largest = max(state.largest, size)
        return False
    state.fuel -= size >> 2
    return True


cdef inline Array* small_array_in(State* state, Value* value) noexcept:
    cdef Array* array = array_in(value)
    return array if array != NULL and is_small(state, size_of(array)) else NULL


cdef inline bint is_dense(Array* array) noexcept:
    """In C order."""
    return array.flags & cnp.NPY_ARRAY_C_CONTIGUOUS


cdef inline void whole_of(Array* array, Part* part) noexcept:
    cdef int axis
    part.data, part.rank, part.dtype = array.data, array.nd, TYPE_OF(array)
    for axis in range(array.nd):
        part.shape[axis], part.strides[axis] = array.dimensions[axis], array.strides[axis]


cdef inline Array* give_new(
    State* state, int rank, Py_ssize_t* shape, int dtype, Value* out
) except NULL:
    """In C order. Whoever called the instruction releases `out` if it then declines."""
    cdef Array* array = new_array(state, rank, shape, dtype, False)
    out.tag, out.o = ARRAY, <PyObject*>array
    return array
