"""Run a program: typed steps while they can, then one step's general form, or else Python.

A machine serves one run at a time, so it needs no lock. A run that starts inside another, or on
another thread, has a machine of its own. Calls of the user's functions take no C stack.
"""

cimport cython
from cpython.ref cimport Py_XINCREF

from tensorops._core.base.counters cimport HANDOVER, count
from tensorops._core.base.errstate cimport OTHER_BUFFERS, STATE, requests
from tensorops._core.base.sizes cimport DEFERRED_SIZE, LARGE_SIZE
from tensorops._core.fusing.routines cimport Wrapper, program_of, routine_of
from tensorops._core.fusing.tracer cimport MOST_CREDIT, are_loops_forced
from tensorops._core.machine.arrays cimport size_of
from tensorops._core.machine.attributes cimport getter_of
from tensorops._core.machine.code cimport load
from tensorops._core.machine.cursors cimport MOST_RESULTS, place_of
from tensorops._core.machine.draws cimport learn_draws
from tensorops._core.machine.handover cimport hand_over, pass_through, raise_again, run_fragment
from tensorops._core.machine.instructions cimport (
    CALLS, ENDS, INSTRUCTIONS, READS_AN_ATTRIBUTE, RETURNS, Instruction,
)
from tensorops._core.machine.registers cimport (
    ARRAY, CELL, DECLINED, JUMPS, METHOD_FUNCTION, METHOD_SELF, METHOD_TYPE, OBJECT, UNBOUND,
    UNLOADED, Array, Global, assign, box, copy, empty_pool, leave, load_global, release,
    synchronise, type_of, unbox,
)

import sys
import types

import numpy as np

from tensorops._core.fusing.hooks import hooks

cdef extern from "Python.h":
    bint PyFunction_Check(PyObject* value) noexcept
    PyObject* PyFunction_GET_CODE(PyObject* function) noexcept
    PyObject* PyFunction_GET_GLOBALS(PyObject* function) noexcept
    PyObject* PyFunction_GET_CLOSURE(PyObject* function) noexcept
    PyObject* PyFunction_GET_DEFAULTS(PyObject* function) noexcept
    PyObject* PyFunction_GET_KW_DEFAULTS(PyObject* function) noexcept
    PyObject* PyEval_GetBuiltins() noexcept
    bint PyDict_CheckExact(PyObject* value) noexcept

cdef enum:
    FUEL = 2000
    GENERAL_FUEL = 8  # for a step's general form
    REFUELS_A_TURN = 32  # about 0.1 ms of typed steps, and 2 ms of the slowest natives
    DEEPEST = 64  # calls. Python makes any deeper ones, and so raises RecursionError itself.
    # In nanoseconds, beside plain Python:
    STEP_SAVING = 10
    GENERAL_LOSS = 10
    HANDOVER_LOSS = 150

cdef object MONITORING = getattr(sys, "monitoring", None), gettrace = sys.gettrace


cdef bint is_traced() except -1:
    """By a debugger or a tool for coverage, which must see each line run."""
    return gettrace() is not None or MONITORING is not None and (
        MONITORING.get_tool(MONITORING.DEBUGGER_ID) or MONITORING.get_tool(MONITORING.COVERAGE_ID)
    ) is not None


cdef inline bint is_ready(State* state, Step* step) except -1:
    """Whether each operand has a value, once the globals are loaded."""
    cdef Value* operand
    cdef int k
    for k in range(step.count):
        operand = step.operands[k]
        if operand.tag <= UNLOADED and (
            not load_global(state, <Global*>operand) if operand.tag == UNLOADED
            else not INSTRUCTIONS[step.instruction].takes_unbound
        ):
            return False
    return True


cdef inline void release_spent(State* state, Step* step) noexcept:
    cdef int k
    for k in range(step.count if step.spent else 0):
        if step.spent >> k & 1:
            release(state, step.operands[k])


cdef inline void note_size(State* state, Value* value) noexcept:
    if value != NULL and value.tag == ARRAY and size_of(<Array*>value.o) >= DEFERRED_SIZE:
        state.largest = max(state.largest, size_of(<Array*>value.o))


cdef int open_cells(Code code, PyObject* closure) except -1:
    cdef Value* register
    for place, free in code.cells:
        register = &code.registers[<Py_ssize_t>place]
        if free >= 0:
            cell = (<tuple>closure)[free]
        else:
            cell = types.CellType() if register.tag == UNBOUND else types.CellType(box(register))
            release(NULL, register)  # the cell has it too
        Py_XINCREF(<PyObject*>cell)
        register.tag, register.o = CELL, <PyObject*>cell
    return 0


