from cpython.object cimport PyObject, PyTypeObject
from cpython.ref cimport Py_XINCREF
from libc.stdint cimport int64_t, uint32_t, uint64_t

cdef extern from "registers.h":
    ctypedef struct Value:
        Py_ssize_t tag
        int64_t i  # an integer, a truth value, or a counter's next item
        double f
        PyObject* o
        int64_t stop  # of a counter; or a cursor's index
        double imag
        PyObject* method
        int64_t stride  # of a counter

    ctypedef struct Dtype "PyArray_Descr":
        pass

    ctypedef struct Array:
        char* data
        int nd
        Py_ssize_t* dimensions
        Py_ssize_t* strides
        PyObject* base
        Dtype* descr
        int flags

    PyTypeObject* FLOAT64_TYPE "(&PyDoubleArrType_Type)"
    int TYPE_OF(Array* array) noexcept
    bint IS_NATIVE(Array* array) noexcept
    bint HAS_METADATA(Array* array) noexcept
    Py_ssize_t ITEM_SIZE(Array* array) noexcept
    Py_ssize_t size_of_item "PyDataType_ELSIZE"(Dtype* dtype) noexcept
    bint IS_WRITABLE(Array* array) noexcept
    bint IS_WATCHED(Array* array) noexcept
    char* ELEMENT_OF(PyObject* scalar) noexcept
    Py_ssize_t ITEM_COUNT "Py_SIZE"(PyObject* sequence) noexcept  # of a list or a tuple
    PyObject** ITEMS "PySequence_Fast_ITEMS"(PyObject* sequence) noexcept
    PyTypeObject* METHOD_TYPE "(&PyMethod_Type)"
    PyObject* METHOD_SELF "PyMethod_GET_SELF"(PyObject* method) noexcept
    PyObject* METHOD_FUNCTION "PyMethod_GET_FUNCTION"(PyObject* method) noexcept
    object NEW_SCALAR(void* data, void* dtype)
    Array* NEW_ARRAY(
        PyObject* dtype, int rank, Py_ssize_t* shape, Py_ssize_t* strides, void* data, int flags
    ) except NULL
    object new_float64(double x)
    Py_ssize_t references "Py_REFCNT"(PyObject* value) noexcept
    void drop_reference "Py_DECREF"(PyObject* value) noexcept
    PyTypeObject* type_of "Py_TYPE"(PyObject* value) noexcept

cdef enum:  # tags
    UNBOUND = 0
    UNLOADED = 1  # a global, whose value is in its dict
    # The lowest bit tells NumPy's type from Python's, so a sum's is the `or` of its operands'.
    BOOL = 2, NP_BOOL, INT, INT64, FLOAT, FLOAT64, COMPLEX, COMPLEX128
    FLOAT32, INT8, UINT8, INT16, UINT16, INT32, UINT32, UINT64  # the last only below 2**63
    COUNTER  # the rest of a range
    # These own a reference.
    OBJECT
    ARRAY  # an exact ndarray
    METHOD  # a builtin type's method and its receiver, which are not bound yet
    CURSOR  # a place in a list, a tuple or an ndarray
    CELL

cdef enum:
    NUMBER_TAGS = COUNTER
    NUMBER_TYPES = 17  # NumPy numbers them from bool to clongdouble
    MOST_RANK = 6  # of an array that the machine works on
    POOLED_BYTES = 1024  # beyond which NumPy's allocation is a small part of any op
    NEAR_OPERANDS = 5

cdef enum:  # what an instruction did
    DECLINED, DONE, JUMPS

cdef struct Global:
    Value value
    PyObject* names  # only compared, unless running code has this dict
    PyObject* name
    Global* next  # of those that are loaded
    bint is_changed, is_builtin

ctypedef void (*InnerLoop)(char** data, Py_ssize_t* shape, Py_ssize_t* steps, void* extra) noexcept
ctypedef Step* (*Run)(Step* step, State* state) noexcept

cdef struct Step:
    Run run  # its typed form, which runs the next step too. It returns the first that declines.
    Value* result
    Value* near[NEAR_OPERANDS]  # the first operands
    Step* target
    uint32_t spent  # a bit for each operand that it must release
    int op  # its operator; or for a loop's last step, how much fuel a round takes
    bint sense  # the truth value on which it jumps; or whether its key is a tuple
    int shifts[3]  # to add to the first indices
    void* key  # what `cache` was found for
    void* cache
    void* identity  # of the function that it last called, which is `native`
    PyObject* native
    PyObject* code  # of the Python function that it last called
    int instruction, count, outputs
    Value** operands  # which the results follow
    PyObject* detail
    PyObject* fallback  # the code that Python runs for it, once it has
    int wait, backoff  # a loop's chances to sit out before it tries a block, and after the next
    Py_ssize_t handovers
    double times[2]  # see stopwatch.pyx
    unsigned int version  # of the class whose attribute it has found to be plain

