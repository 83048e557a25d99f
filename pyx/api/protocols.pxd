from tensorops._core.handle cimport Handle

cdef object array_ufunc(Handle tensor, object ufunc, object method, tuple inputs, dict kwargs)
cdef object array_function(Handle tensor, object function, object types, tuple args, dict kwargs)
