from tensorops._core.graph.node cimport Node

cdef bint is_worth_storing(Node node, double saving, Py_ssize_t beside=*) noexcept
cdef bint is_expansion(Node node) noexcept
cdef Py_ssize_t newly_owed_bytes(Node node) noexcept
cdef float weigh(list order) noexcept
cdef float weigh_shared(list order) except -1
cdef list worth_hoisting(list order, list tops, Py_ssize_t size)
cdef list worth_keeping(list order, list members, list reductions, tuple shape)
