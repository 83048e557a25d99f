"""Make small arrays and views out of dead ones, and copy between parts of arrays."""

from cpython.object cimport PyTypeObject
from cpython.ref cimport Py_XINCREF
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy

from tensorops._core.machine.registers cimport (
    DONE, DTYPES, INT64, ITEM_SIZE, NEW_ARRAY, NEW_SCALAR, POOLED_BYTES, TAG_OF_TYPE, UINT8, Dtype,
    drop_reference, give, read_element, size_of_type, type_of, write_element,
)

cnp.import_array()

cdef extern from "registers.h":
    enum: CONTIGUITY "(NPY_ARRAY_C_CONTIGUOUS | NPY_ARRAY_F_CONTIGUOUS)"


ctypedef fused common:
    uint8_t
    int64_t
    double


cdef inline Array* reused(State* state, int rank, Py_ssize_t size, PyObject* dtype) noexcept:
    cdef Array* array = state.pool[rank][size]
    if array != NULL:
        state.pool[rank][size], array.base = <Array*>array.base, NULL
        state.pooled -= 1
        if <PyObject*>array.descr != dtype:
            Py_XINCREF(dtype)
            drop_reference(<PyObject*>array.descr)
            array.descr = <Dtype*>dtype
    return array


cdef inline int contiguity(Array* array, Py_ssize_t item_size) noexcept:
    cdef Py_ssize_t forward = item_size, backward = item_size
    cdef int flags = CONTIGUITY, axis, other
    for axis in range(array.nd):
        other = array.nd - 1 - axis
        if array.dimensions[axis] == 0:
            return CONTIGUITY
        if array.dimensions[axis] != 1 and array.strides[axis] != forward:
            flags &= ~cnp.NPY_ARRAY_F_CONTIGUOUS
        if array.dimensions[other] != 1 and array.strides[other] != backward:
            flags &= ~cnp.NPY_ARRAY_C_CONTIGUOUS
        forward *= array.dimensions[axis]
        backward *= array.dimensions[other]
    return flags


cdef Array* new_array(
    State* state, int rank, Py_ssize_t* shape, int dtype, bint is_fortran
) except NULL:
    """A new reference. Its elements are not set."""
    cdef Py_ssize_t item_size = size_of_type(dtype)
    cdef Py_ssize_t size = item_size * product(shape, rank), stride = item_size
    cdef Array* array = (
        reused(state, rank, size, DTYPES[dtype]) if 0 < size <= POOLED_BYTES else NULL
    )
    cdef int k, axis
    state.saving += ARRAY_SAVING
    if array == NULL:
        return NEW_ARRAY(DTYPES[dtype], rank, shape, NULL, NULL, is_fortran)
    for k in range(rank):
        axis = k if is_fortran else rank - 1 - k
        array.dimensions[axis], array.strides[axis] = shape[axis], stride
        stride *= shape[axis]
    array.flags = cnp.NPY_ARRAY_BEHAVED | cnp.NPY_ARRAY_OWNDATA | (
        CONTIGUITY if rank == 1 else contiguity(array, item_size)
    )
    return array


cdef int give_view(State* state, Array* parent, Part* part, Value* out) except -1:
    """The part has at least one axis."""
    cdef Array* view = reused(state, part.rank, 0, <PyObject*>parent.descr)
    cdef Array* base = parent
    cdef int axis
    if view == NULL:
        view = NEW_ARRAY(<PyObject*>parent.descr, part.rank, part.shape, part.strides, part, 0)
    for axis in range(part.rank):
        view.dimensions[axis], view.strides[axis] = part.shape[axis], part.strides[axis]
    # As in NumPy, a view of a view has that one's base.
    while not base.flags & cnp.NPY_ARRAY_OWNDATA and base.base != NULL and (
        type_of(base.base) == <PyTypeObject*>cnp.ndarray
    ):
        base = <Array*>base.base
    Py_XINCREF(<PyObject*>base)
    view.data, view.base = part.data, <PyObject*>base
    view.flags = contiguity(view, ITEM_SIZE(parent)) | parent.flags & ~(
        CONTIGUITY | cnp.NPY_ARRAY_OWNDATA | cnp.NPY_ARRAY_WRITEBACKIFCOPY
    )
    out.tag, out.o = ARRAY, <PyObject*>view
    state.saving += VIEW_SAVING
    return DONE


