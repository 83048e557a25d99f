"""DLPack through NumPy, which knows all our dtypes but bfloat16. That crosses as uint16."""

from cpython.pycapsule cimport PyCapsule_GetName, PyCapsule_GetPointer
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport strcmp

from tensorops._core.base.dtypes cimport BFLOAT16, code_of, dtype_of, unsupported

import numpy as np

cnp.import_array()

cdef enum:  # DLPack's codes for kinds of number
    UNSIGNED = 1
    BFLOAT = 4

cdef struct Description:  # the start of a DLTensor
    void* data
    int32_t device_type, device, ndim
    uint8_t kind, bits
    uint16_t lanes

cdef struct Versioned:  # the start of a DLManagedTensorVersioned
    uint32_t major, minor
    void* context
    void* deleter
    uint64_t flags
    Description description


cdef Description* description_in(object capsule) except NULL:
    cdef const char* name = PyCapsule_GetName(capsule)
    cdef void* managed = PyCapsule_GetPointer(capsule, name)
    if name != NULL and strcmp(name, "dltensor_versioned") == 0:
        return &(<Versioned*>managed).description
    return <Description*>managed


cdef class Relabelling:
    """Passes on another library's array, with bfloat16 called uint16."""

    cdef object source
    cdef bint was_bfloat

    def __dlpack__(self, **keywords):
        capsule = self.source.__dlpack__(**keywords)
        cdef Description* description = description_in(capsule)
        if description.kind == BFLOAT and description.bits == 16:
            description.kind, self.was_bfloat = UNSIGNED, True
        return capsule

    def __dlpack_device__(self):
        return self.source.__dlpack_device__()


cdef cnp.ndarray from_dlpack(object value):
    cdef Relabelling relabelling = Relabelling()
    relabelling.source = value
    try:
        array = np.from_dlpack(relabelling)
    except (RuntimeError, BufferError) as error:
        if "dtype" not in str(error):
            raise
        raise unsupported(getattr(value, "dtype", "of this DLPack tensor")) from None
    return array.view(dtype_of(BFLOAT16)) if relabelling.was_bfloat else array


cdef object to_dlpack(cnp.ndarray array, dict keywords):
    if code_of(array.descr) != BFLOAT16 or not cnp.PyArray_ISNOTSWAPPED(array):
        return array.__dlpack__(**keywords)
    capsule = array.view(np.uint16).__dlpack__(**keywords)
    description_in(capsule).kind = BFLOAT
    return capsule
