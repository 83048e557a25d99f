"""Turn runs of cheap instructions into chains, which keep the running value in registers.

A value goes to memory only if it is needed after the accumulator has moved on: to a place that
holds one strip if the chain itself is its last reader, and otherwise to its slot.
"""

from tensorops._core.run.plan cimport DIRECT, STREAMED, place_slot
from tensorops._core.kernels.isa cimport (
    AS_SCALAR, CHAINS, IN_ACCUMULATOR, IN_MEMORY, NO_STEP, ChainType, Kernel,
)

cdef struct Linker:
    Plan* plan
    ChainType* type
    int first, end  # the chain's instructions
    Step* next_step
    int operands  # that the latest step has so far
    int slot, origin  # of the value in the accumulator
    bint unsaved
    Py_ssize_t ahead  # how many elements ahead its steps prefetch, or 0


cdef bint stays_in_accumulator(Instruction* instruction) noexcept:
    return instruction.chain_type >= 0 and (
        not (<Kernel>instruction.kernel).stores[instruction.chain_type]
    )


cdef bint is_one_chain(Plan* plan) noexcept:
    """Whether the program is a lone chain, which then does its own prefetching."""
    cdef int i
    for i in range(plan.length):
        if plan.instructions[i].chain_type != max(plan.instructions[0].chain_type, 0):
            return False
    return plan.length > 1 or plan.length and stays_in_accumulator(plan.instructions)


cdef bint has_aligned_blocks(Plan* plan, int k) noexcept:
    """Stores of floats that straddle their lanes cost more than a trip through a buffer."""
    cdef size_t offsets = <size_t>plan.operands[k].data | plan.cuts_at_wraps
    cdef int i
    for i in range(plan.ndim):
        offsets |= plan.axes[i].tile * plan.axes[i].strides[k] if plan.axes[i].tiles > 1 else 0
    return offsets % 16 == 0


cdef bint can_stream(Plan* plan, Instruction* instruction) noexcept:
    """Whether an output's value can go from the accumulator straight past the caches."""
    return stays_in_accumulator(instruction) and (
        instruction.itemsize == 8 or has_aligned_blocks(plan, instruction.target)
    )


cdef inline bint streams(Plan* plan, int i) noexcept:
    cdef Instruction* instruction = &plan.instructions[i]
    return plan.streams and instruction.target < plan.inputs + plan.outputs and (
        plan.operands[instruction.target].access == STREAMED and can_stream(plan, instruction)
    )


cdef bint is_read_again(Plan* plan, int origin) noexcept:
    cdef int i, k
    for i in range(plan.results):
        if plan.reductions[i].slot == plan.instructions[origin].target:
            return True
    for i in range(origin + 1, plan.length):
        for k in range(plan.instructions[i].count):
            if plan.instructions[i].origins[k] == origin:
                return True
    return False


cdef inline void add_step(Linker* linker, int opcode) noexcept:
    linker.next_step[0] = Step(opcode, [0, 0, 0], [0, 0, 0], [0, 0, 0])
    linker.next_step += 1
    linker.operands = 0


cdef void add_operand(Linker* linker, int slot, int origin, int stride) noexcept:
    cdef Plan* plan = linker.plan
    cdef Step* step = linker.next_step - 1
    if origin >= linker.first and plan.instructions[origin].last_use < linker.end:
        slot, stride = slot - plan.first_register + plan.slots, 0
    step.slots[linker.operands], step.strides[linker.operands] = slot, stride
    # The first step to reach an operand takes over its prefetching, to spread it over the work.
    if linker.ahead and stride and slot < plan.inputs + plan.outputs:
        if plan.operands[slot].lines_ahead and plan.operands[slot].access == DIRECT:
            plan.operands[slot].lines_ahead = 0
            step.aheads[linker.operands] = linker.ahead * stride
    linker.operands += 1


cdef void save(Linker* linker, int reader) noexcept:
    """Store the accumulator if that instruction, or a later one, reads its value."""
    if linker.unsaved and linker.plan.instructions[linker.origin].last_use >= reader:
        add_step(linker, linker.type.store)
        add_operand(linker, linker.slot, linker.origin, linker.type.size)
        linker.unsaved = False


cdef inline bint is_scalar(Instruction* instruction, int k) noexcept:
    return instruction.scalars == k + 1 or k > 0 and (<Kernel>instruction.kernel).takes_parameters


cdef int opcode_of(Instruction* instruction, int in_accumulator) noexcept:
    cdef int form = 0, k
    for k in range(instruction.count):
        form |= (
            IN_ACCUMULATOR if k == in_accumulator else
            AS_SCALAR if is_scalar(instruction, k) else IN_MEMORY
        ) << 2 * k
    return (<Kernel>instruction.kernel).opcodes[instruction.chain_type][form]


