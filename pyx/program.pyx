"""Turn a graph into instructions over blocks. A program knows dtypes but no shapes.

Nothing here may change a bit of a result, so the only rewrites are to share
equal values and to drop copies.
"""

cimport cython
from cpython.mem cimport PyMem_Free
from libc.string cimport memcmp, memset

from tensorops._core.casting cimport copy_kernel
from tensorops._core.dtypes cimport ITEMSIZE, NAMES
from tensorops._core.isa cimport Kernel
from tensorops._core.memory cimport allocated
from tensorops._core.node cimport ARRAY, CONSTANT, ELEMENTWISE, REDUCTION, Node, Reducer

cdef enum:
    NOTHING = -1
    FOREVER = 0x7fffffff

cdef struct Key:  # equal keys mean equal values
    uint64_t source  # the bytes of a constant, or the address of a kernel's loop or of an array
    int kind, code
    int[3] sources  # values
    int value  # one more than the value, so that 0 is an empty entry

cdef struct Value:
    int kind
    int code
    int[3] sources  # values
    int scalars
    int last_use  # the last value to read this one
    int slot
    uint64_t constant
    void* kernel


@cython.final
@cython.no_gc
cdef class Program:
    """Straight-line code that the executor runs on each block."""

    def __dealloc__(self):
        PyMem_Free(self.constants)  # which heads one allocation for all the arrays

    def listing(self):
        """The program as lines of text."""
        cdef Instruction instruction
        cdef Reducer reducer
        cdef int i
        names = [f"in{i}" for i in range(self.inputs)]
        names += [f"out{i}" for i in range(self.operands - self.inputs)]
        names += ["scalar"] * (self.first_register - self.operands)
        names += [f"r{i}" for i in range(self.slots - self.first_register)]
        lines = [f"{names[i]}: {NAMES[self.codes[i]]}" for i in range(self.inputs)]
        for instruction in self.instructions[:self.length]:
            sources = ", ".join([names[instruction.sources[i]] for i in range(instruction.count)])
            lines.append(
                f"{names[instruction.target]}: {NAMES[instruction.code]} = "
                f"{(<Kernel>instruction.kernel).name}({sources})"
            )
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
    cdef list arrays
    cdef Key* known  # a hash table that is never half full
    cdef size_t capacity

    def __dealloc__(self):
        PyMem_Free(self.known)  # which heads one allocation

    cdef int add(self, int kind, int code, Kernel kernel) except -1:
        self.values[self.count] = Value(
            kind, code, [NOTHING, NOTHING, NOTHING], 0, NOTHING, NOTHING, 0, <void*>kernel
        )
        self.count += 1
        return self.count - 1

    cdef int add_instruction(self, Kernel kernel, int code, int* sources) except -1:
        """A kernel reads at most one constant as it is; others are first spread over a block."""
        cdef int scalars = 0, i
        for i in range(3):
            if sources[i] == NOTHING or self.values[sources[i]].kind != CONSTANT:
                continue
            if kernel.takes_bounds and i > 0:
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

    cdef Key* find(self, Key key) noexcept:
        """The key's entry, which is made if it is new."""
        cdef uint64_t index = key.source + key.code
        cdef Key* entry
        cdef int i
        for i in range(3):
            index = (index ^ index >> 32) * 0x9e3779b97f4a7c15ULL + key.sources[i]
        index = index * 0x9e3779b97f4a7c15ULL >> 32
        while True:
            entry = &self.known[index % self.capacity]
            if not entry.value:
                entry[0] = key
            if memcmp(entry, &key, sizeof(Key) - sizeof(int)) == 0:
                return entry
            index += 1

    cdef int number(self, Node node) except -1:
        """The node's value, given that its inputs are marked with theirs."""
        cdef Key key = Key(node.value, node.kind, node.code, [NOTHING, NOTHING, NOTHING], 0)
        if node.kind == ARRAY:
            key.source = <size_t><void*>node.array
        elif node.kind == ELEMENTWISE:
            if node.kernel is copy_kernel(node.code):
                return node.x.mark
            key.source, key.sources[0] = <size_t>node.kernel.address, node.x.mark
            key.sources[1] = NOTHING if node.y is None else node.y.mark
            key.sources[2] = NOTHING if node.z is None else node.z.mark
        cdef Key* entry = self.find(key)
        cdef int value = entry.value - 1
        if entry.value:
            return value
        if node.kind == ELEMENTWISE:
            value = self.add_instruction(node.kernel, node.code, key.sources)
        else:
            value = self.add(node.kind, node.code, None)
            if node.kind == ARRAY:
                self.values[value].slot = len(self.arrays)
                self.arrays.append(node.array)
            else:
                self.values[value].constant = node.value
                self.constants += 1
        entry.value = value + 1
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
        cdef Kernel kernel = <Kernel>value.kernel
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
        instruction.count, instruction.code = count, value.code
        instruction.kernel, instruction.takes_scalars = value.kernel, kernel.takes_scalars
        program.cost += kernel.cost
        program.length += 1
        return 0


cdef Program compile_program(list order, list outputs, list reductions, list arrays):
    """Compile the nodes, given in `order`, and append the arrays that they read to `arrays`."""
    cdef Compiler compiler = Compiler.__new__(Compiler)
    cdef Program program = Program.__new__(Program)
    cdef Node node
    cdef int value, i
    compiler.arrays, compiler.capacity = arrays, 2 * len(order)
    compiler.known = <Key*>allocated(
        compiler.capacity * sizeof(Key) + (4 * len(order) + len(outputs)) * sizeof(Value)
    )
    memset(compiler.known, 0, compiler.capacity * sizeof(Key))
    compiler.values = <Value*>(compiler.known + compiler.capacity)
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
    program.reducers = []
    compiler.assign_slots(program)
    for i, node in enumerate(reductions):
        program.reducers.append(node.reducer)
        program.reduced[i] = compiler.values[node.mark].slot
        program.cost += node.reducer.fold.cost
        if program.reduced[i] < program.inputs:
            program.last_use[program.reduced[i]] = FOREVER
    return program
