"""The table of instructions, at the end of this file, and the general forms of the simple ones.

To add one, give it a row here, emit it in tensorops/_loops, and say in fallbacks.py there what
Python it stands for.
"""

from cpython.object cimport PyObject
from cpython.ref cimport Py_XINCREF

cimport tensorops._core.machine.attributes as attributes
cimport tensorops._core.machine.cursors as cursors
cimport tensorops._core.machine.formula_steps as deferring
cimport tensorops._core.machine.operations as operations
cimport tensorops._core.machine.subscripts as subscripts
cimport tensorops._core.machine.typed_steps as typed
from tensorops._core.machine.natives cimport call_native
from tensorops._core.machine.registers cimport (
    CELL, DECLINED, DONE, JUMPS, UNBOUND, Global, box, copy, give, release, store_global, unbox,
)
from tensorops._core.machine.scalars cimport OPERATORS

import tensorops._core.machine.constructors  # no-cython-lint
import tensorops._core.machine.numpy_natives  # no-cython-lint
import tensorops._core.machine.python_natives  # no-cython-lint

cdef extern from "Python.h":
    PyObject* PyCell_GET(PyObject* cell) noexcept
    int PyCell_Set(PyObject* cell, object value) except -1
    object PyTuple_New(Py_ssize_t length)
    object PyList_New(Py_ssize_t length)
    PyObject** PySequence_Fast_ITEMS(object sequence) noexcept

cdef dict numbers = {}


cdef int move(State* state, Step* step, Value* out) except -1:
    if step.near[0].tag != CELL:
        copy(step.near[0], out)
        return DONE
    return PyCell_GET(step.near[0].o) != NULL and give(<object>PyCell_GET(step.near[0].o), out)


cdef int store(State* state, Step* step, Value* out) except -1:
    cdef Value old
    if step.result.tag != CELL:
        store_global(state, <Global*>step.result, step.near[0])
        return DONE
    new, old.tag = box(step.near[0]), UNBOUND
    if PyCell_GET(step.result.o) != NULL:
        unbox(<object>PyCell_GET(step.result.o), &old)
    PyCell_Set(step.result.o, new)
    release(state, &old)
    return DONE


cdef int clear(State* state, Step* step, Value* out) except -1:
    cdef int k
    for k in range(step.count):
        release(state, step.operands[k])
    return DONE


cdef int binary(State* state, Step* step, Value* out) except -1:
    return operations.binary(state, step.op, step.near[0], step.near[1], out)


cdef int update(State* state, Step* step, Value* out) except -1:
    return operations.update(state, step.op, step.near[0], step.near[1], out)


cdef int unary(State* state, Step* step, Value* out) except -1:
    return operations.unary(state, step.op, step.near[0], out)


cdef inline int jump_on(Step* step, int truth) noexcept:
    return DECLINED if truth < 0 else JUMPS if truth == step.sense else DONE


cdef int branch(State* state, Step* step, Value* out) except -1:
    cdef int truth = operations.truth(out) if binary(state, step, out) else -1
    release(state, out)
    return jump_on(step, truth)


cdef int test(State* state, Step* step, Value* out) except -1:
    return jump_on(step, operations.truth(step.near[0]))


cdef int jump(State* state, Step* step, Value* out) except -1:
    return JUMPS


cdef int decline(State* state, Step* step, Value* out) except -1:
    return DECLINED


cdef int fill(object sequence, Step* step, Value* out) except -1:
    cdef int k
    for k in range(step.count):
        item = box(step.operands[k])
        Py_XINCREF(<PyObject*>item)
        PySequence_Fast_ITEMS(sequence)[k] = <PyObject*>item
    return give(sequence, out)


cdef int make_tuple(State* state, Step* step, Value* out) except -1:
    return fill(PyTuple_New(step.count), step, out)


cdef int make_list(State* state, Step* step, Value* out) except -1:
    return fill(PyList_New(step.count), step, out)


cdef int append(State* state, Step* step, Value* out) except -1:
    (<list>step.near[0].o).append(box(step.near[1]))
    return DONE


cdef int an_operator(Step* step) except -1:
    step.op = OPERATORS.index(<object>step.detail)
    return 0


cdef int an_update(Step* step) except -1:
    step.sense = True
    return an_operator(step)


cdef int a_comparison(Step* step) except -1:
    name, step.sense = <object>step.detail
    step.op = OPERATORS.index(name)
    return 0


