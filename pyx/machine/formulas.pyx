"""Array maths of middle size, put off so that the engine runs neighbouring statements in one pass.

An op's result is a real ndarray from the start, and only its elements come later. So registers and
tuples hold it as they do any other. The formula is evaluated before any step that could read or
write elements, and `synchronise` evaluates it before any other code can look.

All the ops of a formula have one shape. It is planned once, and then only bound to its arrays and
numbers. Whoever adds an op has made sure that the engine takes it.
"""

cimport cython
cimport numpy as cnp
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.ref cimport Py_INCREF
from libc.string cimport memset

from tensorops._core.base.counters cimport FORMULA, count
from tensorops._core.base.dtypes cimport UNSET, code_of
from tensorops._core.base.intrinsics cimport magnitude
from tensorops._core.base.sizes cimport MIDDLE_SIZE
from tensorops._core.graph.casts cimport cast, copied
from tensorops._core.graph.compiler cimport compile_program
from tensorops._core.graph.job_cache cimport MOST_WORDS, Key, add_array, add_word
from tensorops._core.graph.meaning cimport FEWEST_WITH_OWN_BITS, NUMPY, lower_as
from tensorops._core.graph.node cimport IN_ROWS, Node, array_node, cell_node, constant_node, walk
from tensorops._core.graph.ops cimport Op, op_named
from tensorops._core.graph.updates cimport plan_update
from tensorops._core.lazy.trace cimport new_trace
from tensorops._core.machine.arrays cimport ARRAY_SAVING, Part, product
from tensorops._core.machine.registers cimport (
    ARRAY, DECLINED, DONE, DTYPES, ITEM_SIZE, IS_WRITABLE, TYPE_OF, drop_reference, let_go,
    number_in, references, synchronise, write_element,
)
from tensorops._core.plan.capture cimport CapturedJob, capture
from tensorops._core.plan.job cimport UNINTERRUPTED, Job
from tensorops._core.plan.memory cimport new_array
from tensorops._core.plan.overlap cimport lender_of, same_view, span_of, spans_meet
from tensorops._core.plan.program cimport Program

cnp.import_array()

cdef enum:
    MOST_PLANS = 256
    MOST_ATTEMPTS = 16  # to plan, since a handler may raise wherever Python code runs
    NANOSECONDS_OF_FUEL = 16
    NOWHERE = -1
    OVERLAPS = -2

cdef Op ROLL = op_named("roll"), COPY = op_named("copy_")


cdef inline int code_for(int dtype) except -1:
    return code_of(<cnp.dtype>DTYPES[dtype])


cdef bint is_ordered(Array* array) noexcept:
    """As in C order, but for gaps. No element repeats, and a ufunc's result is in C order."""
    cdef Py_ssize_t reach = ITEM_SIZE(array)
    cdef int axis
    for axis in reversed(range(array.nd)):
        if array.dimensions[axis] != 1:
            if magnitude(array.strides[axis]) < reach or not array.dimensions[axis]:
                return False
            reach += magnitude(array.strides[axis]) * (array.dimensions[axis] - 1)
    return array.nd > 0


cdef bint widen(Part* part, Array* array) noexcept:
    """To the shape that both broadcast to, whose rank it has already."""
    cdef Py_ssize_t* lengths = part.shape + part.rank - array.nd
    cdef int axis
    for axis in range(array.nd):
        if lengths[axis] == 1:
            lengths[axis] = array.dimensions[axis]
        elif array.dimensions[axis] != 1 and array.dimensions[axis] != lengths[axis]:
            return False
    return True


cdef inline bint has_shape(Array* array, Part* part) noexcept:
    cdef int axis
    for axis in range(min(array.nd, part.rank)):
        if array.dimensions[axis] != part.shape[axis]:
            return False
    return array.nd == part.rank


