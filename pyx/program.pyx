"""Turn a graph into instructions over blocks. A program knows dtypes but no shapes.

Nothing here may change a bit of a result, so the only rewrites are to share
equal values and to drop copies.
"""

cimport cython
from cpython.mem cimport PyMem_Free

from tensorops._core.casting cimport copy_kernel
from tensorops._core.dtypes cimport ITEMSIZE, NAMES
from tensorops._core.isa cimport Kernel
from tensorops._core.memory cimport allocated
from tensorops._core.node cimport ARRAY, CONSTANT, ELEMENTWISE, REDUCTION, Node, Reducer

cdef enum:
    NOTHING = -1
    FOREVER = 0x7fffffff
    # Among fewer nodes, the search for equal values costs more than it can save.
    FEWEST_TO_SHARE = 5

cdef struct Value:
    int kind
    int code
    int[3] sources  # values
    int scalars
    int last_use  # the last value to read this one
    int slot
    uint64_t constant


@cython.final
@cython.no_gc
cdef class Program:
    """Straight-line code that the executor runs on each block."""

    def __dealloc__(self):
        PyMem_Free(self.constants)  # which heads one allocation for all the arrays

    def listing(self):
        """The program as lines of text."""
        cdef Instruction* instruction = self.instructions
        cdef Reducer reducer
        cdef int i
        names = [f"in{i}" for i in range(self.inputs)]
        names += [f"out{i}" for i in range(self.operands - self.inputs)]
        names += ["scalar"] * (self.first_register - self.operands)
        names += [f"r{i}" for i in range(self.slots - self.first_register)]
        lines = [f"{names[i]}: {NAMES[self.codes[i]]}" for i in range(self.inputs)]
        for kernel, code, count in self.steps:
            sources = ", ".join([names[instruction.sources[i]] for i in range(count)])
            lines.append(f"{names[instruction.target]}: {NAMES[code]} = {kernel.name}({sources})")
            instruction += 1
        for i, reducer in enumerate(self.reducers):
            slot = self.inputs + self.outputs + i
            lines.append(
                f"{names[slot]}: {NAMES[self.codes[slot]]} = "
                f"{reducer.name}({names[self.reduced[i]]})"
            )
        return lines


@cython.final
@cython.no_gc
cdef class Compiler:
    """Numbers the distinct values of a graph, then gives each a slot."""

    cdef Value* values
    cdef int count, constants, instructions
    cdef list kernels  # by value; None for an input or a constant
    cdef list arrays
    cdef dict known

    def __dealloc__(self):
        PyMem_Free(self.values)

    cdef int add(self, int kind, int code, Kernel kernel) except -1:
        self.values[self.count] = Value(
            kind, code, [NOTHING, NOTHING, NOTHING], 0, NOTHING, NOTHING, 0
        )
        self.kernels.append(kernel)
        self.count += 1
        return self.count - 1

    cdef int add_instruction(self, Kernel kernel, int code, int* sources) except -1:
        """A kernel reads at most one constant as it is; others are first spread over a block."""
        cdef int scalars = 0, i
        for i in range(3):
            if sources[i] == NOTHING or self.values[sources[i]].kind != CONSTANT:
                continue
            if kernel.takes_scalars and not scalars and i < 2:
                scalars = i + 1
            else:
                sources[i] = self.add_copy(sources[i])
        cdef int value = self.add(ELEMENTWISE, code, kernel)
        self.instructions += 1
        self.values[value].scalars = scalars
        for i in range(3):
            self.values[value].sources[i] = sources[i]
            if sources[i] != NOTHING:
                self.values[sources[i]].last_use = value
        return value

    cdef int add_copy(self, int value) except -1:
        cdef int[3] sources = [value, NOTHING, NOTHING]
        cdef int code = self.values[value].code
        return self.add_instruction(copy_kernel(code), code, sources)

    cdef int number(self, Node node) except -1:
        """The node's value, given that its inputs are marked with theirs."""
        cdef int[3] sources
        cdef int value
        cdef object key
        if node.kind == ELEMENTWISE:
            if node.kernel is copy_kernel(node.code):
                return node.x.mark
            sources[0] = node.x.mark
            sources[1] = NOTHING if node.y is None else node.y.mark
            sources[2] = NOTHING if node.z is None else node.z.mark
        if self.known is not None:
            if node.kind == ELEMENTWISE:
                key = (<size_t>node.kernel.address, node.code, sources[0], sources[1], sources[2])
            elif node.kind == ARRAY:
                key = <size_t><void*>node.array
            else:
                key = (node.code, node.value)
            earlier = self.known.get(key)
            if earlier is not None:
                return earlier
        if node.kind == ELEMENTWISE:
            value = self.add_instruction(node.kernel, node.code, sources)
        else:
            value = self.add(node.kind, node.code, None)
            if node.kind == ARRAY:
                self.values[value].slot = len(self.arrays)
                self.arrays.append(node.array)
            else:
                self.values[value].constant = node.value
                self.constants += 1
        if self.known is not None:
            self.known[key] = value
        return value

    cdef int assign_slots(self, Program program) except -1:
        """Lay out the instructions, reusing each register after its last read."""
        cdef list free = []
        cdef int constants = 0, i
        cdef Value* value
        for i in range(self.count):
            value = &self.values[i]
            program.widest = max(program.widest, ITEMSIZE[value.code])
            if value.kind == CONSTANT:
                program.constants[constants] = value.constant
                value.slot = program.operands + constants
                constants += 1
            elif value.kind == ELEMENTWISE:
                # A loop that overwrites a source of another item size would not vectorise.
                self.release_sources(i, program, free, True)
                if value.slot == NOTHING and free:
                    value.slot = free.pop()
                elif value.slot == NOTHING:
                    value.slot = program.slots
                    program.slots += 1
                self.release_sources(i, program, free, False)
                self.emit(i, program)
        return 0

    cdef int release_sources(self, int i, Program program, list free, bint same_size) except -1:
        cdef Value* source
        cdef int k
        for k in range(3):
            if self.values[i].sources[k] == NOTHING:
                break
            source = &self.values[self.values[i].sources[k]]
            if source.last_use == i and source.slot >= program.first_register and (
                not same_size or ITEMSIZE[source.code] == ITEMSIZE[self.values[i].code]
            ):
                free.append(source.slot)
                source.last_use = NOTHING
        return 0

    cdef int emit(self, int i, Program program) except -1:
        cdef Value* value = &self.values[i]
        cdef Kernel kernel = self.kernels[i]
        cdef Instruction* instruction = &program.instructions[program.length]
        cdef int k, count = 0
        instruction.loop = <Loop>kernel.address
        instruction.scalars, instruction.target = value.scalars, value.slot
        for k in range(3):
            count += value.sources[k] != NOTHING
            instruction.sources[k] = self.values[value.sources[count - 1]].slot
            if instruction.sources[k] < program.inputs:
                program.last_use[instruction.sources[k]] = program.length
        if value.slot < program.operands:
            program.last_use[value.slot] = program.length
        program.steps.append((kernel, value.code, count))
        program.cost += kernel.cost
        program.length += 1
        return 0


