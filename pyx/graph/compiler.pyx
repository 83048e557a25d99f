"""Turn a graph into instructions over blocks.

Nothing here may change a bit of a result, so the only rewrites are to share
equal values and to drop copies.
"""

cimport cython
cimport numpy as cnp
from cpython.mem cimport PyMem_Free
from libc.stdint cimport uint64_t
from libc.string cimport memcmp, memset

from tensorops._core.kernels.signatures cimport MOST_SOURCES
from tensorops._core.run.plan cimport APPLY, APPLY_TO_ROWS, FOLD_ROWS, REPEAT, Action, Instruction
from tensorops._core.graph.casts cimport cast_kernel, copy_kernel
from tensorops._core.base.dtypes cimport BOOL, FLOAT64, TYPES, UINT8
from tensorops._core.kernels.isa cimport CHAIN_TYPES, GATHER, Kernel
from tensorops._core.graph.node cimport (
    ARRAY, CONSTANT, ELEMENTWISE, POSITION, REDUCTION, ROLLED, Node, input_of,
)
from tensorops._core.plan.overlap cimport same_view
from tensorops._core.plan.program cimport FOREVER, Reducer
from tensorops._core.base.system cimport allocated

cnp.import_array()

cdef enum:
    NOTHING = -1
    VALUES_OF_A_NODE = 1 + MOST_SOURCES  # each of its sources may need spreading first

cdef struct Key:  # equal keys mean equal values, but for arrays
    uint64_t source, more  # a constant's bytes, or the address of a kernel's loop or of an array
    int kind, code
    int[MOST_SOURCES] sources  # values
    int value  # one more than the value, so that 0 is an empty entry

cdef struct Stack:  # of registers
    int* slots
    int count

cdef struct Value:
    int kind  # ARRAY, CONSTANT, or else ELEMENTWISE
    int code
    Action action
    int[MOST_SOURCES] sources  # values
    int scalars
    int instruction, last_use  # that computes it, and the last to read it
    int spread  # the value that has this one in every element of a block
    int slot
    void* detail  # its Kernel, its Reducer, or a constant's bytes


