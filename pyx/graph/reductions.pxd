from libc.stdint cimport uint64_t

from tensorops._core.graph.node cimport Node
from tensorops._core.graph.ops cimport Op
from tensorops._core.plan.program cimport Reducer

cdef uint64_t axis_bits(axis, int ndim) except? 0
cdef Node reduce(str name, Node x, uint64_t axes, bint keepdims, bint as_totals=*)
cdef Node reduction_node(Reducer model, int code, Node x, uint64_t axes, bint keepdims)
cdef Node keeping_dims(Node reduction)
cdef uint64_t folded_axes(Op op, axis, int ndim) except? 0
cdef Py_ssize_t reduced_count(Node x, uint64_t axes) except -1
