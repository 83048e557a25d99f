"""What depends on the compiler: GCC's built-ins, which Clang and MinGW share."""

from libc.string cimport memcpy

cdef extern from * nogil:
    """
    #define atomic_add(counter, step) __atomic_fetch_add(counter, step, __ATOMIC_ACQ_REL)
    #define load_acquire(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
    #define store_release(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)
    #define atomic_claim(place, value) __sync_bool_compare_and_swap(place, 0, value)
    #define fetch_into_second_level(address) __builtin_prefetch(address, 0, 2)
    #ifdef __x86_64__
    #include <emmintrin.h>
    #define CAN_STREAM 1
    #define stream_16(to, from) _mm_stream_si128((void *) (to), _mm_loadu_si128((void *) (from)))
    #define stream_8(to, x) _mm_stream_si64((long long *) (to), x)
    #define stream_4(to, x) _mm_stream_si32((int *) (to), x)
    #define finish_streaming() _mm_sfence()
    #else
    #define CAN_STREAM 0
    #define stream_16(to, from) memcpy(to, from, 16)
    #define stream_8(to, x) memcpy(to, &(x), 8)
    #define stream_4(to, x) memcpy(to, &(x), 4)
    #define finish_streaming()
    #endif
    """
    Py_ssize_t atomic_add(Py_ssize_t* counter, Py_ssize_t step) noexcept  # gives the old value
    # In C, stdatomic.h has these two names, and Clang's takes only _Atomic types.
    Py_ssize_t atomic_load "load_acquire"(Py_ssize_t* place) noexcept
    void atomic_store "store_release"(Py_ssize_t* place, Py_ssize_t value) noexcept
    bint atomic_claim(Py_ssize_t* place, Py_ssize_t value) noexcept  # if it holds 0
    bint multiply_overflows "__builtin_mul_overflow"(
        Py_ssize_t a, Py_ssize_t b, Py_ssize_t* product
    ) noexcept
    # The first level is for the current block, and has few requests to spare.
    void fetch_into_second_level(const void* address) noexcept
    const bint CAN_STREAM
    void stream_16(char* to, const char* source) noexcept  # only this needs an aligned address
    void stream_8(char* to, long long value) noexcept
    void stream_4(char* to, int value) noexcept
    void finish_streaming() noexcept  # before another thread may read what was streamed

cdef enum:
    CACHE_LINE = 64
    PAGE = 4096  # the smallest on any platform


cdef inline Py_ssize_t magnitude(Py_ssize_t stride) noexcept nogil:
    """labs would do, but for the 32-bit long of Windows."""
    return -stride if stride < 0 else stride


cdef inline size_t cache_aligned(size_t size) noexcept nogil:
    return (size + CACHE_LINE - 1) & ~<size_t>(CACHE_LINE - 1)


cdef inline void stream_few(char* to, const char* source, Py_ssize_t size) noexcept nogil:
    """One plain store among them would have its whole cache line read."""
    cdef Py_ssize_t done = 0
    cdef int word = 0
    while done + 4 <= size:
        memcpy(&word, source + done, 4)
        stream_4(to + done, word)
        done += 4
    if done < size:
        memcpy(to + done, source + done, size - done)


cdef inline void stream(char* to, const char* source, Py_ssize_t size) noexcept nogil:
    """Copy with stores that bypass the caches, and so spare reading what they overwrite."""
    cdef Py_ssize_t done = min(-<Py_ssize_t>to & 15, size)
    stream_few(to, source, done)
    while done + 64 <= size:
        stream_16(to + done, source + done)
        stream_16(to + done + 16, source + done + 16)
        stream_16(to + done + 32, source + done + 32)
        stream_16(to + done + 48, source + done + 48)
        done += 64
    stream_few(to + done, source + done, size - done)
