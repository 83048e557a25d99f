"""The ways into the machine: the rest of a running loop, or a whole call of a function."""

from cpython.object cimport PyObject

from tensorops._core.base.counters cimport MACHINE_RUN, count
from tensorops._core.base.sizes cimport MIDDLE_SIZE
from tensorops._core.fusing.frames cimport local_or, set_local
from tensorops._core.fusing.routines cimport Routine
from tensorops._core.fusing.tracer cimport MOST_CREDIT, Site, are_loops_forced
from tensorops._core.machine.code cimport Code
from tensorops._core.machine.cursors cimport MOST_RESULTS, place_of, take_over
from tensorops._core.machine.interpreter cimport MOST_LOSS, Machine, is_traced
from tensorops._core.machine.registers cimport (
    CELL, OBJECT, UNBOUND, Step, Value, box, release, synchronise, unbox,
)

import itertools

cdef extern from "Python.h":
    PyObject* PyEval_GetGlobals() noexcept
    PyObject* PyEval_GetBuiltins() noexcept
    bint PyDict_CheckExact(PyObject* value) noexcept

cdef enum:
    MOST_IDLE = 4
    MOST_LOADS = 1024  # of programs into one machine, which is then dropped
    MOST_GLOBALS = 1 << 14
    CALL_LOSS = 250  # nanoseconds

cdef list idle = []
cdef object MISSING = object()


cdef Machine borrow(double saving):
    cdef Machine machine
    try:
        machine = idle.pop()
    except IndexError:
        machine = Machine()
    machine.start(saving)
    count(MACHINE_RUN)
    return machine


cdef int give_back(Machine machine) except -1:
    synchronise(&machine.state)
    machine.code = machine.site = machine.worst_code = None
    if len(idle) < MOST_IDLE and machine.loads < MOST_LOADS and len(machine.globals) < MOST_GLOBALS:
        idle.append(machine)
    return 0


cdef object take_result(Machine machine):
    result = box(&machine.result)
    release(&machine.state, &machine.result)
    return result


cdef object hindrance(Machine machine):
    """The program and the step that Python most often had to run; or None."""
    if machine.worst_code is None:
        return None
    program = machine.worst_code.program
    return program, program.steps[machine.worst - machine.worst_code.steps]


cdef object load_variables(Code code, object shared):
    """From the running frame. True, or else as `run_loop` gives if the loop cannot start."""
    program = code.program
    deleted, wanted = program.deleted, program.scope.cells
    cells = {} if shared is None else dict(zip(shared.__code__.co_freevars, shared.__closure__))
    cdef Value* register
    for name in code.variables:
        register = code.register(name)
        value = cells[name] if name in wanted else local_or(name, MISSING)
        if value is MISSING and name in program.bound:
            return name
        if value is not MISSING and name in deleted:
            return None
        if value is not MISSING:
            unbox(value, register)
            register.tag = CELL if name in wanted else register.tag
    for name in code.assigned:  # so that each value ends when the loop lets go of it
        if code.register(name).tag >= OBJECT:
            set_local(name, None)
    return True


cdef int store_variables(Code code) except -1:
    for name in code.assigned:
        if code.register(name).tag != UNBOUND:
            set_local(name, box(code.register(name)))
    return 0


def run_loop(program, Site site, iterator, bint is_private, shared, /):
    """Run rounds until the loop ends or pauses, on the variables of the running frame.

    `shared` is a function whose closure has the program's cells. The machine may go through the
    items without the iterator if that `is_private`. The result is how the loop ended, what it
    returned, what held it back, and how many ops it put off. If the loop cannot start it is None,
    or the name of a variable that the program wrongly takes to be bound.
    """
    if (
        is_traced()
        or not PyDict_CheckExact(PyEval_GetGlobals())
        or not PyDict_CheckExact(PyEval_GetBuiltins())
    ):
        return None
    cdef Machine machine = borrow(site.saving)
    cdef Code code = machine.code_for(program, PyEval_GetGlobals())
    cdef Step* turning = &code.steps[<Py_ssize_t>program.turning]
    cdef bint has_cursors = False
    cdef long long start = 0
    try:
        if turning.count:
            has_cursors = is_private and take_over(
                &machine.state, iterator, turning.operands, turning.count
            )
            start = place_of(turning.near[0])
            if not has_cursors:
                unbox(iterator, turning.near[0])
        loaded = load_variables(code, shared)
        if loaded is not True:
            return loaded
        machine.site, machine.turning, code.is_running = site, turning, True
        try:
            ending = machine.run(code)
        finally:
            store_variables(code)
        machine.count_saving()
        site.saving = machine.state.saving
        if machine.has_paused and has_cursors:
            next(itertools.islice(iterator, machine.place - start, machine.place - start), None)
        elif not machine.has_paused and not site.probation:
            machine.must_pause()
        site.owed -= machine.state.deferred
        value = take_result(machine) if ending is None else None
        ending = "paused" if machine.has_paused else ending or "returned"
        return ending, value, hindrance(machine), machine.state.deferred
    finally:
        code.clear(&machine.state)
        give_back(machine)


def run_call(function, Routine routine, tuple args, dict kwargs, /):
    """The result; or the routine, if Python must make the call. It notes whether that paid."""
    cdef Value values[MOST_RESULTS]
    cdef Value* given[MOST_RESULTS]
    cdef int k, total = len(args) + len(kwargs or ())
    if total > MOST_RESULTS or is_traced():
        return routine
    cdef Machine machine = borrow(min(routine.saving, MOST_CREDIT) - CALL_LOSS)
    cdef Code code = machine.code_to_call(NULL, <PyObject*>function)
    cdef bint fits = False
    if code is not None:
        for k, value in enumerate(args + tuple(kwargs.values()) if kwargs else args):
            unbox(value, &values[k])
            given[k] = &values[k]
        fits = machine.bind(code, function, given, total, tuple(kwargs) if kwargs else ())
        for k in range(total):
            release(&machine.state, &values[k])
    try:
        if not fits:
            return routine
        for k in range(code.length if routine.is_general else 0):
            code.steps[k].wait = code.steps[k].backoff = 0
        machine.state.fuel -= code.length
        machine.run(code)
        machine.count_saving()
        routine.saving = machine.state.saving
        routine.met_large = machine.state.deferred < routine.owed or (
            machine.state.largest >= (MIDDLE_SIZE if routine.owed else 1)
        )
        if routine.met_large or routine.saving < -MOST_LOSS and not are_loops_forced():
            routine.rest()
        return take_result(machine)
    finally:
        if fits:
            code.clear(&machine.state)
        give_back(machine)
