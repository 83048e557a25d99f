"""Run a program: typed steps while they can, then one step's general form, or else Python.

A machine serves one run at a time, so it needs no lock. A run that starts inside another, or on
another thread, has a machine of its own. Calls of the user's functions take no C stack.
"""

cimport cython
from cpython.contextvars cimport get_value
from cpython.mem cimport PyMem_Free
from cpython.ref cimport Py_XINCREF

from tensorops._core.base.counters cimport HANDOVER, count
from tensorops._core.base.errstate cimport OTHER_BUFFERS, STATE, requests
from tensorops._core.base.sizes cimport DEFERRED_SIZE, MIDDLE_SIZE
from tensorops._core.fusing.hooks cimport HOOKS
from tensorops._core.fusing.routines cimport Wrapper, program_of, routine_of
from tensorops._core.fusing.special_methods cimport name_the_attribute, users_getter
from tensorops._core.fusing.tracer cimport MOST_CREDIT, are_loops_forced, is_exact
from tensorops._core.graph.meaning cimport EXACT, FEWEST_WITH_OWN_BITS, NUMPY
from tensorops._core.machine.arrays cimport size_of
from tensorops._core.machine.code cimport load
from tensorops._core.machine.cursors cimport MOST_RESULTS, place_of
from tensorops._core.machine.draws cimport learn_draws
from tensorops._core.machine.formula_steps cimport PASSES
from tensorops._core.machine.formulas cimport new_formula
from tensorops._core.machine.handover cimport hand_over, pass_through, raise_again, run_fragment
from tensorops._core.machine.instructions cimport (
    CALLS, ENDS, INSTRUCTIONS, LOOPS, READS_AN_ATTRIBUTE, RETURNS, SPREADS, Instruction,
)
from tensorops._core.machine.registers cimport (
    ARRAY, CELL, DECLINED, DONE, JUMPS, METHOD_FUNCTION, METHOD_SELF, METHOD_TYPE, OBJECT, UNBOUND,
    UNLOADED, Array, Global, assign, box, copy, empty_pool, is_exactly, is_none, leave, load_global,
    release, synchronise, type_of, unbox,
)

from tensorops._core.machine.rounds cimport run_block
from tensorops._core.machine.scalars cimport MATMUL
from tensorops._core.machine.stopwatch cimport PYTHON, new_stopwatch

import functools
import sys
import types

import numpy as np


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
    STEP_SAVING = 15
    GENERAL_LOSS = 10
    CALL_LOSS = 100  # unless it is typed
    HANDOVER_LOSS = 250

cdef type PARTIAL = functools.partial, CELL_TYPE = types.CellType
cdef object NEW = object.__new__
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


cdef inline bint may_start_formula(Step* step) noexcept:
    """Whether its arrays could broadcast to enough elements."""
    cdef Value* operand
    cdef double size = 1
    for operand in step.operands[:step.count]:
        size *= size_of(<Array*>operand.o) if operand.tag == ARRAY else 1
    return size >= FEWEST_WITH_OWN_BITS


cdef inline Step* complete(State* state, Step* step, int status, Value* out) noexcept:
    release_spent(state, step)
    if out.tag != UNBOUND:
        assign(state, out, step.result)
    return step.target if status == JUMPS else step + 1


cdef void interrupt_loop(Code code, Step* step) noexcept:
    """Have the innermost loop around the step come to the interpreter, to try a block of rounds."""
    cdef Step* last = step
    while last < code.steps + code.length:
        if INSTRUCTIONS[last.instruction].flow == LOOPS and last.target <= step:
            last.run = last.run if last == step else leave
            return
        last += 1
    if code.caller is not None:
        interrupt_loop(code.caller, code.call)


cdef int open_cells(Code code, PyObject* closure) except -1:
    cdef Value* register
    for place, free in code.cells:
        register = &code.registers[<Py_ssize_t>place]
        if free >= 0:
            cell = (<tuple>closure)[free]
        else:
            cell = CELL_TYPE() if register.tag == UNBOUND else CELL_TYPE(box(register))
            release(NULL, register)  # the cell has it too
        Py_XINCREF(<PyObject*>cell)
        register.tag, register.o = CELL, <PyObject*>cell
    return 0


cdef tuple unwrapped(object callee):
    """Its Python function or None, that one's first arguments, and the class that it makes."""
    cdef tuple first = ()
    kind = None
    if type(callee) is PARTIAL and not callee.keywords:
        callee, first = callee.func, callee.args
    if isinstance(callee, Wrapper) and (<Wrapper>callee).joins and not (<Wrapper>callee)._strict:
        callee = (<Wrapper>callee)._body
    if type_of(<PyObject*>callee) == METHOD_TYPE:
        callee, first = callee.__func__, (callee.__self__, *first)
    elif type(callee) is type and callee.__new__ is NEW and not hasattr(callee, "__del__"):
        callee, kind = callee.__dict__.get("__init__"), callee
    return callee if PyFunction_Check(<PyObject*>callee) else None, first, kind


