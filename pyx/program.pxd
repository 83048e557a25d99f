from libc.stdint cimport uint64_t

from tensorops._core.isa cimport Loop

cdef struct Instruction:
    Loop loop
    int scalars
    int[3] sources  # slots
    int count  # of the sources that are used
    int target
    int code
    bint takes_scalars
    void* kernel  # kernels live as long as the process


cdef class Program:
    # The slots are, in order: inputs, outputs, reductions' results, constants and registers.
    cdef readonly int inputs
    cdef int outputs, operands, first_register, slots
    cdef list codes  # the dtype of each input, output and result
    cdef uint64_t* constants
    cdef Instruction* instructions
    cdef int length
    cdef list reducers
    cdef int* reduced  # the slot that each reducer folds
    cdef int* last_use  # by slot: the last instruction to read an input, or that writes an output
    cdef int widest  # the largest item size
    cdef float cost  # nanoseconds an element


cdef Program compile_program(list order, list outputs, list reductions, list arrays)