cdef bint find_shape(Call* call, Part* part) noexcept:
    cdef Value* operand
    cdef int axis
    part.rank = 0
    for operand in call.operands[:call.term.count]:
        part.rank = max(part.rank, (<Array*>operand.o).nd if operand.tag == ARRAY else 0)
    for axis in range(part.rank):
        part.shape[axis] = 1
    for operand in call.operands[:call.term.count]:
        if operand.tag == ARRAY and not (
            is_ordered(<Array*>operand.o) and widen(part, <Array*>operand.o)
        ):
            return False
    cdef Py_ssize_t size = product(part.shape, part.rank)
    return size < MIDDLE_SIZE and (size >= FEWEST_WITH_OWN_BITS or call.term.op == <PyObject*>ROLL)


cdef int term_for(Formula formula, Array* array, bint as_target) noexcept:
    """The last term that is stored there, or else that reads it. It must be the very same view."""
    cdef Span span = span_of(<cnp.ndarray>array)
    cdef Term* term
    cdef int k
    for k in reversed(range(formula.length)):
        term = &formula.terms[k]
        if term.array != NULL and (term.storing or not as_target) and spans_meet(term.span, span):
            if same_view(<cnp.ndarray>term.array, <cnp.ndarray>array):
                return k
            if term.storing:
                return OVERLAPS
    return NOWHERE


cdef inline Term* append(Formula formula, int dtype) noexcept:
    cdef Term* term = <Term*>memset(&formula.terms[formula.length], 0, sizeof(Term))
    term.dtype = dtype
    formula.length += 1
    return term


cdef inline void hold(Formula formula, Term* term, Array* array, Storing storing) noexcept:
    Py_INCREF(<object>array)
    term.array, term.storing, term.span = array, storing, span_of(<cnp.ndarray>array)
    formula.arrays += 1


cdef inline void take_over(Term* term, Term* earlier) noexcept:
    term.array, term.storing, term.span = earlier.array, earlier.storing, earlier.span
    earlier.array, earlier.storing = NULL, NEVER


cdef inline bint is_stored(Term* term) noexcept:
    return term.storing == ALWAYS or term.storing and references(<PyObject*>term.array) > 1


cdef int find_room(Formula formula, Term* term, Part* part) except -1:
    """A new array for the term, which may be one that has died."""
    cdef Term* earlier
    cdef int k
    for k in reversed(range(formula.length)):
        earlier = &formula.terms[k]
        if earlier.storing and not is_stored(earlier) and earlier.dtype == term.dtype:
            take_over(term, earlier)
            return 0
    array = new_array(code_for(term.dtype), part.rank, part.shape, NULL)
    hold(formula, term, <Array*>array, IF_WANTED)
    return 0


