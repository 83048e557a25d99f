"""The natives for single random draws, which take their bits straight from the bit generator.

NumPy may change how it makes a draw of bits. So each is first tried beside NumPy's own, and is used
only if both give the same numbers. The generator's lock is kept until other code is to run.
"""

cimport numpy as cnp
from cpython.object cimport PyObject
from cpython.pycapsule cimport PyCapsule_GetPointer
from cpython.ref cimport Py_INCREF
from libc.math cimport isfinite
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

from tensorops._core.machine.arrays cimport (
    ARRAY_SAVING, array_in, give_new, is_dense, small_array_in,
)
from tensorops._core.machine.constructors cimport from_items
from tensorops._core.machine.natives cimport (
    MOST_ARGUMENTS, Arguments, Function, Native, make, register,
)
from tensorops._core.machine.registers cimport (
    ARRAY, DECLINED, DONE, FLOAT, INT, INT64, ITEM_SIZE, OBJECT, TYPE_OF, UNBOUND, Array, Value,
    box, copy, give_float, give_int, is_exactly, is_float, is_index, is_none, real_of, release,
    unbox, unlock,
)
from tensorops._core.machine.subscripts cimport item_at

import sys

cnp.import_array()

cdef extern from "numpy/random/bitgen.h":
    ctypedef struct bitgen_t:
        void* state
        uint32_t (*next_uint32)(void* state) noexcept
        double (*next_double)(void* state) noexcept

cdef enum:  # the variants
    LEGACY, MODERN

cdef dict MODULES = sys.modules
cdef list classes = []  # by variant, once they are learnt


cdef bitgen_t* bits_of(State* state, Native native, Value* generator) except? NULL:
    """Or NULL, if another thread is drawing from it."""
    if generator.tag != OBJECT or type(<object>generator.o) is not classes[native.variant]:
        return NULL
    state.saving += ARRAY_SAVING
    if generator.o == state.generator:
        return <bitgen_t*>state.bits
    unlock(state)
    source = (<object>generator.o)._bit_generator
    state.bits = PyCapsule_GetPointer(source.capsule, "BitGenerator")
    lock = source.lock
    if not lock.acquire(False):
        return NULL
    Py_INCREF(lock)
    Py_INCREF(<object>generator.o)
    state.generator, state.lock = generator.o, <PyObject*>lock
    return <bitgen_t*>state.bits


cdef inline bint read_reals(Arguments* given, double* first, double* second) noexcept:
    """Those of the two parameters that are given."""
    cdef int k
    for k in range(1, 3):
        if given.at[k] != NULL and not is_float(given.at[k]) and not is_index(given.at[k]):
            return False
    if given.at[1] != NULL:
        first[0] = real_of(given.at[1])
    if given.at[2] != NULL:
        second[0] = real_of(given.at[2])
    return isfinite(second[0] - first[0])


cdef int uniform(State* state, Native native, Arguments* given, Value* out) except -1:
    cdef double low = 0, high = 1
    if not read_reals(given, &low, &high) or high < low:
        return DECLINED
    cdef bitgen_t* bits = bits_of(state, native, given.at[0])
    return bits != NULL and give_float(
        low + (high - low) * bits.next_double(bits.state), FLOAT, out
    )


cdef int normal(State* state, Native native, Arguments* given, Value* out) except -1:
    """The target makes a standard one, since it keeps a state of its own."""
    cdef double mean = 0, deviation = 1
    if not read_reals(given, &mean, &deviation) or not deviation > 0 or (
        given.at[0].tag != OBJECT or type(<object>given.at[0].o) is not classes[native.variant]
    ):
        return DECLINED
    unlock(state)
    cdef double draw = native.target(<object>given.at[0].o)
    return give_float(mean + deviation * draw if native.most > 1 else draw, FLOAT, out)


cdef uint32_t below(bitgen_t* bits, uint32_t count, int variant) noexcept:
    """By rejection: under a mask, or for the newer generators, by Lemire's multiplication."""
    cdef uint32_t mask = count - 1, draw
    cdef uint64_t scaled
    cdef int shift
    if count == 1:
        return 0
    if variant == MODERN:
        while True:
            scaled = <uint64_t>bits.next_uint32(bits.state) * count
            if <uint32_t>scaled >= count or <uint32_t>scaled >= (0 - count) % count:
                return scaled >> 32
    for shift in range(5):
        mask |= mask >> (1 << shift)
    while True:
        draw = bits.next_uint32(bits.state) & mask
        if draw < count:
            return draw


cdef inline bint is_small_integer(Value* value) noexcept:
    return is_index(value) and -(1 << 30) < value.i < 1 << 30


cdef int integer(State* state, Native native, Arguments* given, Value* out) except -1:
    if not is_small_integer(given.at[1]) or given.count > 2 and not is_small_integer(given.at[2]):
        return DECLINED
    cdef int64_t low = given.at[1].i if given.count > 2 else 0, high = given.at[given.count - 1].i
    cdef bitgen_t* bits = bits_of(state, native, given.at[0]) if low < high else NULL
    if bits == NULL:
        return DECLINED
    state.saving += 5 * ARRAY_SAVING
    return give_int(
        low + below(bits, high - low, native.variant), INT64 if native.variant else INT, out
    )


