from tensorops._core.program cimport Program

cdef Program compile_program(list order, list outputs, list reductions, list arrays)