@cython.final
@cython.no_gc
cdef class Formula:
    cdef int add(self, Call* call, Array* destination, Value* out) except -1:
        """Give a new array, unless there is a destination. An empty formula declines less."""
        cdef Term* term = &call.term
        cdef Value* operand
        cdef Value spare
        cdef Part part
        cdef double numbers[3][2]
        cdef int earlier = NOWHERE, k
        if self.length + 4 > MOST_TERMS or self.arrays + 4 > MOST_HELD or (
            not find_shape(call, &part)
            or self.length and not has_shape(self.terms[self.length - 1].array, &part)
        ):
            return DECLINED
        for k in range(term.count):
            operand = call.operands[k]
            if operand.tag == ARRAY:
                term.sources[k] = term_for(self, <Array*>operand.o, False)
                if term.sources[k] == OVERLAPS or term.op == <PyObject*>ROLL and (
                    term.sources[k] >= 0 and self.terms[term.sources[k]].op != NULL
                ):
                    return DECLINED
            elif not write_element(
                self.state, number_in(operand, &spare), <char*>numbers[k], term.dtypes[k]
            ):
                return DECLINED
        if destination != NULL:
            earlier = term_for(self, destination, True)
            # One file can be mapped at two addresses, so borrowed memory may overlap anything.
            if earlier == OVERLAPS or not (
                has_shape(destination, &part) and TYPE_OF(destination) == term.dtype
                and is_ordered(destination) and IS_WRITABLE(destination)
                and lender_of(<cnp.ndarray>destination) == NULL
            ):
                return DECLINED
        term.array, term.storing = NULL, NEVER
        if destination == NULL:
            find_room(self, term, &part)
            Py_INCREF(<object>term.array)
            out.tag, out.o = ARRAY, <PyObject*>term.array
        elif earlier == NOWHERE:
            hold(self, term, destination, ALWAYS)
        else:
            take_over(term, &self.terms[earlier])
        for k in range(term.count):
            operand = call.operands[k]
            if operand.tag != ARRAY:
                term.sources[k] = self.length
                append(self, term.dtypes[k]).is_fixed = term.is_fixed and k > 0
                self.terms[term.sources[k]].number = numbers[k]
            elif k and term.sources[k] == NOWHERE and operand.o == call.operands[0].o and (
                call.operands[0].tag == ARRAY
            ):
                term.sources[k] = term.sources[0]
            elif term.sources[k] == NOWHERE:
                term.sources[k] = self.length
                hold(self, append(self, TYPE_OF(<Array*>operand.o)), <Array*>operand.o, NEVER)
        append(self, term.dtype)[0] = term[0]
        self.state.is_deferring = True
        self.state.deferred += 1
        self.state.saving += ARRAY_SAVING + product(part.shape, part.rank) // 8
        return DONE

    cdef bint awaits(self, Array* array) noexcept:
        """Whether any of its elements are yet to be stored."""
        return term_for(self, array, True) != NOWHERE

    cdef bint has_written(self, Array* array) noexcept:
        """Whether the last op has just that destination."""
        return self.length and same_view(
            <cnp.ndarray>self.terms[self.length - 1].array, <cnp.ndarray>array
        )

    cdef void evaluate(self) noexcept:
        """It may run other code, as `synchronise` allows. Only a MemoryError loses any work."""
        cdef PyObject* held[MOST_HELD]
        cdef int length = self.length, total = 0, k
        self.state.is_deferring = False
        for _ in range(MOST_ATTEMPTS):
            try:
                run(self)
                break
            except BaseException as error:
                self.error = self.error or error
        self.length = self.arrays = 0
        self.state.is_deferring = self.error is not None  # so that the interpreter looks
        for k in range(length):
            if self.terms[k].array != NULL:
                held[total] = <PyObject*>self.terms[k].array
                total += 1
        for k in range(total):
            if references(held[k]) > 1:
                drop_reference(held[k])
            else:
                let_go(self.state, held[k])


cdef void evaluate_for(State* state) noexcept:
    (<Formula>state.formula).evaluate()


cdef Formula new_formula(State* state):
    cdef Formula formula = Formula()
    formula.state, formula.plans, formula.trace = state, {}, new_trace(MIDDLE_SIZE, NUMPY)
    state.formula, state.evaluate = <PyObject*>formula, evaluate_for
    return formula


@cython.final
@cython.no_gc
cdef class Planned:
    cdef CapturedJob captured  # whose slots are those of the terms that have arrays
    cdef bint reads_a_copy  # and so serves only once