cdef int weighted(
    State* state, Native native, Arguments* given, Py_ssize_t count, Value* out
) except -1:
    """An index, by its share of the running total of the weights."""
    cdef Value holder
    cdef double total = 0, so_far = 0, draw
    cdef double* weights
    cdef Array* array
    cdef bitgen_t* bits
    cdef Py_ssize_t i
    holder.tag = UNBOUND
    try:
        if given.at[3].tag == ARRAY:
            copy(given.at[3], &holder)
        elif not from_items(state, given.at[3], -1, &holder):
            return DECLINED
        array = small_array_in(state, &holder)
        if array == NULL or TYPE_OF(array) != cnp.NPY_DOUBLE or array.nd != 1 or (
            not is_dense(array) or array.dimensions[0] != count or state.tiny > 0
        ):
            return DECLINED
        weights = <double*>array.data
        for i in range(count):
            total += weights[i] if weights[i] >= 0 else 9
        bits = bits_of(state, native, given.at[0]) if 1 - 1e-9 < total < 1 + 1e-9 else NULL
        if bits == NULL:
            return DECLINED
        draw = bits.next_double(bits.state)
        for i in range(count - 1):
            so_far += weights[i]
            if draw < so_far / total:
                return give_int(i, INT, out)
        return give_int(count - 1, INT, out)
    finally:
        release(state, &holder)


cdef int choice(State* state, Native native, Arguments* given, Value* out) except -1:
    """Of one item, alone or with ``size=1`` in a vector."""
    cdef Value items, count, index
    cdef Arguments bounds = given[0]
    cdef Value* pool = given.at[1]
    cdef Array* array = NULL
    cdef Py_ssize_t one = 1
    if not is_none(given.at[2]) and not (given.at[2].tag == INT and given.at[2].i == 1):
        return DECLINED
    if is_exactly(pool, range) and (<object>pool.o).start == 0 and (<object>pool.o).step == 1:
        # Its items would be those of an array, so they are NumPy's integers.
        give_int(max(min((<object>pool.o).stop, 1 << 30), 0), INT, &count)
        pool = &count
    items.tag, bounds.count, bounds.at[1] = UNBOUND, 2, pool if is_index(pool) else &count
    try:
        if not is_index(pool):
            if pool.tag != ARRAY and from_items(state, pool, -1, &items):
                pool = &items
            array = array_in(pool)
            if array == NULL or array.nd != 1:
                return DECLINED
            give_int(array.dimensions[0], INT, &count)
        if not (
            integer(state, native, &bounds, &index) if is_none(given.at[3])
            else weighted(state, native, given, bounds.at[1].i, &index)
        ):
            return DECLINED
        state.saving += 20 * ARRAY_SAVING
        if is_none(given.at[2]):
            if array != NULL:
                return item_at(state, pool, index.i, out)
            return give_int(index.i, INT64 if pool == &count else INT, out)
        if array == NULL:
            (<int64_t*>give_new(state, 1, &one, cnp.NPY_INT64, out).data)[0] = index.i
        else:
            memcpy(
                give_new(state, 1, &one, TYPE_OF(array), out).data,
                array.data + index.i * array.strides[0], ITEM_SIZE(array),
            )
        return DONE
    finally:
        release(state, &items)


cdef bint agrees(State* state, Native native, object make_generator, list samples) except -1:
    cdef Value values[4]
    cdef Value out
    cdef Arguments given
    cdef int k
    ours, theirs = make_generator(0), make_generator(0)
    for sample in samples * 4:
        given.count, out.tag = 1 + len(sample), UNBOUND
        for k in range(MOST_ARGUMENTS):
            given.at[k] = &values[k] if k < given.count else NULL
        for k, value in enumerate((ours, *sample)):
            unbox(value, &values[k])
        drawn = box(&out) if native.function(state, native, &given, &out) == DONE else None
        unlock(state)
        for k in range(given.count):
            release(state, &values[k])
        release(state, &out)
        wanted = native.original(theirs, *sample[:2], **dict(zip(native.names[3:], sample[2:])))
        if type(drawn) is not type(wanted) or repr(drawn) != repr(wanted):
            return False
    return ours.random() == theirs.random()


cdef int try_draws(
    State* state, int variant, str names, Function function, str parameters, list samples
) except -1:
    cdef Native native
    kind, random = classes[variant], sys.modules["numpy.random"]
    for name in names.split():
        if hasattr(kind, name):
            native = make(getattr(kind, name), function, parameters, variant, kind.standard_normal)
            if agrees(state, native, random.default_rng if variant else kind, samples):
                register(native)
    return 0


cdef int learn_draws(State* state) except -1:
    """Once the program has imported numpy.random."""
    if (
        classes
        or "numpy.random" not in MODULES
        or not hasattr(sys.modules.get("numpy.random"), "set_bit_generator")
    ):
        return 0
    random = sys.modules["numpy.random"]
    classes.extend([random.RandomState, random.Generator])
    choices = [(5,), ([1.5, 2, 3],), (4, 1), (3, None, [0.2, 0.5, 0.3]), ([7, 8], 1, [0.4, 0.6])]
    for variant in LEGACY, MODERN:
        try_draws(state, variant, "rand random random_sample", uniform, "_", [()])
        try_draws(state, variant, "uniform", uniform, "_ low= high=", [(), (0.1, 0.7), (-3.3, 1e3)])
        try_draws(state, variant, "randn standard_normal", normal, "_", [()])
        try_draws(state, variant, "normal", normal, "_ loc= scale=", [(), (0.1, 0.7), (-3.3, 1.9)])
        bounds = [(1,), (5,), (-7, 1000), (-(1 << 29), 1 << 28)]
        try_draws(state, variant, "randint integers", integer, "_ low high=", bounds)
        try_draws(state, variant, "choice", choice, "_ a size= * p=", choices)
    return 0
