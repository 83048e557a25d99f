from tensorops._core.lazy.handle cimport Handle

cdef dict OPS_BY_UFUNC

cdef object array_ufunc(object ufunc, object method, tuple inputs, dict kwargs)
cdef object array_function(Handle tensor, object function, object types, tuple args, dict kwargs)
