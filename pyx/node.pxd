cimport numpy as cnp
from libc.stdint cimport uint64_t

from tensorops._core.isa cimport Kernel

cdef enum Kind:
    ARRAY, CONSTANT, ELEMENTWISE, REDUCTION


cdef class Reducer:
    cdef str name
    cdef Kernel fold  # values into totals
    cdef Kernel merge  # totals into totals
    cdef Kernel finish  # totals to the result's dtype
    cdef int total_code
    cdef uint64_t identity  # the bytes of a total that has seen nothing
    cdef bint rounds  # a float sum, whose order matters
    cdef bint averages
    cdef bint keepdims
    cdef uint64_t axes  # a bit for each reduced axis


cdef class Node:
    cdef Kind kind
    cdef int code
    cdef tuple shape
    cdef Py_ssize_t size
    cdef cnp.ndarray array  # of an ARRAY
    cdef uint64_t value  # the bytes of a CONSTANT
    cdef Kernel kernel  # of an ELEMENTWISE node
    cdef Reducer reducer  # of a REDUCTION
    cdef Node x, y, z  # the inputs, or None
    cdef double weight  # the cost of the dearest path down to data
    # Scratch space for whoever is walking the graph.
    cdef Py_ssize_t visit
    cdef void* above
    cdef int mark

    cdef void become_array(self, cnp.ndarray array) noexcept


cdef Node array_node(cnp.ndarray array)
cdef Node constant_node(object number, int code)
cdef Node kernel_node(Kernel kernel, int code, Node x, Node y=*, Node z=*)
cdef Node reduction_node(Reducer reducer, int code, Node x)
cdef tuple broadcast(tuple a, tuple b)
cdef list walk(list roots, Py_ssize_t stop_at_size=*)