cdef struct State:
    Py_ssize_t fuel  # roughly, the steps until the interpreter must look up
    double tiny  # any smaller product goes to NumPy, which may have to report an underflow
    Py_ssize_t most_elements
    Py_ssize_t largest  # the most elements of any work that was left to NumPy for its size
    double saving  # a rough count of the nanoseconds that the machine has saved
    PyObject* globals  # a dict of each Global, by its dict's address and its name
    uint64_t namespaces  # a filter of those addresses
    PyObject* builtins
    Global* loaded
    PyObject* generator  # of random numbers, whose `lock` is held
    PyObject* lock
    void* bits
    Value scratch  # for typed steps, which must keep nothing on the stack
    Value items[NEAR_OPERANDS]
    char* cells[2]
    void* block  # room for a block of rounds, once one has been tried
    PyObject* machine  # that has this state
    PyObject* formula  # see formulas.pyx
    void (*evaluate)(State* state) noexcept
    bint is_deferring  # so typed steps must not run
    Py_ssize_t deferred  # how many ops have joined formulas
    int pooled
    Array* pool[MOST_RANK + 1][POOLED_BYTES + 1]  # by rank and size, linked by `base`; 0 for views

cdef int TAG_OF_TYPE[NUMBER_TYPES]  # or 0
cdef int TYPE_OF_TAG[NUMBER_TAGS]
cdef int64_t LOWEST[NUMBER_TAGS]
cdef int64_t HIGHEST[NUMBER_TAGS]
cdef PyObject* DTYPES[NUMBER_TYPES]

cdef Step* leave(Step* step, State* state) noexcept
cdef int unbox(object value, Value* out) except -1
cdef object box(Value* value)
cdef bint read_element(char* data, int dtype, Value* out) noexcept
cdef bint write_element(State* state, Value* number, char* data, int dtype) noexcept
cdef void let_go(State* state, PyObject* value) noexcept
cdef void synchronise(State* state) noexcept
cdef void unlock(State* state) noexcept
cdef void empty_pool(State* state) noexcept
cdef Global* global_named(State* state, PyObject* names, object name) except NULL
cdef bint load_global(State* state, Global* variable) except -1
cdef int store_global(State* state, Global* variable, Value* value) except -1


cdef inline Py_ssize_t size_of_type(int dtype) noexcept:
    return size_of_item(<Dtype*>DTYPES[dtype])


cdef inline bint is_number(Value* value) noexcept:
    return <size_t>(value.tag - BOOL) < NUMBER_TAGS - BOOL


cdef inline bint is_float(Value* value) noexcept:
    return value.tag | 1 == FLOAT64


cdef inline bint is_int(Value* value) noexcept:
    return value.tag | 1 == INT64


cdef inline bint is_complex(Value* value) noexcept:
    return value.tag | 1 == COMPLEX128


cdef inline bint is_index(Value* value) noexcept:
    return is_int(value) or INT8 <= value.tag <= UINT64


cdef inline bint is_whole(Value* value) noexcept:
    return BOOL <= value.tag <= INT64 or INT8 <= value.tag <= UINT64


cdef inline bint is_numpys(Py_ssize_t tag) noexcept:
    return tag & 1 or tag >= FLOAT32


cdef inline bint is_none(Value* value) noexcept:
    """Or a missing argument."""
    return value == NULL or value.tag == OBJECT and value.o == <PyObject*>None


cdef inline bint is_exactly(Value* value, type kind) noexcept:
    return value.tag == OBJECT and type_of(value.o) == <PyTypeObject*>kind


cdef inline bint is_sized(Value* value) noexcept:
    return is_exactly(value, dict) or is_exactly(value, set) or is_exactly(value, str)


cdef inline double real_of(Value* number) noexcept:
    return <double>number.i if is_whole(number) else number.f


cdef inline Value* number_in(Value* value, Value* spare) noexcept:
    """The number, or NULL. A NaN that Python has stays boxed, since lists go by its identity."""
    if is_number(value):
        return value
    if value.tag != OBJECT or not (is_exactly(value, float) or type_of(value.o) == FLOAT64_TYPE):
        return NULL
    spare.tag = FLOAT if is_exactly(value, float) else FLOAT64
    spare.f = (<double*>ELEMENT_OF(value.o))[0]
    return spare


cdef inline void release(State* state, Value* value) noexcept:
    """It may run a finaliser, and so unload the globals."""
    cdef Py_ssize_t tag = value.tag
    value.tag = UNBOUND
    if tag >= OBJECT:
        if references(value.o) > 1:
            drop_reference(value.o)
        else:
            let_go(state, value.o)


cdef inline void move(Value* source, Value* target) noexcept:
    target.tag, target.i, target.stop = source.tag, source.i, source.stop


cdef inline void copy(Value* source, Value* target) noexcept:
    move(source, target)
    if source.tag >= OBJECT:
        Py_XINCREF(source.o)


cdef inline void assign(State* state, Value* source, Value* target) noexcept:
    """The target takes over the source's reference."""
    cdef Value old
    old.tag, old.o = target.tag, target.o
    move(source, target)
    release(state, &old)


cdef inline int give_int(int64_t number, Py_ssize_t tag, Value* out) noexcept:
    out.tag, out.i = tag, number
    return DONE


cdef inline int give_float(double number, Py_ssize_t tag, Value* out) noexcept:
    out.tag, out.f = tag, number
    return DONE


cdef inline int give(object value, Value* out) except -1:
    unbox(value, out)
    return DONE


cdef inline void before_using(State* state, PyObject* names) noexcept:
    """A dict may be some module's globals."""
    if state.namespaces >> (<size_t>names >> 4) % 61 & 1:
        synchronise(state)