@cython.final
@cython.no_gc
@cython.freelist(4)
cdef class Compiler:
    """Numbers the distinct values of a graph, then gives each a slot."""

    cdef Value* values
    cdef int count, constants, instructions
    cdef list arrays, owners
    cdef list wide_folds  # the reductions whose results are float64
    cdef dict rolls
    cdef Stack free, read_by_chain
    cdef Key* known  # a hash table that is mostly empty
    cdef size_t capacity  # a power of two

    def __dealloc__(self):
        PyMem_Free(self.known)  # which heads one allocation

    cdef int add(self, int kind, int code, void* detail) noexcept:
        self.values[self.count] = Value(
            kind, code, APPLY, [NOTHING, NOTHING, NOTHING], 0, NOTHING, NOTHING, NOTHING, NOTHING,
            detail,
        )
        self.count += 1
        return self.count - 1

    cdef int add_instruction(self, Action action, void* detail, int code, int* sources) noexcept:
        cdef int value = self.add(ELEMENTWISE, code, detail), i
        self.values[value].action, self.values[value].instruction = action, self.instructions
        for i in range(MOST_SOURCES):
            self.values[value].sources[i] = sources[i]
            if sources[i] != NOTHING and self.values[sources[i]].last_use != FOREVER:
                self.values[sources[i]].last_use = self.instructions
        self.instructions += 1
        return value

    cdef inline bint is_by_row(self, int value) noexcept:
        return self.values[value].action == APPLY_TO_ROWS or self.values[value].action == FOLD_ROWS

    cdef int add_copy(self, int value) except -1:
        """The value in every element of a block."""
        cdef int[MOST_SOURCES] sources = [value, NOTHING, NOTHING]
        cdef int code = self.values[value].code
        cdef Kernel kernel = copy_kernel(code)
        cdef int copy = self.add_instruction(
            REPEAT if self.is_by_row(value) else APPLY, <void*>kernel, code, sources
        )
        self.values[copy].scalars = self.values[value].kind == CONSTANT
        return copy

    cdef int in_full(self, int value) except -1:
        if self.values[value].kind != CONSTANT and not self.is_by_row(value):
            return value
        if self.values[value].spread == NOTHING or self.values[value].kind == CONSTANT:
            self.values[value].spread = self.add_copy(value)
        return self.values[value].spread

    cdef int add_kernel(self, Kernel kernel, int code, int* sources) except -1:
        """A kernel reads at most one constant as it is; others are first spread over a block."""
        cdef int scalars = 0, by_row = 0, full = 0, i
        for i in range(MOST_SOURCES):
            if sources[i] != NOTHING and self.values[sources[i]].kind != CONSTANT:
                by_row += self.is_by_row(sources[i])
                full += not self.is_by_row(sources[i])
        for i in range(MOST_SOURCES):
            if sources[i] == NOTHING or kernel.takes_parameters and i > 0:
                continue
            if self.values[sources[i]].kind != CONSTANT:
                sources[i] = self.in_full(sources[i]) if full else sources[i]
            elif kernel.takes_scalars and not scalars and i < 2:
                scalars = i + 1
            else:
                sources[i] = self.in_full(sources[i])
        cdef int value = self.add_instruction(
            APPLY_TO_ROWS if by_row and not full else APPLY, <void*>kernel, code, sources
        )
        self.values[value].scalars = scalars
        return value

    cdef Key* find(self, Key key, Node node) noexcept:
        """The key's entry, which is made if it is new."""
        cdef uint64_t index = key.source + key.code
        cdef Key* entry
        cdef int i
        for i in range(MOST_SOURCES):
            index = (index ^ index >> 32) * 0x9e3779b97f4a7c15ULL + key.sources[i]
        index = index * 0x9e3779b97f4a7c15ULL >> 32
        while True:
            entry = &self.known[index & (self.capacity - 1)]
            if not entry.value:
                entry[0] = key
                return entry
            if memcmp(entry, &key, sizeof(Key) - sizeof(int)) == 0 and (
                node.kind != ARRAY or same_view(
                    node.array, <cnp.ndarray>self.arrays[self.values[entry.value - 1].slot]
                )
            ):
                return entry
            index += 1

    cdef int number(self, Node node) except -1:
        """The node's value, given that its inputs are marked with theirs."""
        cdef Key key = Key(
            node.value.low, node.value.high, node.kind, node.code, [NOTHING, NOTHING, NOTHING], 0
        )
        cdef Node wide
        if node.kind & (ROLLED | POSITION):
            key.source = <size_t><void*>node
        elif node.array is not None:
            key.source, key.more = <size_t>node.array.data, node.kind == CONSTANT
        elif node.kind == REDUCTION:
            key.source = <size_t>node.reducer.kernels.fold
            key.more = <size_t>node.reducer.kernels.finish + node.reducer.kernels.chunk
            key.sources[0] = node.x.mark
            wide = self.wide_fold_like(node)
            if wide is not None:
                key.code = FLOAT64
                return self.rounded(self.value_of(key, wide), node)
        elif node.kind == ELEMENTWISE:
            if self.only_copies(node):
                return node.x.mark
            key.source, key.sources[0] = <size_t>node.kernel.loop, node.x.mark
            key.more = <size_t>node.kernel.parameters
            key.sources[1] = NOTHING if node.y is None else node.y.mark
            key.sources[2] = NOTHING if node.z is None else node.z.mark
        return self.value_of(key, node)

    cdef Node wide_fold_like(self, Node node):
        """One whose totals this reduction would only round, as a variance has of a mean."""
        cdef Node wide
        for wide in self.wide_folds if node.code != FLOAT64 else ():
            if wide.reducer.kernels.fold == node.reducer.kernels.fold and (
                wide.reducer.kernels.finish == node.reducer.kernels.finish
            ):
                return wide
        return None

    cdef int rounded(self, int totals, Node node) except -1:
        cdef Kernel kernel = cast_kernel(FLOAT64, node.code)
        cdef Key key = Key(
            <size_t>kernel.loop, 0, ELEMENTWISE, node.code, [totals, NOTHING, NOTHING], 0
        )
        cdef Key* entry = self.find(key, node)
        if not entry.value:
            entry.value = self.add_kernel(kernel, node.code, key.sources) + 1
        return entry.value - 1

    cdef bint only_copies(self, Node node) except -1:
        cdef Value* source = &self.values[node.x.mark]
        return node.kernel is copy_kernel(node.code) or (
            node.kernel is cast_kernel(BOOL, UINT8) and source.kind == ELEMENTWISE
            and source.action == APPLY and (<Kernel>source.detail).predicate
        )

    cdef int value_of(self, Key key, Node node) except -1:
        cdef Key* entry = self.find(key, node)
        if not entry.value:
            entry.value = self.add_node(node, key.sources) + 1
        return entry.value - 1

    cdef int add_node(self, Node node, int* sources) except -1:
        cdef int value
        if node.kind == ELEMENTWISE:
            if node.kernel.parameters:
                self.owners.append(node.kernel)
            return self.add_kernel(node.kernel, node.code, sources)
        if node.kind == REDUCTION:
            self.owners.append(node.reducer)
            sources[0] = self.in_full(sources[0])
            return self.add_instruction(FOLD_ROWS, <void*>node.reducer, node.code, sources)
        if node.kind == CONSTANT:
            self.owners.append(node)
            self.constants += 1
            return self.add(
                CONSTANT, node.code, <void*>&node.value if node.array is None else node.array.data
            )
        value = self.add(ARRAY, node.code, NULL)
        self.values[value].slot = len(self.arrays)
        if node.kind == ROLLED:
            self.rolls = self.rolls or {}
            self.rolls[len(self.arrays)] = node.shifts
        self.arrays.append(input_of(node))
        return value

    cdef int assign_slots(self, Program program) except -1:
        """Lay out the instructions, reusing each register after its last read."""
        cdef int constants = 0, chain_start = 0, chain_type = -1, next_type, i
        cdef Value* value
        for i in range(self.count):
            value = &self.values[i]
            program.widest = max(program.widest, TYPES[value.code].size)
            if value.kind == CONSTANT:
                program.constants[constants] = <char*>value.detail
                value.slot = program.operands + constants
                constants += 1
            elif value.kind == ELEMENTWISE:
                next_type = chain_type_of(value, chain_type, program.length - chain_start)
                if chain_type < 0 or next_type != chain_type:
                    chain_type, chain_start = next_type, program.length
                    while self.read_by_chain.count:
                        push(&self.free, pop(&self.read_by_chain))
                # A loop that overwrites a source of another item size would not vectorise.
                if value.action == APPLY:
                    self.release(value, program, chain_type, chain_start, True)
                if value.slot == NOTHING and self.free.count:
                    value.slot = pop(&self.free)
                elif value.slot == NOTHING:
                    value.slot = program.slots
                    program.slots += 1
                self.release(value, program, chain_type, chain_start, False)
                self.emit(value, program, chain_type)
        return 0

    cdef void release(
        self, Value* reader, Program program, int chain_type, int chain_start, bint same_size
    ) noexcept:
        """A chain may do its last strip twice, so it must not overwrite what it was given."""
        cdef Value* source
        cdef int k
        for k in range(MOST_SOURCES):
            if reader.sources[k] == NOTHING:
                break
            source = &self.values[reader.sources[k]]
            if source.last_use == reader.instruction and source.slot >= program.first_register and (
                not same_size or TYPES[source.code].size == TYPES[reader.code].size
                and source.action != REPEAT  # which may turn out to be one element
            ):
                given = chain_type >= 0 and source.instruction < chain_start
                push(&self.read_by_chain if given else &self.free, source.slot)
                source.last_use = NOTHING

    cdef int emit(self, Value* value, Program program, int chain_type) except -1:
        cdef Instruction* instruction = &program.instructions[program.length]
        cdef Value* source
        cdef int k, count = 0
        memset(instruction, 0, sizeof(Instruction))
        instruction.action, instruction.kernel = value.action, value.detail
        instruction.scalars, instruction.target = value.scalars, value.slot
        instruction.code, instruction.itemsize = value.code, TYPES[value.code].size
        instruction.chain_type, instruction.last_use = chain_type, value.last_use
        for k in range(MOST_SOURCES):
            count += value.sources[k] != NOTHING
            source = &self.values[value.sources[count - 1]]
            instruction.sources[k], instruction.origins[k] = source.slot, source.instruction
            instruction.sizes[k] = TYPES[source.code].size
            if source.slot < program.inputs:
                program.last_use[source.slot] = program.length
        if value.slot < program.operands:
            program.last_use[value.slot] = program.length
        instruction.count = count
        if value.action == FOLD_ROWS:
            instruction.reduction, program.folds_rows = &(<Reducer>value.detail).kernels, True
            program.cost += (<Reducer>value.detail).cost
        else:
            instruction.loop = (<Kernel>value.detail).loop
            instruction.parameters = (<Kernel>value.detail).parameters
            instruction.repeat = GATHER[instruction.itemsize]
            program.calls_out |= (<Kernel>value.detail).calls_out
            program.cost += 0 if value.action == APPLY_TO_ROWS else (<Kernel>value.detail).cost
        program.length += 1
        return 0


