from tensorops._core.plan.program cimport Program

cdef Program compile_program(list order, list outputs, list reductions, list arrays)