cdef Program compile_program(list order, list outputs, list reductions, list arrays):
    """Compile the nodes, given in `order`, and append the arrays that they read to `arrays`."""
    cdef Compiler compiler = Compiler.__new__(Compiler)
    cdef Program program = Program.__new__(Program)
    cdef Node node
    cdef int value, i
    compiler.values = <Value*>allocated((4 * len(order) + len(outputs)) * sizeof(Value))
    compiler.kernels, compiler.arrays = [], arrays
    compiler.known = {} if len(order) >= FEWEST_TO_SHARE else None
    for node in order:
        if node.kind != REDUCTION:
            node.mark = compiler.number(node)
        elif compiler.values[node.x.mark].kind == CONSTANT:
            node.mark = compiler.add_copy(node.x.mark)
        else:
            node.mark = node.x.mark

    program.inputs, program.outputs = len(arrays), len(outputs)
    program.operands = program.inputs + program.outputs + len(reductions)
    program.codes = [
        compiler.values[i].code for i in range(compiler.count) if compiler.values[i].kind == ARRAY
    ]
    for node in outputs:
        value = node.mark
        if compiler.values[value].kind != ELEMENTWISE or compiler.values[value].slot != NOTHING:
            value = compiler.add_copy(value)
        compiler.values[value].slot = len(program.codes)
        program.codes.append(node.code)
    for node in reductions:
        compiler.values[node.mark].last_use = FOREVER
        program.codes.append(node.code)

    program.first_register = program.slots = program.operands + compiler.constants
    program.constants = <uint64_t*>allocated(
        compiler.constants * sizeof(uint64_t) + compiler.instructions * sizeof(Instruction)
        + (program.operands + len(reductions)) * sizeof(int)
    )
    program.instructions = <Instruction*>(program.constants + compiler.constants)
    program.last_use = <int*>(program.instructions + compiler.instructions)
    program.reduced = program.last_use + program.operands
    program.steps, program.reducers = [], []
    compiler.assign_slots(program)
    for i, node in enumerate(reductions):
        program.reducers.append(node.reducer)
        program.reduced[i] = compiler.values[node.mark].slot
        program.cost += node.reducer.fold.cost
        if program.reduced[i] < program.inputs:
            program.last_use[program.reduced[i]] = FOREVER
    return program
