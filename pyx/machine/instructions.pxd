from tensorops._core.machine.registers cimport Run, State, Step, Value

ctypedef int (*Perform)(State* state, Step* step, Value* out) except -1
ctypedef Run (*Specialise)(Step* step) noexcept
ctypedef int (*Decode)(Step* step) except -1

cdef enum Flow:  # what the interpreter itself must do
    ORDINARY, CALLS, SPREADS, READS_AN_ATTRIBUTE, LOOPS, RETURNS, ENDS, RUNS_A_FRAGMENT

cdef struct Instruction:
    Perform perform  # its general form. What it leaves in `out` goes to the step's result.
    Perform defer  # as in formula_steps.pyx; or NULL, if any formula must be evaluated first
    Specialise specialise  # picks a typed form for the operands in hand; or NULL
    Decode decode  # reads a step's detail, once; or NULL
    Flow flow
    bint takes_unbound
    bint computes  # so a large operand means large work

cdef Instruction INSTRUCTIONS[32]

cdef int number_of(str name) except -1
cdef int prepare(Step* step, str name) except -1
