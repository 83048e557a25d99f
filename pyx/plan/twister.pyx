"""Fill arrays with the draws of NumPy's RandomState, a block of the Mersenne Twister at a time.

NumPy makes a call for each word. These take the same words, and no more, so the stream goes on as
it would have. `bits` is an MT19937, whose lock the caller holds.
"""

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.math cimport sqrt
from libc.stdint cimport int32_t, uint32_t

from tensorops._core.base.libm cimport log
from tensorops._core.threads.team cimport Worker, run_tasks

cdef extern from "numpy/random/bitgen.h":
    ctypedef struct bitgen_t:
        void* state

cdef enum:
    WORDS = 624  # of the state
    LAG = 397
    BLOCK = 1024  # draws, whose words stay in the first-level cache
    PAIRS_IN_A_TASK = 2048
    PAIR_COST = 8  # nanoseconds

cdef struct Twister:  # as NumPy has it
    uint32_t[WORDS] key
    int used

cdef struct Normals:
    double* values
    Py_ssize_t pairs
    double mean, deviation


cdef inline uint32_t twisted(uint32_t word, uint32_t following, uint32_t far) noexcept nogil:
    cdef uint32_t joined = word & 0x80000000U | following & 0x7FFFFFFFU
    return far ^ joined >> 1 ^ (0 - (joined & 1)) & 0x9908B0DFU


cdef void twist(uint32_t* key) noexcept nogil:
    cdef int i
    for i in range(WORDS - LAG):
        key[i] = twisted(key[i], key[i + 1], key[i + LAG])
    for i in range(WORDS - LAG, WORDS - 1):
        key[i] = twisted(key[i], key[i + 1], key[i + LAG - WORDS])
    key[WORDS - 1] = twisted(key[WORDS - 1], key[0], key[LAG - 1])


cdef inline uint32_t tempered(uint32_t word) noexcept nogil:
    word ^= word >> 11
    word ^= word << 7 & 0x9D2C5680U
    word ^= word << 15 & 0xEFC60000U
    return word ^ word >> 18


cdef void draw(
    Twister* twister, double* out, Py_ssize_t count, double low, double width
) noexcept nogil:
    """At most a block of uniform ones. Each has 53 bits of two words."""
    cdef uint32_t[2 * BLOCK] words
    cdef Py_ssize_t done = 0, run, i
    cdef uint32_t* source
    while done < 2 * count:
        if twister.used == WORDS:
            twist(twister.key)
            twister.used = 0
        source, run = twister.key + twister.used, min(WORDS - twister.used, 2 * count - done)
        for i in range(run):
            words[done + i] = tempered(source[i])
        done += run
        twister.used += run
    for i in range(count):
        out[i] = low + width * (
            (<int32_t>(words[2 * i] >> 5) * 67108864.0 + <int32_t>(words[2 * i + 1] >> 6))
            / 9007199254740992.0
        )


cdef Twister* twister_of(object bits) except NULL:
    return <Twister*>(<bitgen_t*>PyCapsule_GetPointer(bits.capsule, "BitGenerator")).state


def words_used(bits):
    """Of the state. It shows too whether NumPy lays that out as is assumed here."""
    return twister_of(bits).used


def fill_uniform(bits, double[::1] out not None, double low, double width):
    """From low to low + width."""
    cdef Twister* twister = twister_of(bits)
    cdef Py_ssize_t start = 0, count = len(out)
    with nogil:
        while start < count:
            draw(twister, &out[start], min(BLOCK, count - start), low, width)
            start += BLOCK


cdef void scale_pairs(Worker* worker, Py_ssize_t task) noexcept nogil:
    cdef Normals normals = (<Normals*>worker.context)[0]
    cdef Py_ssize_t first = task * PAIRS_IN_A_TASK, i
    cdef double x, y, square, factor
    for i in range(first, min(first + PAIRS_IN_A_TASK, normals.pairs)):
        x, y = normals.values[2 * i], normals.values[2 * i + 1]
        square = x * x + y * y
        factor = sqrt(-2 * log(square) / square)
        normals.values[2 * i] = normals.mean + normals.deviation * (factor * y)
        normals.values[2 * i + 1] = normals.mean + normals.deviation * (factor * x)


def fill_normal(bits, double[::1] out not None, double mean, double deviation):
    """Whole pairs, by Marsaglia's polar method. The points are found in order, and then scaled."""
    cdef Twister* twister = twister_of(bits)
    cdef Normals normals = Normals(&out[0], len(out) // 2, mean, deviation)
    cdef double[BLOCK] points
    cdef double x, y
    cdef Py_ssize_t found = 0, tries, i
    with nogil:
        while found < normals.pairs:
            tries = min(BLOCK // 2, normals.pairs - found)
            draw(twister, points, 2 * tries, -1, 2)
            for i in range(tries):
                x, y = points[2 * i], points[2 * i + 1]
                normals.values[2 * found], normals.values[2 * found + 1] = x, y
                found += (x * x + y * y < 1) & (x * x + y * y > 0)
    run_tasks(scale_pairs, &normals, (found - 1) // PAIRS_IN_A_TASK + 1, 0, PAIR_COST * found, True)


def fill_poisson(bits, long[::1] out not None, double limit):
    """By Knuth's method: count the draws whose product stays above the limit, ``exp(-mean)``."""
    cdef Twister* twister = twister_of(bits)
    cdef double[BLOCK] factors
    cdef double product = 1
    cdef long events = 0
    cdef Py_ssize_t found = 0, count = len(out), tries, i
    with nogil:
        while found < count:
            tries = min(BLOCK, count - found)
            draw(twister, factors, tries, 0, 1)
            for i in range(tries):
                product *= factors[i]
                if product > limit:
                    events += 1
                else:
                    out[found] = events
                    found, events, product = found + 1, 0, 1
