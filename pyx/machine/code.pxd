from cpython.object cimport PyObject

from tensorops._core.machine.registers cimport State, Step, Value


cdef class Code:
    cdef object program
    cdef object plain  # a copy of the function's code object
    cdef object original  # the code itself, if the machine calls it
    cdef PyObject* names  # its globals, which whoever runs it keeps alive
    cdef Step* steps
    cdef Py_ssize_t length
    cdef Value* registers  # its variables and temporaries, and then its constants
    cdef Py_ssize_t changing, count
    cdef Value** pointers
    cdef dict places  # of the registers, by name
    cdef list cells  # pairs: the register, and its place in a function's closure or else -1
    cdef list variables, assigned  # the names of those that the user wrote, and that a loop binds
    cdef tuple parameters
    cdef int positional
    cdef Code deeper  # for a call while this one is running
    cdef Py_ssize_t large_in  # the last run in which it met large arrays
    cdef double balance  # what its calls have saved. Once that is a loss, Python makes them.
    # Of the call that is running:
    cdef bint is_running
    cdef Value function
    cdef Value instance  # that it initialises, if a class was called
    cdef Code caller
    cdef Step* call
    cdef Py_ssize_t callers_largest
    cdef double callers_saving

    cdef Value* register(self, object name) except NULL
    cdef void clear(self, State* state) noexcept

cdef Code load(State* state, object program, PyObject* names)