cdef inline Step* enter(Machine machine, Code code, Step* step) noexcept:
    """Its parameters are bound."""
    cdef State* state = &machine.state
    code.caller, code.call, machine.code = machine.code, step, code
    code.callers_largest, code.callers_saving, state.largest = (
        state.largest,
        saving_so_far(state),
        0,
    )
    machine.depth += 1
    state.fuel -= code.length
    release_spent(state, step)
    return code.steps


cdef inline double saving_so_far(State* state) noexcept:
    return state.saving + STEP_SAVING * (FUEL - state.fuel)


cdef Step* call_function(Step* step, State* state) noexcept:
    """The typed form of a call by position, of the code that the step last called."""
    cdef PyObject* function = step.near[0].o
    cdef PyObject* instance = NULL
    cdef Value* registers = (<Code>step.code).registers
    cdef int k
    if step.near[0].tag != OBJECT or state.fuel < 0:
        return step
    if type_of(function) == METHOD_TYPE:
        instance, function = METHOD_SELF(function), METHOD_FUNCTION(function)
    if (
        not PyFunction_Check(function)
        or not may_enter(<Machine>state.machine, <Code>step.code, function)
        or (step.count - (instance == NULL) != (<Code>step.code).positional)
    ):
        return step
    for k in range(1, step.count):
        if step.operands[k].tag <= UNLOADED:
            return step
    if instance != NULL:
        unbox(<object>instance, registers)
        registers += 1
    for k in range(1, step.count):
        copy(step.operands[k], &registers[k - 1])
    Py_XINCREF(function)
    (<Code>step.code).function.tag, (<Code>step.code).function.o = OBJECT, function
    (<Code>step.code).is_running = True
    step = enter(<Machine>state.machine, <Code>step.code, step)
    return step.run(step, state)


cdef inline bint may_enter(Machine machine, Code code, PyObject* function) noexcept:
    return PyFunction_GET_CODE(function) == <PyObject*>code.original and (
        PyFunction_GET_GLOBALS(function) == code.names and not code.is_running
        and machine.depth < DEEPEST and code.large_in != machine.runs and code.balance >= -MOST_LOSS
        and len(code.parameters) == code.positional and not code.cells
    )


cdef Step* end_call(Machine machine, Step* step) noexcept:
    """Return the caller's next step."""
    cdef State* state = &machine.state
    cdef Code code = machine.code
    cdef Value result
    copy(&code.instance if code.instance.tag else step.near[0], &result)
    if state.largest >= MIDDLE_SIZE:
        code.large_in = machine.runs
    if not are_loops_forced():
        code.balance = min(code.balance + saving_so_far(state) - code.callers_saving, MOST_CREDIT)
    state.largest = max(state.largest, code.callers_largest)
    machine.code = code.caller
    machine.depth -= 1
    code.clear(state)
    assign(state, &result, code.call.result)
    return code.call + 1


cdef Step* perform_timed(Machine machine, Step* step) except NULL:
    cdef Code code = machine.code
    cdef Step* following = machine.perform(step)
    machine.stopwatch.charge(code, step)
    return following


cdef Step* return_to_caller(Step* step, State* state) noexcept:
    """The typed form of a return."""
    if not (<Machine>state.machine).depth or step.near[0].tag <= UNLOADED or (
        (<Machine>state.machine).code.instance.tag and not is_none(step.near[0])
    ):
        return step
    step = end_call(<Machine>state.machine, step)
    return step.run(step, state)