cdef int give_element(char* data, Array* array, Value* out) except -1:
    if read_element(data, TYPE_OF(array), out):
        return DONE
    return give(NEW_SCALAR(data, array.descr), out)


cdef bint broadcast(Part* part, int rank, Py_ssize_t* shape) noexcept:
    """Give it that shape, if it can have it."""
    cdef int axis, own
    if part.rank > rank:
        return False
    for axis in range(rank - 1, -1, -1):
        own = axis - rank + part.rank
        if own >= 0 and part.shape[own] != 1 and part.shape[own] != shape[axis]:
            return False
        part.strides[axis] = 0 if own < 0 or part.shape[own] == 1 else part.strides[own]
        part.shape[axis] = shape[axis]
    part.rank = rank
    return True


cdef inline void copy_items(
    char* source, Py_ssize_t step, char* target, Py_ssize_t stride, Py_ssize_t n, Py_ssize_t size
) noexcept:
    cdef Py_ssize_t i
    for i in range(n):
        memcpy(target + i * stride, source + i * step, size)


cdef void copy_from(
    Part* a, char* source, Part* b, char* target, int axis, Py_ssize_t size
) noexcept:
    cdef Py_ssize_t i, n = b.shape[axis], step = a.strides[axis], stride = b.strides[axis]
    if axis < b.rank - 1:
        for i in range(n):
            copy_from(a, source + i * step, b, target + i * stride, axis + 1, size)
    elif step == stride == size and n > 8:
        memcpy(target, source, n * size)
    elif size == 8:
        copy_items(source, step, target, stride, n, 8)
    elif size == 4:
        copy_items(source, step, target, stride, n, 4)
    else:
        copy_items(source, step, target, stride, n, size)


cdef void copy_part(Part* source, Part* target, Py_ssize_t item_size) noexcept:
    """They have one shape, with at least one axis, and do not overlap."""
    copy_from(source, source.data, target, target.data, 0, item_size)


cdef inline (char*, char*) span(Part* part, Py_ssize_t item_size) noexcept:
    cdef char* low = part.data
    cdef char* high = part.data + item_size
    cdef int axis
    for axis in range(part.rank):
        if part.strides[axis] < 0:
            low += (part.shape[axis] - 1) * part.strides[axis]
        else:
            high += (part.shape[axis] - 1) * part.strides[axis]
    return low, high


cdef bint may_overlap(Part* a, Part* b, Py_ssize_t item_size) noexcept:
    cdef (char*, char*) first = span(a, item_size), second = span(b, item_size)
    return first[0] < second[1] and second[0] < first[1]


cdef inline char* widen(common* source, Py_ssize_t n, Py_ssize_t stride, double* target) noexcept:
    cdef Py_ssize_t i
    for i in range(n):
        target[i] = (<common*>(<char*>source + i * stride))[0]
    return <char*>(target + n)


cdef char* cast_from(
    State* state, Part* part, char* source, int axis, char* target, int dtype
) noexcept:
    cdef Py_ssize_t _, size = size_of_type(dtype)
    cdef Value number
    if axis == part.rank - 1 and dtype == cnp.NPY_DOUBLE:  # the commonest casts, which cannot fail
        if TAG_OF_TYPE[part.dtype] == UINT8:
            return widen(<uint8_t*>source, part.shape[axis], part.strides[axis], <double*>target)
        if TAG_OF_TYPE[part.dtype] == INT64:
            return widen(<int64_t*>source, part.shape[axis], part.strides[axis], <double*>target)
        if part.dtype == dtype:
            return widen(<double*>source, part.shape[axis], part.strides[axis], <double*>target)
    for _ in range(part.shape[axis]):
        if axis < part.rank - 1:
            target = cast_from(state, part, source, axis + 1, target, dtype)
        elif read_element(source, part.dtype, &number) and write_element(
            state, &number, target, dtype
        ):
            target += size
        else:
            return NULL
        if target == NULL:
            return NULL
        source += part.strides[axis]
    return target


cdef bint cast_part(State* state, Part* source, char* target, int dtype) noexcept:
    """Into dense memory, unless some element could fail or warn. It has at least one axis."""
    return cast_from(state, source, source.data, 0, target, dtype) != NULL
