from tensorops._core.run.plan cimport Axis
from tensorops._core.base.dtypes cimport Cell
from tensorops._core.quick.shortcuts cimport Shortcut

cdef struct Grid:  # an operand, as the result's two innermost axes see it
    char* data
    Py_ssize_t row_stride, column_stride
    int code
    bint is_scalar, is_dense
    Cell cell  # room for a scalar

cdef struct Direct:
    Shortcut* shortcut
    Grid[4] grids  # the result, and then the kernel's inputs
    int count  # of the inputs
    int scalars
    bint has_parameters  # the second and third inputs go to the kernel as they are
    bint clashes  # the result overlaps an input
    Py_ssize_t rows, columns
    Axis* outer  # the other axes, outermost first
    int depth  # how many they are
    Py_ssize_t piece
    bint divided_by_zero

cdef enum:
    CHUNK = 512  # elements that go through the buffers at a time

cdef int run_in_place(Direct* call) except -1
cdef void run_through_buffers(Direct* call) noexcept
