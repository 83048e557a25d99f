"""The inner loop of a ufunc, NumPy's or another library's, as a kernel."""

cimport cython
cimport numpy as cnp
from libc.string cimport memcpy

from tensorops._core.kernels.signatures cimport MOST_SOURCES, Address, Loop
from tensorops._core.graph.casts cimport cast
from tensorops._core.base.dtypes cimport TYPES, Cell, Unsupported, code_of, dtype_of
from tensorops._core.kernels.isa cimport bare_kernel
from tensorops._core.graph.node cimport Node, kernel_node
from tensorops._core.graph.ops cimport Op
from tensorops._core.graph.lowering cimport adopt_rule

import numpy as np

cnp.import_array()

ctypedef void (*InnerLoop)(
    char** arguments, const Py_ssize_t* n, const Py_ssize_t* steps, void* data
) noexcept nogil

cdef enum:
    MOST_ARGUMENTS = 16
    BOUND = -1

# Nanoseconds an element. It is a guess, high enough that a result is stored, not computed again.
cdef float COST = 12
cdef dict lasting = {}

cdef struct Binding:
    InnerLoop loop
    void* data
    int count  # of arguments, the result last
    int[MOST_ARGUMENTS] operands  # each one's place among the kernel's, or BOUND
    int[MOST_ARGUMENTS] sizes
    Cell[MOST_ARGUMENTS] values  # of those that are bound
    bint[1 + MOST_SOURCES] is_single  # by the kernel's operand: all its elements are the same


@cython.final
cdef class Call:
    """Keeps a kernel's parameters, and the code that they point to."""

    cdef Binding binding
    cdef object ufunc


cdef int call_inner_loop(char** operands, Py_ssize_t n, int scalars, Binding* call) noexcept nogil:
    cdef Address[MOST_ARGUMENTS] arguments
    cdef Py_ssize_t[MOST_ARGUMENTS] steps
    cdef Cell[1 + MOST_SOURCES] singles
    cdef int i, k
    for i in range(call.count):
        k = call.operands[i]
        arguments[i] = <char*>&call.values[i] if k == BOUND else operands[k]
        steps[i] = 0 if k == BOUND or k == scalars != 0 else call.sizes[i]
        if k != BOUND and call.is_single[k]:  # the result may be written over its block
            arguments[i], steps[i] = <char*>memcpy(&singles[k], operands[k], call.sizes[i]), 0
    call.loop(arguments, &n, steps, call.data)
    return 0


cdef Call call_of(object ufunc, tuple dtypes):
    """With the ufunc's loop for these dtypes."""
    cdef cnp.PyUFuncObject* table = <cnp.PyUFuncObject*>ufunc
    cdef Call call = Call.__new__(Call)
    cdef int row, i
    # Those that own a Python object call it, as frompyfunc's do, or have threads of their own that
    # take one caller at a time, as Numba's parallel ones do.
    if table.obj != NULL or table.nargs > MOST_ARGUMENTS or table.functions == NULL:
        raise Unsupported
    for row in range(table.ntypes):
        for i in range(table.nargs):
            if not cnp.PyArray_EquivTypenums(table.types[row * table.nargs + i], dtypes[i].num):
                break
        else:
            if table.functions[row] == NULL:
                break
            call.ufunc, call.binding.count = ufunc, table.nargs
            call.binding.loop = <InnerLoop>table.functions[row]
            call.binding.data = NULL if table.data == NULL else table.data[row]
            return call
    raise Unsupported


cdef Kernel kernel_of(Call call, str name, float cost, bint takes_scalars):
    cdef Kernel kernel = bare_kernel(name, <Loop>call_inner_loop, cost, takes_scalars)
    kernel.parameters, kernel.owner = &call.binding, call
    kernel.calls_out = call.ufunc is not getattr(np._core.umath, call.ufunc.__name__, None)
    return kernel


cdef Kernel loop_kernel(object ufunc, int code, int result, tuple are_single, float cost):
    """One that lasts. Some loops round otherwise if an input is one number, so it can be told."""
    key = ufunc, code, are_single
    if key in lasting:
        return lasting[key]
    cdef Call call = call_of(ufunc, (dtype_of(code),) * ufunc.nin + (dtype_of(result),))
    cdef int i
    for i in range(ufunc.nin):
        call.binding.operands[i], call.binding.sizes[i] = i + 1, TYPES[code].size
        call.binding.is_single[i + 1] = are_single is not None and are_single[i]
    call.binding.operands[ufunc.nin], call.binding.sizes[ufunc.nin] = 0, TYPES[result].size
    return lasting.setdefault(key, kernel_of(call, ufunc.__name__, cost, are_single is None))


cdef Node lower_foreign(Op op, list operands, tuple options, int wanted):
    """`scalars` has an entry for each input: a 0-d array of its dtype, or None for an operand."""
    ufunc, dtypes, scalars, may_raise = options
    cdef Call call = call_of(ufunc, dtypes)
    cdef Binding* binding = &call.binding
    cdef list sources = []
    cdef int i, code = 0
    for i in range(binding.count):
        code = code_of(dtypes[i])
        binding.sizes[i] = TYPES[code].size
        if i == binding.count - 1:
            binding.operands[i] = 0
        elif scalars[i] is None:
            sources.append(cast(operands[len(sources)], code))
            binding.operands[i] = len(sources)
        else:
            binding.operands[i] = BOUND
            memcpy(&binding.values[i], (<cnp.ndarray?>scalars[i]).data, binding.sizes[i])
    cdef Kernel kernel = kernel_of(call, ufunc.__name__, COST, True)
    kernel.is_transient, kernel.may_raise = True, may_raise
    x, y, z = sources + [None] * (MOST_SOURCES - len(sources))
    return kernel_node(kernel, code, x, y, z)


adopt_rule("foreign", lower_foreign)
