cimport numpy as cnp

cpdef cnp.ndarray from_python(object data, object dtype)
cpdef bint is_python_data(object data) noexcept
cpdef object as_source(object value, object dtype)
cpdef assign(object destination, object value)
