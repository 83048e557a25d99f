"""A program as one machine has it: steps that point straight at their registers and globals."""

cimport cython
from cpython.mem cimport PyMem_Calloc, PyMem_Free

from tensorops._core.machine.instructions cimport prepare
from tensorops._core.machine.registers cimport (
    NEAR_OPERANDS, OBJECT, drop_reference, global_named, leave, release, unbox,
)


@cython.final
@cython.no_gc
cdef class Code:
    def __dealloc__(self):
        cdef Py_ssize_t k
        for k in range(self.count):
            if self.registers[k].tag >= OBJECT:
                drop_reference(self.registers[k].o)
        PyMem_Free(self.registers)
        PyMem_Free(self.steps)
        PyMem_Free(self.pointers)

    cdef Value* register(self, object name) except NULL:
        return &self.registers[<Py_ssize_t>self.places[name]]

    cdef void clear(self, State* state) noexcept:
        """Its call has ended."""
        cdef Py_ssize_t k
        for k in range(self.changing):
            release(state, &self.registers[k])
        release(state, &self.function)
        release(state, &self.instance)
        self.is_running, self.caller = False, None


cdef void* allocate(Py_ssize_t count, size_t size) except NULL:
    cdef void* memory = PyMem_Calloc(count + 1, size)
    if memory == NULL:
        raise MemoryError
    return memory


cdef int load_registers(Code code) except -1:
    program = code.program
    constants, plain = program.constants, program.scope.code
    names = [name for name in program.registers if name not in constants]
    code.changing = len(names)
    code.places = {name: place for place, name in enumerate(names + list(constants))}
    code.registers = <Value*>allocate(len(code.places), sizeof(Value))
    code.count = len(code.places)
    for name, value in constants.items():
        unbox(value, code.register(name))
    code.variables = [name for name in names if name[0] != "%"]
    code.assigned = [name for name in code.variables if name in program.assigned]
    code.cells = [
        (code.places[name], plain.co_freevars.index(name) if name in plain.co_freevars else -1)
        for name in code.variables if name in program.scope.cells
    ]
    code.plain, code.positional = plain, plain.co_argcount
    code.parameters = plain.co_varnames[: plain.co_argcount + plain.co_kwonlyargcount]
    return 0


cdef Code load(State* state, object program, PyObject* names):
    cdef Code code = Code()
    cdef Step* step
    cdef Py_ssize_t k, place
    code.program, code.names, code.length = program, names, len(program.steps)
    load_registers(code)
    code.steps = <Step*>allocate(code.length, sizeof(Step))
    code.pointers = <Value**>allocate(
        sum([len(each.operands) + len(each.results) for each in program.steps]), sizeof(Value*)
    )
    cdef Value** pointer = code.pointers
    for k, (instruction, _, results, operands, detail, target, spent) in enumerate(program.steps):
        step = &code.steps[k]
        step.run, step.operands, step.spent, step.detail = leave, pointer, spent, <PyObject*>detail
        step.count, step.outputs = len(operands), len(results)
        for name in operands + results:
            is_own = name in code.places
            pointer[0] = code.register(name) if is_own else &global_named(state, names, name).value
            pointer += 1
        for place in range(min(step.count, NEAR_OPERANDS)):
            step.near[place] = step.operands[place]
        step.result = step.operands[step.count] if results else NULL
        step.target = NULL if target is None else &code.steps[<Py_ssize_t>target.index]
        prepare(step, instruction)
    return code
