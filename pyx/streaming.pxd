"""Stores that bypass the caches, and so spare reading the lines that they overwrite."""

from libc.string cimport memcpy

cdef extern from * nogil:
    """
    #ifdef __x86_64__
    #include <emmintrin.h>
    #define CAN_STREAM 1
    #define stream_16(to, from) _mm_stream_si128((void *) (to), _mm_loadu_si128((void *) (from)))
    #define finish_streaming() _mm_sfence()
    #else
    #define CAN_STREAM 0
    #define stream_16(to, from) memcpy(to, from, 16)
    #define finish_streaming()
    #endif
    """
    const bint CAN_STREAM
    void stream_16(char* to, const char* source) noexcept
    void finish_streaming() noexcept  # before another thread may read what was stored


cdef inline void stream(char* to, const char* source, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t done = min(-<Py_ssize_t>to & 15, size)
    if done:
        memcpy(to, source, done)
    while done + 64 <= size:
        stream_16(to + done, source + done)
        stream_16(to + done + 16, source + done + 16)
        stream_16(to + done + 32, source + done + 32)
        stream_16(to + done + 48, source + done + 48)
        done += 64
    if done < size:
        memcpy(to + done, source + done, size - done)
