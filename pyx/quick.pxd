from tensorops._core.ops cimport Op

cdef object quick_call(Op op, object x, object y, object out, object z=*)