cdef inline void push(Stack* stack, int slot) noexcept:
    stack.slots[stack.count] = slot
    stack.count += 1


cdef inline int pop(Stack* stack) noexcept:
    stack.count -= 1
    return stack.slots[stack.count]


cdef int chain_type_of(Value* value, int current, int length) noexcept:
    """The current type if the instruction can go on with it, else one that it can start, or -1."""
    if value.action != APPLY or (<Kernel>value.detail).only_follows and (current < 0 or length < 2):
        return -1
    cdef int chains = (<Kernel>value.detail).chains, found = -1, other
    if current >= 0 and chains >> current & 1:
        return current
    for other in range(CHAIN_TYPES):
        if chains >> other & 1 and (found < 0 or not (<Kernel>value.detail).stores[other]):
            found = other
    return found


cdef inline void note_repeats(Node reader) noexcept:
    if reader.x is not None and reader.y is not None and reader.x.size != reader.y.size:
        (reader.x if reader.x.size < reader.y.size else reader.y).is_repeated = True


cdef Program compile_program(list order, list outputs, list reductions, list arrays):
    """Compile the nodes in `order`, and append the arrays that they read to `arrays`.

    Reductions in the order are along rows, and the others take their operands from it.
    """
    cdef Compiler compiler = Compiler.__new__(Compiler)
    cdef Program program = Program.__new__(Program)
    cdef Node node
    cdef int value, i
    compiler.arrays, compiler.owners, compiler.capacity = arrays, [], 4
    while compiler.capacity < 3 * <size_t>len(order):  # a node has one key, or seldom two
        compiler.capacity *= 2
    cdef size_t most = VALUES_OF_A_NODE * len(order) + len(outputs) + len(reductions)
    compiler.known = <Key*>allocated(
        compiler.capacity * sizeof(Key) + most * (sizeof(Value) + 2 * sizeof(int))
    )
    memset(compiler.known, 0, compiler.capacity * sizeof(Key))
    compiler.values = <Value*>(compiler.known + compiler.capacity)
    compiler.free.slots = <int*>(compiler.values + most)
    compiler.read_by_chain.slots = compiler.free.slots + most
    compiler.wide_folds = []
    for node in order:
        if node.kind == REDUCTION and node.code == FLOAT64 and TYPES[node.x.code].size < 8:
            compiler.wide_folds.append(node)
        node.is_repeated = False
        note_repeats(node)
    for node in order:
        node.mark = compiler.number(node)
        if node.is_repeated and compiler.is_by_row(node.mark):
            compiler.in_full(node.mark)  # at once, where it cuts no chain in two

    program.inputs, program.outputs = len(arrays), len(outputs)
    program.operands = program.inputs + program.outputs + len(reductions)
    for i, node in enumerate(outputs):
        value = node.mark
        if compiler.values[value].slot != NOTHING or compiler.values[value].kind == CONSTANT or (
            compiler.is_by_row(value)
        ):
            value = compiler.add_copy(value)
        compiler.values[value].slot, compiler.values[value].last_use = program.inputs + i, FOREVER
    folded = [compiler.in_full(node.x.mark) for node in reductions]
    for value in folded:
        compiler.values[value].last_use = FOREVER

    program.first_register = program.slots = program.operands + compiler.constants
    program.instructions = <Instruction*>allocated(
        compiler.instructions * sizeof(Instruction) + compiler.constants * sizeof(char*)
        + (program.operands + len(reductions)) * sizeof(int)
    )
    program.constants = <char**>(program.instructions + compiler.instructions)
    program.last_use = <int*>(program.constants + compiler.constants)
    program.reduced = program.last_use + program.operands
    program.owners, program.rolls, program.reducers = compiler.owners, compiler.rolls, []
    memset(program.last_use, 0, program.operands * sizeof(int))
    compiler.assign_slots(program)
    for i, node in enumerate(reductions):
        program.reducers.append(node.reducer)
        program.reduced[i] = compiler.values[<int>folded[i]].slot
        program.cost += node.reducer.cost
        if program.reduced[i] < program.inputs:
            program.last_use[program.reduced[i]] = FOREVER
    return program