cdef inline bint holds(Linker* linker, Instruction* instruction, int k) noexcept:
    return instruction.sources[k] == linker.slot and instruction.origins[k] == linker.origin


cdef bint link(Linker* linker, int i) noexcept:
    """Add the instruction's steps; return False if it has none for these operands."""
    cdef Instruction* instruction = &linker.plan.instructions[i]
    cdef bint stores = (<Kernel>instruction.kernel).stores[instruction.chain_type]
    cdef int chosen = -1, held = 0, k
    for k in reversed(range(instruction.count)):
        held += holds(linker, instruction, k)
        if opcode_of(instruction, k) != NO_STEP and (
            chosen < 0 or holds(linker, instruction, k) or not holds(linker, instruction, chosen)
            and not is_scalar(instruction, k)
        ):
            chosen = k
    if opcode_of(instruction, chosen) == NO_STEP:
        return False
    if not stores if chosen < 0 else not holds(linker, instruction, chosen) or held > 1:
        save(linker, i)
    elif not stores:
        save(linker, i + 1)
    if chosen >= 0 and not holds(linker, instruction, chosen):
        linker.slot, linker.origin = instruction.sources[chosen], instruction.origins[chosen]
        linker.unsaved = False
        if is_scalar(instruction, chosen):
            add_step(linker, linker.type.splat)
            add_operand(linker, linker.slot, linker.origin, 0)
        else:
            add_step(linker, linker.type.load)
            add_operand(linker, linker.slot, linker.origin, linker.type.size)
    add_step(linker, opcode_of(instruction, chosen))
    for k in range(instruction.count):
        if k != chosen:
            add_operand(
                linker, instruction.sources[k], instruction.origins[k],
                0 if is_scalar(instruction, k) else instruction.sizes[k],
            )
    if stores:
        add_operand(linker, instruction.target, i, instruction.itemsize)
    else:
        linker.slot, linker.origin, linker.unsaved = instruction.target, i, True
    return True


cdef bint link_product(Linker* linker, int i) noexcept:
    """One step for ``value + x * y``, so that the value need not make way for the product."""
    cdef Instruction* product = &linker.plan.instructions[i]
    cdef Instruction* total = product + 1
    if product.last_use != i + 1 or i + 1 == linker.end or (
        (<Kernel>product.kernel).name != "mul" or holds(linker, product, 0)
        or holds(linker, product, 1)
    ):
        return False
    cdef bint subtracts = (<Kernel>total.kernel).name == "sub"
    if total.scalars or not (subtracts and holds(linker, total, 0) or (
        (<Kernel>total.kernel).name == "add"
        and (holds(linker, total, 0) or holds(linker, total, 1))
    )):
        return False
    cdef int first = product.scalars == 1, k
    save(linker, i + 2)
    add_step(linker, linker.type.products[subtracts][product.scalars != 0])
    for k in (first, 1 - first):
        add_operand(
            linker, product.sources[k], product.origins[k],
            0 if is_scalar(product, k) else product.sizes[k],
        )
    linker.slot, linker.origin, linker.unsaved = total.target, i + 1, True
    return True


cdef bint link_all(Linker* linker) noexcept:
    cdef Plan* plan = linker.plan
    cdef int i = linker.first
    while i < linker.end:
        if link_product(linker, i):
            i += 1
        elif not link(linker, i):
            return False
        if streams(plan, i):
            add_step(linker, linker.type.stream)
            add_operand(linker, place_slot(plan, linker.slot), -1, linker.type.size)
            linker.unsaved = is_read_again(plan, i)
        i += 1
    save(linker, linker.end)
    add_step(linker, linker.type.next_strip)
    return True


cdef int link_chains(Plan* plan, Step* steps, Py_ssize_t ahead) noexcept:
    """Return how many instructions fewer a block now runs."""
    cdef Instruction* head
    cdef Linker linker
    cdef int first, end = 0, saved = 0, i
    while end < plan.length:
        first, head = end, &plan.instructions[end]
        while end < plan.length and plan.instructions[end].chain_type == head.chain_type:
            end += 1
        if head.chain_type < 0 or plan.block < CHAINS[head.chain_type].strip or (
            end - first < 2 and not ahead and not streams(plan, first)
        ):
            continue
        linker = Linker(plan, &CHAINS[head.chain_type], first, end, steps, 0, -1, -1, False, ahead)
        if not link_all(&linker):
            continue
        head.chain_loop = linker.type.prefetching_loop if ahead else linker.type.loop
        head.steps, head.strip, head.span = steps, linker.type.strip, end - first
        steps, saved = linker.next_step, saved + head.span - 1
        plan.strip = max(plan.strip, head.strip)
        for i in range(first, end):
            if streams(plan, i):
                plan.operands[plan.instructions[i].target].streaming_strip = head.strip
    return saved