@cython.final
@cython.no_gc
cdef class Machine:
    def __cinit__(self):
        self.globals, self.codes = {}, {}
        self.state.globals = <PyObject*>self.globals

    def __dealloc__(self):
        empty_pool(&self.state)

    cdef int start(self, double saving) except -1:
        self.state.builtins = PyEval_GetBuiltins()
        self.look_at_errstate()
        learn_draws(&self.state)
        self.state.fuel, self.state.largest, self.state.saving = FUEL, 0, saving
        self.site, self.turning, self.has_paused, self.worst_code = None, NULL, False, None
        self.runs += 1
        return 0

    cdef int look_at_errstate(self) except -1:
        """Other code may have changed it."""
        errstate = STATE.get()
        if errstate is not self.errstate:
            self.state.tiny = 0 if np.geterr()["under"] == "ignore" else 1e-300
            self.state.most_elements = 0 if requests() & OTHER_BUFFERS else DEFERRED_SIZE
            self.errstate = errstate
        return 0

    cdef Code code_for(self, object program, PyObject* names):
        key = program, <size_t>names
        code = self.codes.get(key)
        if code is None:
            code = self.codes[key] = load(&self.state, program, names)
            self.loads += 1
        return code

    cdef Code free_code(self, Code code):
        """Each depth of a recursion has its own registers."""
        while code.is_running:
            if code.deeper is None:
                code.deeper = load(&self.state, code.program, code.names)
                code.deeper.original = code.original
                self.loads += 1
            code = code.deeper
        return code

    cdef Code code_to_call(self, Step* step, PyObject* function):
        """Or None, if Python is to call the function."""
        cdef PyObject* names = PyFunction_GET_GLOBALS(function)
        cdef Code code = None if step == NULL or step.code == NULL else <Code>step.code
        if code is None or <PyObject*>code.original != PyFunction_GET_CODE(function) or code.names != names:
            routine = routine_of(<object>function)
            if not routine.is_users or routine.program is False:
                return None
            synchronise(&self.state)
            program = program_of(<object>function, routine)
            if program is None or not PyDict_CheckExact(names) or (
                <PyObject*>(<object>function).__builtins__ != self.state.builtins
            ):
                return None
            code = self.code_for(program, names)
            code.original = <object>PyFunction_GET_CODE(function)
        code = self.free_code(code)
        if step != NULL:
            step.code = <PyObject*>code
        return code

    cdef bint bind(self, Code code, object function, Value** given, int total, tuple keywords) except -1:
        """Copy the arguments to the parameters, unless they do not fit."""
        cdef Py_ssize_t positional = total - len(keywords), k, place
        cdef PyObject* defaults = PyFunction_GET_DEFAULTS(<PyObject*>function)
        cdef PyObject* named = PyFunction_GET_KW_DEFAULTS(<PyObject*>function)
        if positional > code.positional:
            return False
        for k in range(positional):
            copy(given[k], &code.registers[k])
        for k in range(positional, total):
            name = keywords[k - positional]
            place = code.parameters.index(name) if name in code.parameters else -1
            if place < max(positional, code.plain.co_posonlyargcount):
                code.clear(&self.state)
                return False
            copy(given[k], &code.registers[place])
        for k in range(positional, len(code.parameters)):
            if code.registers[k].tag != UNBOUND:
                continue
            if k < code.positional and defaults != NULL and code.positional - k <= len(<tuple>defaults):
                unbox((<tuple>defaults)[len(<tuple>defaults) + k - code.positional], &code.registers[k])
            elif k >= code.positional and named != NULL and code.parameters[k] in <dict>named:
                unbox((<dict>named)[code.parameters[k]], &code.registers[k])
            else:
                code.clear(&self.state)
                return False
        if code.cells:
            open_cells(code, PyFunction_GET_CLOSURE(<PyObject*>function))
        unbox(function, &code.function)
        code.is_running = True
        return True

    cdef Step* enter(self, Step* step, PyObject* function, Value* receiver, int first) except NULL:
        """The callee's first step; or `step`, if Python is to make the call."""
        cdef Value* given[MOST_RESULTS + 1]
        cdef int total = receiver != NULL, k
        held = <object>function
        cdef Code code = None if self.depth >= DEEPEST else self.code_to_call(step, function)
        if code is None or not is_ready(&self.state, step):
            return step
        if code.large_in == self.runs and first:
            self.in_python(step, hooks.fused_exactly)
            return step + 1
        given[0] = receiver
        for k in range(1, step.count):
            given[total] = step.operands[k]
            total += 1
        if not self.bind(code, held, given, total, <tuple>step.detail if first else ()):
            return step
        code.caller, code.call, code.callers_largest = self.code, step, self.state.largest
        self.code, self.state.largest = code, 0
        self.depth += 1
        self.state.fuel -= code.length
        release_spent(&self.state, step)
        return code.steps

    cdef Step* call(self, Step* step) except NULL:
        """As `enter`, for whatever the step calls."""
        cdef Value receiver
        if step.near[0].tag != OBJECT:
            return step
        callee, instance = <object>step.near[0].o, None
        if type(callee) is not types.FunctionType:
            if isinstance(callee, Wrapper) and (
                (<Wrapper>callee).joins and not (<Wrapper>callee)._strict
            ):
                callee = (<Wrapper>callee)._body
            if type_of(<PyObject*>callee) == METHOD_TYPE:
                instance, callee = <object>METHOD_SELF(<PyObject*>callee), <object>METHOD_FUNCTION(<PyObject*>callee)
            if not PyFunction_Check(<PyObject*>callee):
                return step
        if instance is None:
            return self.enter(step, <PyObject*>callee, NULL, 1)
        unbox(instance, &receiver)
        try:
            return self.enter(step, <PyObject*>callee, &receiver, 1)
        finally:
            release(&self.state, &receiver)

    cdef Step* give_back(self, Step* step) noexcept:
        """Return from a call that the machine made."""
        cdef Code code = self.code
        cdef Value result
        copy(step.near[0], &result)
        if self.state.largest >= LARGE_SIZE:
            code.large_in = self.runs
        self.state.largest = max(self.state.largest, code.callers_largest)
        self.code = code.caller
        self.depth -= 1
        code.clear(&self.state)
        assign(&self.state, &result, code.call.result)
        return code.call + 1

    cdef int in_python(self, Step* step, object wrap) except -1:
        cdef Instruction* instruction = &INSTRUCTIONS[step.instruction]
        cdef int k, status
        for k in range(step.count if instruction.computes else 0):
            note_size(&self.state, step.operands[k])
        step.handovers += 1
        count(HANDOVER)
        if self.worst_code is None or step.handovers > self.worst.handovers:
            self.worst_code, self.worst = self.code, step
        self.state.saving -= HANDOVER_LOSS
        if instruction.perform == NULL and instruction.flow != RETURNS:
            self.state.saving -= 3 * HANDOVER_LOSS
            status = run_fragment(&self.state, self.code, step)
        else:
            status = hand_over(&self.state, self.code, step, wrap)
        if instruction.computes:
            note_size(&self.state, step.result)
        self.look_at_errstate()
        return status

    cdef Step* perform(self, Step* step) except NULL:
        """Its general form, or else Python's."""
        cdef Instruction* instruction = &INSTRUCTIONS[step.instruction]
        cdef State* state = &self.state
        cdef int status = DECLINED
        cdef Step* entered
        cdef Value out
        out.tag = UNBOUND
        if instruction.perform != NULL and is_ready(state, step):
            if instruction.specialise != NULL:
                step.run = instruction.specialise(step)
            status = instruction.perform(state, step, &out)
            if status != DECLINED:
                release_spent(state, step)
                if out.tag != UNBOUND:
                    assign(state, &out, step.result)
                return step.target if status == JUMPS else step + 1
            release(state, &out)
            entered = step
            if instruction.flow == CALLS:
                entered = self.call(step)
            elif instruction.flow == READS_AN_ATTRIBUTE:
                getter = getter_of(step)
                if PyFunction_Check(<PyObject*>getter):
                    entered = self.enter(step, <PyObject*>getter, step.near[0], 0)
            if entered != step:
                return entered
        return step.target if self.in_python(step, None) == JUMPS else step + 1

    cdef void count_saving(self) noexcept:
        """For the fuel that has been used."""
        self.state.saving += STEP_SAVING * (FUEL - self.state.fuel)
        self.state.saving, self.state.fuel = min(self.state.saving, MOST_CREDIT), FUEL

    cdef int refuel(self, Step* step) except -1:
        self.count_saving()
        self.refuels += 1
        if not self.refuels % REFUELS_A_TURN:
            pass_through(&self.state, self.code, step, None)
            self.look_at_errstate()
            if is_traced():
                self.state.saving = -1e18
        return 0

    cdef bint must_pause(self) except -1:
        """Between two rounds: for the loop's plain form, or since fusing may now pay."""
        if self.state.saving < -MOST_LOSS and not are_loops_forced():
            self.site.is_plain = True
            return True
        if self.state.largest and self.site.wakes():
            return True
        self.state.largest = 0
        return False

    cdef object interpret(self):
        """The loop's way of ending, or None if the result is in `result`."""
        cdef State* state = &self.state
        cdef Step* step = self.code.steps
        cdef int flow
        while True:
            step = step.run(step, state)
            if state.fuel < 0:
                self.refuel(step)
            if self.turning != NULL and (state.largest or state.saving < -MOST_LOSS):
                self.turning.run = leave
                if step == self.turning and self.must_pause():
                    self.has_paused, self.place = True, place_of(step.near[0]) if step.count else 0
                    step += 1
                    continue
            state.fuel -= GENERAL_FUEL
            state.saving -= GENERAL_FUEL * STEP_SAVING + GENERAL_LOSS
            flow = INSTRUCTIONS[step.instruction].flow
            if flow == ENDS:
                return <object>step.detail
            if flow != RETURNS or not is_ready(state, step):
                step = self.perform(step)
            elif self.code.caller is not None:
                step = self.give_back(step)
            else:
                copy(step.near[0], &self.result)
                return None

    cdef object run(self, Code code):
        """As `interpret`. An error passes through the frame of each call, which has then ended."""
        cdef Code inner
        self.code, self.depth = code, 0
        try:
            return self.interpret()
        except BaseException as caught:
            error = caught
        finally:
            synchronise(&self.state)
        while self.code is not code:
            inner, self.code = self.code, self.code.caller
            inner.clear(&self.state)
            try:
                pass_through(&self.state, self.code, inner.call, error)
            except BaseException as caught:
                error = caught
        try:
            raise_again(error)
        finally:
            error = None
