"""Instructions over blocks. A program knows dtypes but no shapes."""

cimport cython
from cpython.mem cimport PyMem_Free

from tensorops._core.run.plan cimport FOLD_ROWS, REPEAT
from tensorops._core.base.dtypes cimport NAMES
from tensorops._core.kernels.isa cimport Kernel


@cython.final
@cython.no_gc
cdef class Reducer:
    """A row of the table's reductions, for one dtype and some axes."""


@cython.final
@cython.no_gc
@cython.freelist(8)
cdef class Program:
    """Straight-line code that the executor runs on each block."""

    def __dealloc__(self):
        PyMem_Free(self.instructions)  # which heads one allocation for all the arrays

    cdef list listing(self, list arrays):
        """The program as lines of text."""
        cdef Instruction instruction
        cdef Reducer reducer
        cdef int i
        names = [f"in{i}" for i in range(self.inputs)]
        names += [f"out{i}" for i in range(self.operands - self.inputs)]
        names += ["scalar"] * (self.first_register - self.operands)
        names += [f"r{i}" for i in range(self.slots - self.first_register)]
        lines = [f"{names[i]}: {arrays[i].dtype.name}" for i in range(self.inputs)]
        for instruction in self.instructions[:self.length]:
            sources = ", ".join([names[instruction.sources[i]] for i in range(instruction.count)])
            if instruction.action == FOLD_ROWS:
                name = f"{(<Reducer>instruction.kernel).name}_of_row"
            else:
                name = "repeat" if instruction.action == REPEAT else (
                    (<Kernel>instruction.kernel).name
                )
            lines.append(
                f"{names[instruction.target]}: {NAMES[instruction.code]} = {name}({sources})"
            )
        for i, reducer in enumerate(self.reducers):
            slot = self.inputs + self.outputs + i
            lines.append(
                f"{names[slot]}: {arrays[slot].dtype.name} = "
                f"{reducer.name}({names[self.reduced[i]]})"
            )
        return lines