@cython.final
@cython.no_gc
cdef class Machine:
    def __cinit__(self):
        self.globals, self.codes, self.formula = {}, {}, new_formula(&self.state)
        self.state.globals, self.state.machine = <PyObject*>self.globals, <PyObject*>self

    def __dealloc__(self):
        empty_pool(&self.state)
        PyMem_Free(self.state.block)

    cdef int start(self, double saving) except -1:
        self.state.builtins = PyEval_GetBuiltins()
        self.look_at_errstate()
        learn_draws(&self.state)
        self.state.fuel, self.state.largest, self.state.saving = FUEL, 0, saving
        self.state.deferred, self.formula.trace.meaning = 0, EXACT if is_exact() else NUMPY
        self.site, self.turning, self.has_paused, self.worst_code = None, NULL, False, None
        self.runs += 1
        return 0

    cdef int look_at_errstate(self) except -1:
        """Other code may have changed it."""
        errstate = get_value(STATE)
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
        if (
            code is None
            or <PyObject*>code.original != PyFunction_GET_CODE(function)
            or code.names != names
        ):
            routine = routine_of(<object>function)
            if routine.program is False or not routine.is_users and step != NULL:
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

    cdef bint bind(
        self, Code code, object function, Value** given, int total, tuple keywords
    ) except -1:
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
            if (
                k < code.positional
                and defaults != NULL
                and code.positional - k <= len(<tuple>defaults)
            ):
                unbox(
                    (<tuple>defaults)[len(<tuple>defaults) + k - code.positional],
                    &code.registers[k],
                )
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

    cdef Step* call(self, Step* step, object callee, int flow) except NULL:
        """The first step of the callee's Python function; or `step`, if Python must call."""
        cdef Value values[MOST_RESULTS]
        cdef Value* given[2 * MOST_RESULTS]
        cdef int total = 0, k, named = step.count - 2 * (flow == SPREADS)
        cdef tuple keywords = <tuple>step.detail if flow == CALLS else (), first, last = ()
        function, first, kind = unwrapped(callee)
        cdef Code code = None if function is None or self.depth >= DEEPEST else (
            self.code_to_call(step, <PyObject*>function)
        )
        if code is None or code.balance < -MOST_LOSS or not is_ready(&self.state, step):
            return step
        if code.large_in == self.runs and flow != READS_AN_ATTRIBUTE:
            self.in_python(step, HOOKS.fused_exactly)
            return step + 1
        if flow == SPREADS:
            if not is_exactly(step.operands[named], tuple) or (
                not is_exactly(step.operands[named + 1], dict) or <dict>step.operands[named + 1].o
            ):
                return step
            last = <tuple>step.operands[named].o
        first = (box(step.near[0]),) if flow == READS_AN_ATTRIBUTE else first
        first = (NEW(kind), *first) if kind is not None else first
        if len(first) + len(last) > MOST_RESULTS:
            return step
        for k, value in enumerate(first + last):
            unbox(value, &values[k])
            given[k if k < len(first) else k + named - 1] = &values[k]
        for k in range(1, named):
            given[len(first) + k - 1] = step.operands[k]
        total = len(first) + named - 1 + len(last)
        fits = self.bind(code, function, given, total, keywords)
        for k in range(len(first) + len(last)):
            release(NULL, &values[k])  # a tuple has it too
        if not fits:
            return step
        if kind is not None:
            unbox(first[0], &code.instance)
        elif flow == CALLS and not keywords:
            step.run = call_function
        self.state.saving -= CALL_LOSS
        return enter(self, code, step)

    cdef int in_python(self, Step* step, object wrap) except -1:
        cdef Instruction* instruction = &INSTRUCTIONS[step.instruction]
        cdef int k, status
        # A large matrix product is the BLAS's work, fused or not.
        cdef bint may_fuse = instruction.computes and (
            instruction.flow == CALLS or step.op != MATMUL
        )
        for k in range(step.count if may_fuse else 0):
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
        if self.stopwatch is not None:
            self.stopwatch.charge(self.code, step, PYTHON)
        if may_fuse:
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
            if instruction.computes and not state.is_deferring and may_start_formula(step) and (
                instruction.defer(state, step, &out) == DONE
            ):
                return self.deferred(step, &out)
            if instruction.specialise != NULL:
                step.run = instruction.specialise(step)
            self.performing = step
            status = instruction.perform(state, step, &out)
            self.performing = NULL
            if status != DECLINED:
                return complete(state, step, status, &out)
            release(state, &out)
            entered = step
            if instruction.flow == READS_AN_ATTRIBUTE and step.near[0].tag == OBJECT:
                getter = users_getter(<object>step.near[0].o, <str>step.detail)
                entered = self.call(step, getter, instruction.flow)
            elif instruction.flow in (CALLS, SPREADS) and step.near[0].tag == OBJECT:
                entered = self.call(step, <object>step.near[0].o, instruction.flow)
            if entered != step:
                return entered
        return step.target if self.in_python(step, None) == JUMPS else step + 1

    cdef Step* defer(self, Step* step) except? NULL:
        """Return the next step if this one has joined the formula, and NULL if it is yet to run."""
        cdef Instruction* instruction = &INSTRUCTIONS[step.instruction]
        cdef int status = DECLINED
        cdef Value out
        out.tag = UNBOUND
        if instruction.defer != NULL and self.formula.length and is_ready(&self.state, step):
            self.performing = step
            status = instruction.defer(&self.state, step, &out)
            self.performing = NULL
        if status == DONE:
            return self.deferred(step, &out)
        if status != PASSES:
            self.performing = step
            self.evaluate()
            self.performing = NULL
        return NULL

    cdef Step* deferred(self, Step* step, Value* out) except NULL:
        if self.stopwatch is not None:
            self.stopwatch.charge_deferred(self.code, step)
        return complete(&self.state, step, DONE, out)

    cdef int evaluate(self) except -1:
        """The formula. Raise any error that had to wait while it was planned."""
        if self.formula.length:
            self.formula.evaluate()
        if self.stopwatch is not None:
            self.stopwatch.charge_formula()
        error, self.formula.error, self.state.is_deferring = self.formula.error, None, False
        return 0 if error is None else raise_again(error)

    cdef void count_saving(self) noexcept:
        """For the fuel that has been used."""
        self.state.saving, self.state.fuel = saving_so_far(&self.state), FUEL

    cdef int refuel(self, Step* step) except -1:
        self.refuels += 1 - self.state.fuel // FUEL
        self.count_saving()
        interrupt_loop(self.code, step)
        if self.refuels >= REFUELS_A_TURN:
            self.refuels = 0
            pass_through(&self.state, self.code, step, None)
            self.look_at_errstate()
            if is_traced():
                self.state.saving = -1e18
        return 0

    cdef bint must_pause(self) except -1:
        """Between two rounds: for the loop's plain form, or since fusing may now pay."""
        cdef Site site = self.site
        cdef bint fails = site.probation == 1 and self.state.deferred < site.owed
        site.probation -= site.probation > 0
        if (fails or self.state.saving < -MOST_LOSS) and not are_loops_forced():
            site.give_up_machine()
            return True
        if self.state.largest > site.has_middling_work * (MIDDLE_SIZE - 1) and site.wakes():
            return True
        self.state.largest = 0
        return False

    cdef object interpret(self):
        """The loop's way of ending, or None if the result is in `result`."""
        cdef State* state = &self.state
        cdef Step* step = self.code.steps
        cdef Step* following
        cdef int flow
        while True:
            following = self.defer(step) if state.is_deferring else NULL
            if following != NULL:
                step = following
                continue
            if not state.is_deferring:
                following, step = step, step.run(step, state)
                if self.stopwatch is not None:
                    self.stopwatch.charge_typed(self.code, following, step)
            if state.fuel < 0:
                self.refuel(step)
            if self.turning != NULL and (
                state.largest or self.site.probation or state.saving < -MOST_LOSS
            ):
                self.turning.run = leave
                if step == self.turning and self.must_pause():
                    self.has_paused, self.place = True, place_of(step.near[0]) if step.count else 0
                    step += 1
                    continue
            state.fuel -= GENERAL_FUEL
            state.saving -= GENERAL_FUEL * STEP_SAVING + GENERAL_LOSS
            flow = INSTRUCTIONS[step.instruction].flow
            while flow == LOOPS and run_block(state, step):
                if self.stopwatch is not None:
                    self.stopwatch.charge_typed(self.code, step, step)
                if state.fuel < 0:
                    self.refuel(step)
            if flow == ENDS:
                return <object>step.detail
            if flow != RETURNS or not is_ready(state, step):
                step = self.perform(step) if self.stopwatch is None else perform_timed(self, step)
            elif self.code.instance.tag and not is_none(step.near[0]):
                name = type(box(step.near[0])).__name__
                raise TypeError(f"__init__() should return None, not '{name}'")
            elif self.depth:
                step.run = return_to_caller
                step = end_call(self, step)
            else:
                copy(step.near[0], &self.result)
                return None

    cdef object run(self, Code code):
        """As `interpret`. An error passes through the frame of each call, which has then ended."""
        cdef Code inner
        cdef Step* step
        cdef Value* owner
        report = HOOKS.report_times
        self.code, self.depth, self.stopwatch = code, 0, None if report is None else new_stopwatch()
        try:
            ending = self.interpret()
            self.evaluate()
            return ending
        except BaseException as caught:
            error = caught
        finally:
            synchronise(&self.state)
            if report is not None:
                report(self.stopwatch.read())
        step, self.performing = self.performing, NULL
        self.formula.error, self.state.is_deferring = None, False
        while step != NULL or self.code is not code:
            if step == NULL:
                inner, self.code, step = self.code, self.code.caller, self.code.call
                if INSTRUCTIONS[step.instruction].flow == READS_AN_ATTRIBUTE:
                    owner = &inner.registers[0]
                    name_the_attribute(
                        error, <object>owner.o if owner.tag == OBJECT else None, <str>step.detail
                    )
                inner.clear(&self.state)
            try:
                pass_through(&self.state, self.code, step, error)
            except BaseException as caught:
                error, step = caught, NULL
        try:
            raise_again(error)
        finally:
            error = None
