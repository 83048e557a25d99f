"""An input of a job that has no memory: each element is an affine function of its index.

`arange` and `linspace` are formulas of one. A pass fills a block with the values where it would
gather an array's elements.
"""

cimport cython

import numpy as np


@cython.final
@cython.no_gc
cdef class Positions:
    dtype = np.dtype(np.int64)

    @property
    def shape(self):
        return tuple([self.lengths[axis] for axis in range(self.ndim)])


cdef Positions new_positions(Py_ssize_t first, tuple shape, tuple steps):
    cdef Positions positions = Positions.__new__(Positions)
    positions.first, positions.ndim = first, len(shape)
    for axis in range(len(shape)):
        positions.lengths[axis], positions.steps[axis] = shape[axis], steps[axis]
    return positions