cdef int a_sense(Step* step) except -1:
    step.sense = <object>step.detail
    return 0


cdef int a_name(Step* step) except -1:
    step.op = attributes.number_of_attribute(<str>step.detail)
    return 0


cdef int a_key(Step* step) except -1:
    form, step.sense = <object>step.detail
    step.op = -1 if None in form else len(form)
    for axis, shift in enumerate(form[:3]):
        step.shifts[axis] = shift or 0
    return 0


cdef int a_round(Step* step) except -1:
    step.op = step - step.target + 1
    return 0


cdef Instruction* define(
    str name, str effect, Perform perform, Specialise specialise=NULL, Decode decode=NULL,
    Flow flow=ORDINARY,
) except NULL:
    """The `effect` is for the table's reader."""
    cdef Instruction* row = &INSTRUCTIONS[len(numbers)]
    row.perform, row.specialise, row.decode, row.flow = perform, specialise, decode, flow
    numbers[name] = len(numbers)
    return row


cdef int number_of(str name) except -1:
    return numbers[name]


cdef int prepare(Step* step, str name) except -1:
    step.instruction = numbers[name]
    if INSTRUCTIONS[step.instruction].decode != NULL:
        INSTRUCTIONS[step.instruction].decode(step)
    return 0


# x and y are the first operands, and r is the result.
define("move", "r = x, where x may be in a cell", move, typed.for_move)
define("store", "r = x, where r is a global or a cell", store, typed.for_store)
define("clear", "let go of the operands", clear, typed.for_clear).takes_unbound = True
define("binary", "r = x OP y", binary, typed.for_binary, an_operator).computes = True
define("update", "x OP= y", update, typed.for_binary, an_update).computes = True
define("unary", "r = OP x", unary, typed.for_unary, an_operator).computes = True
define("branch", "jump if x OP y has the given truth", branch, typed.for_branch, a_comparison)
define("test", "jump if x has the given truth", test, typed.for_test, a_sense)
define("jump", "jump forward", jump, typed.for_jump)
define("enter", "jump to a for loop's last step, for its first item", jump, typed.for_enter)
define("repeat", "jump back, to a while loop's test", jump, typed.for_repeat, a_round)
define(
    "iterate", "start a cursor in each result, for x or for a call of x",
    cursors.iterate, typed.for_iterate,
)
define(
    "next", "give each result its cursor's next item and jump back, unless one has none",
    cursors.advance, typed.for_next, a_round, LOOPS,
).takes_unbound = True
define("unpack", "give each result one of the items of x", cursors.unpack)
define("tuple", "r = a tuple of the operands", make_tuple)
define("list", "r = a list of the operands", make_list)
define("append", "add y to x, which is a comprehension's list", append)
define("item", "r = x[the other operands]", subscripts.get_item, typed.for_item, a_key)
define("set_item", "x[the other operands] = y", subscripts.set_item, typed.for_set_item, a_key)
define("attribute", "r = x.NAME", attributes.get_attribute, NULL, a_name, READS_AN_ATTRIBUTE)
define("method", "r = x.NAME, which is only to be called", attributes.get_method, NULL, a_name)
define("set_attribute", "x.NAME = y", attributes.set_attribute)
define("call", "r = x(the other operands)", call_native, NULL, NULL, CALLS).computes = True
define(
    "spread",
    "r = x(the other operands), with * and ** on the last two",
    decline,
    NULL,
    NULL,
    SPREADS,
)
define("return", "end the function's call with x", NULL, NULL, NULL, RETURNS)
define("end", "end the loop: it has run out, or met a break", NULL, NULL, NULL, ENDS)
define(
    "fragment", "Python runs some syntax on the operands, and r is its value or its jump",
    NULL, NULL, NULL, RUNS_A_FRAGMENT,
).takes_unbound = True


cdef int let_defer(str names, Perform defer) except -1:
    for name in names.split():
        INSTRUCTIONS[number_of(name)].defer = defer
    return 0


let_defer("move clear jump tuple list attribute method return", deferring.only_moves)
let_defer("branch test unpack", deferring.only_reads)
let_defer("binary update unary", deferring.defer_operator)
let_defer("item", deferring.defer_item)
let_defer("set_item", deferring.defer_set_item)
let_defer("call", deferring.defer_call)
