from libc.stdint cimport uint64_t

from tensorops._core.run.plan cimport Instruction, Reduction

cdef enum:
    FOREVER = 0x7fffffff  # as the last use of a value


cdef class Reducer:
    cdef str name
    cdef Reduction kernels
    cdef float cost  # nanoseconds an element
    cdef uint64_t axes  # a bit for each reduced axis
    cdef bint keepdims
    cdef tuple nesting  # for one of NumPy's orders: the axes, outermost first; None for C order


cdef class Program:
    cdef int inputs, outputs, operands, first_register, slots  # see Plan
    cdef Instruction* instructions
    cdef int length
    cdef char** constants
    cdef list owners  # of the constants, and of what instructions point to
    cdef dict rolls  # by input: the shifts of those that have any; or None
    cdef list reducers
    cdef int* reduced  # the slot that each reducer folds
    cdef int* last_use  # by slot: the last instruction to read an input, or that writes an output
    cdef int widest  # the largest item size
    cdef bint folds_rows, calls_out
    cdef float cost  # nanoseconds an element

    cdef list listing(self, list arrays)
