"""The CPU's vectors, as values that a compiler keeps in registers."""

cdef extern from * nogil:
    """
    #ifdef __AVX512F__
    #define VECTOR_BYTES 64
    #define STRIP_VECTORS 16
    #elif defined(__AVX2__)
    #define VECTOR_BYTES 32
    #define STRIP_VECTORS 8
    #else
    #define VECTOR_BYTES 16
    #define STRIP_VECTORS 16
    #endif
    #if defined(__AVX2__) || defined(__aarch64__)
    #define HAS_CHAINS 1
    #else
    #define HAS_CHAINS 0
    #endif
    #define STRIP_FLOATS (STRIP_VECTORS * VECTOR_BYTES / 4)
    #define STRIP_DOUBLES (STRIP_VECTORS * VECTOR_BYTES / 8)
    typedef float Floats __attribute__((vector_size(VECTOR_BYTES), aligned(4)));
    typedef double Doubles __attribute__((vector_size(VECTOR_BYTES), aligned(8)));
    #ifdef __AVX2__
    #include <immintrin.h>
    #define stream_lane(to, k, lane) _mm_stream_ps((float *) (to) + 4 * k, lane)
    #endif
    #ifdef __AVX512F__
    #define stream_whole(to, x) _mm512_stream_ps((float *) (to), (__m512) (x))
    #define stream_quarter(to, x, k) stream_lane(to, k, _mm512_extractf32x4_ps((__m512) (x), k))
    #define stream_in_parts(to, x) (stream_quarter(to, x, 0), stream_quarter(to, x, 1), \\
                                    stream_quarter(to, x, 2), stream_quarter(to, x, 3))
    #elif defined(__AVX2__)
    #define stream_whole(to, x) _mm256_stream_ps((float *) (to), (__m256) (x))
    #define stream_half(to, x, k) stream_lane(to, k, _mm256_extractf128_ps((__m256) (x), k))
    #define stream_in_parts(to, x) (stream_half(to, x, 0), stream_half(to, x, 1))
    #else
    #define stream_in_parts(to, x) (*(to) = (x))
    #define stream_whole stream_in_parts
    #endif
    """
    # Cython has no vector types. These are only ever assigned, so any number can stand for them.
    ctypedef float Floats
    ctypedef double Doubles
    enum:
        STRIP_VECTORS  # half the registers, which leaves the rest to the formulas
        STRIP_FLOATS
        STRIP_DOUBLES
    # Store past the caches: where a vector is aligned, or 16 aligned bytes at a time.
    void stream_whole(...) noexcept
    void stream_in_parts(...) noexcept
    const bint HAS_CHAINS  # SSE2's strips would be too short to pay for choosing each step
