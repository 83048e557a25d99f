from tensorops._core.ops cimport Op

cdef object quick_operator(Op op, object x, object y, object out)
cdef object quick_call(Op op, object x, object y, object out, object z=*, int code=*)
cdef object quick_reduction(Op op, object x, object axis, bint keepdims)
cdef bint quick_store(char* element, int code, object value) except -1