cdef bytes key_of(Formula formula, list arrays):
    """All that planning looks at; or None. It lists the arrays that are read or stored."""
    cdef Term* term
    cdef Key key
    cdef size_t word
    cdef int k, j
    key.length = key.arrays = 0
    add_word(&key, formula.trace.meaning)
    for k in range(formula.length):
        term = &formula.terms[k]
        word = term.dtype << 4 | term.count << 2 | is_stored(term) << 1 | term.is_fixed
        for j in range(term.count):
            word = word << 13 | term.sources[j] << 5 | term.dtypes[j]
        add_word(&key, <size_t>term.op | (term.op == NULL and term.array != NULL))
        add_word(&key, word)
        if term.op == <PyObject*>ROLL:
            add_word(&key, term.shift << 3 | term.axis)
        elif term.op == NULL and term.is_fixed:
            add_word(&key, (<size_t*>term.number)[0])
        if term.array != NULL and (term.op == NULL or is_stored(term)):
            add_array(&key, <cnp.ndarray>term.array)
            arrays.append(<object>term.array)
    if key.length >= MOST_WORDS:
        return None
    return PyBytes_FromStringAndSize(<char*>key.words, key.length * sizeof(size_t))


cdef Node node_for(Formula formula, Term* term, list nodes):
    """Each number that may change has a stand-in, whose value no other has."""
    cdef int k
    if term.op == NULL and term.array != NULL:
        return array_node(<cnp.ndarray>term.array)
    if term.op == NULL and term.is_fixed:
        return cell_node(term.number, code_for(term.dtype))
    if term.op == NULL:
        return constant_node(len(nodes) + 0.314159, code_for(term.dtype))
    operands = [
        cast(nodes[term.sources[k]], code_for(term.dtypes[k])) for k in range(term.count)
    ]
    if term.op == <PyObject*>COPY:
        return operands[0]
    rank = len((<Node>operands[0]).shape) if term.op == <PyObject*>ROLL else 0
    shifts = tuple([term.shift * (k == term.axis) for k in range(rank)])
    return lower_as(formula.trace.meaning, <Op>term.op, operands, shifts, UNSET)


cdef Planned plan(Formula formula, list arrays):
    """The job reads its numbers from the terms themselves."""
    cdef list nodes = [], values = [], targets = [], inputs = []
    cdef dict numbers = {}
    cdef Term* term
    cdef Node node
    cdef int k
    synchronise(formula.state)
    for k in range(formula.length):
        term = &formula.terms[k]
        node = node_for(formula, term, nodes)
        if term.op != NULL and node.spacing > IN_ROWS:  # an op such as `+x` is its operand's node
            node = copied(node)
        nodes.append(node)
        if term.op == NULL and term.array == NULL and not term.is_fixed:
            numbers[<size_t>&node.value] = <size_t>term.number
        elif is_stored(term):
            values.append(node)
            targets.append(<object>term.array)
    if not values:
        return Planned()
    cdef Program program = compile_program(walk(values), values, [], inputs)
    for k in range(program.first_register - program.operands):
        address = <size_t>program.constants[k]
        program.constants[k] = <char*><size_t>numbers.get(address, address)
    cdef Job job = plan_update(
        program, inputs + targets, targets[0].shape, len(targets), UNINTERRUPTED
    )
    slots = [
        [place for place, array in enumerate(arrays) if array is each] for each in job.arrays
    ]
    cdef Planned planned = Planned()
    planned.reads_a_copy = not all(slots)
    planned.captured = capture(job, None if planned.reads_a_copy else [
        places[0 if k < program.inputs else len(places) - 1] for k, places in enumerate(slots)
    ])
    planned.captured.job = job
    return planned


cdef int run(Formula formula) except -1:
    cdef list arrays = []
    key = key_of(formula, arrays)
    cdef Planned planned = formula.plans.get(key)
    if planned is None:
        planned = plan(formula, arrays)
        if key is not None and not planned.reads_a_copy:
            if len(formula.plans) >= MOST_PLANS:
                formula.plans.clear()
            formula.plans[key] = planned
    elif planned.captured is not None:
        planned.captured.rebound(arrays)
    if planned.captured is None:
        return 0
    cdef Job job = planned.captured.job
    try:
        UNINTERRUPTED.run(job)
    finally:
        job.arrays = job.room = None
    formula.state.fuel -= <Py_ssize_t>job.plan.cost // NANOSECONDS_OF_FUEL
    count(FORMULA)
    return 0
