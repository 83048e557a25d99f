"""Reduce one array without a graph. The program depends only on the op, dtype and axes."""

cimport cython
from libc.stdint cimport uint64_t

from tensorops._core.kernels.signatures cimport STATE_FIELDS, Folding
from tensorops._core.run.instructions cimport call, finish, whole_rows
from tensorops._core.run.plan cimport Reduction
from tensorops._core.graph.compiler cimport compile_program
from tensorops._core.base.dtypes cimport dtype_of, is_complex
from tensorops._core.kernels.isa cimport run_kernel
from tensorops._core.plan.job cimport AT_ONCE, plan_job
from tensorops._core.plan.memory cimport new_array
from tensorops._core.graph.node cimport Node, array_node, strides_of, walk
from tensorops._core.graph.numpy_sums cimport numpy_reducer
from tensorops._core.plan.program cimport Reducer
from tensorops._core.graph.reductions cimport folded_axes, reduce, reduction_node
from tensorops._core.plan.schedule cimport SUM_BLOCK

import numpy as np

cnp.import_array()

cdef enum:
    MOST_AXES = 6  # which bounds the number of folders

cdef dict folders = {}


cdef Folder folder_of(Op op, int code, int ndim, object axis, bint in_numpys_order):
    """None if the reduction takes a graph, or is for that to refuse."""
    if op.row.fold is None or is_complex(code) or ndim > MOST_AXES:
        return None
    cdef uint64_t axes
    try:
        axes = folded_axes(op, axis, ndim)
    except (TypeError, ValueError):
        return None
    if in_numpys_order and axes & (axes - 1) and axes + 1 != 1ULL << ndim:
        return None  # it may have several runs for each result
    key = op, (code << MOST_AXES | <int>axes) << 1 | in_numpys_order
    found = folders.get(key)
    if found is None:
        found = folders[key] = new_folder(op, code, axes, in_numpys_order)
    return <Folder>found


cdef Folder new_folder(Op op, int code, uint64_t axes, bint in_numpys_order):
    cdef Folder folder = Folder.__new__(Folder)
    cdef Node sample = array_node(np.empty((2,) * MOST_AXES, dtype_of(code)))
    cdef Node node = reduce(op.name, sample, axes, False) if not in_numpys_order else (
        reduction_node(numpy_reducer(op.name, code, False), code, sample, axes, False)
    )
    folder.program, folder.code = compile_program(walk([node.x]), [], [node], []), node.code
    folder.cast = node.x.kernel
    return folder


@cython.final
cdef class Folder:
    """For arrays that are not empty."""

    cdef bint fold_block(self, cnp.ndarray array, Cell* result) noexcept:
        """Reduce all of the array, if the plan would be one dense block with one cast at most."""
        cdef Reducer reducer = <Reducer>self.program.reducers[0]
        cdef Py_ssize_t n = cnp.PyArray_SIZE(array)
        if (
            reducer.axes + 1 != 1ULL << array.ndim or n > SUM_BLOCK or self.program.length > 1
            or not cnp.PyArray_IS_C_CONTIGUOUS(array)
        ):
            return False
        cdef Reduction* kernels = &reducer.kernels
        cdef Cell[STATE_FIELDS + 1] state
        cdef Folding folding = whole_rows(kernels, 1, n, sizeof(Cell))
        cdef double[SUM_BLOCK] buffer
        cdef char* values = <char*>buffer if self.program.length else array.data
        if self.program.length:
            run_kernel(self.cast, values, array.data, NULL, n)
        call(kernels.start, <char*>state, NULL, 1, &folding)
        call(kernels.fold, <char*>state, values, 1, &folding)
        finish(kernels, <char*>result, <char*>state, <char*>&state[STATE_FIELDS], 1, &folding)
        return True

    cdef cnp.ndarray fold(self, cnp.ndarray array, bint keepdims):
        """None if the result may not be in C order."""
        cdef uint64_t axes = (<Reducer>self.program.reducers[0]).axes
        cdef Py_ssize_t[MOST_AXES] shape
        cdef int ndim = 0, kept = 0, axis
        for axis in range(array.ndim):
            shape[ndim] = 1 if axes >> axis & 1 else array.shape[axis]
            kept += shape[ndim] > 1
            ndim += keepdims or not axes >> axis & 1
        if kept > 1 and strides_of(array) is not None:
            return None
        cdef cnp.ndarray result = new_array(self.code, ndim, shape, NULL)
        AT_ONCE.run(plan_job(self.program, [array, result], (<object>array).shape))
        return result
