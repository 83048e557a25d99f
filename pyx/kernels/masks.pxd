"""Turning a run of comparisons into bools on AVX2.

Compilers narrow them with about twice the instructions that saturating packs need.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t

cdef extern from * nogil:
    """
    #if defined(__AVX2__) && !defined(__AVX512BW__)
    #include <immintrin.h>
    #ifdef __clang__  /* which would not vectorise a run of eight-byte elements */
    #define packs(size) (size == 4)
    #else
    #define packs(size) (size >= 4)
    #endif
    static inline __m256i eight_masks(const void *masks, int i, size_t size) {
        const __m256i_u *vectors = masks;
        if (size == 4) return vectors[i];
        __m256i mixed = _mm256_packs_epi32(vectors[2 * i], vectors[2 * i + 1]);
        return _mm256_permute4x64_epi64(mixed, 0xd8);
    }
    static inline void pack(const void *masks, size_t size, uint8_t *out) {
        __m256i mixed = _mm256_packs_epi16(
            _mm256_packs_epi32(eight_masks(masks, 0, size), eight_masks(masks, 1, size)),
            _mm256_packs_epi32(eight_masks(masks, 2, size), eight_masks(masks, 3, size)));
        __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
        *(__m256i_u *) out = _mm256_abs_epi8(_mm256_permutevar8x32_epi32(mixed, order));
    }
    #else
    #define packs(size) 0
    #define pack(masks, size, out)
    #endif
    """
    bint packs(size_t size) noexcept  # whether it pays for elements of this size
    void pack(const void* masks, size_t size, uint8_t* out) noexcept

cdef enum:
    RUN = 32

# All ones or all zeros, as wide as the elements compared. Once inlined, they stay in registers.
cdef union Masks:
    int32_t[RUN] narrow
    int64_t[RUN] wide


cdef inline void set_mask(Masks* masks, size_t size, Py_ssize_t i, bint truth) noexcept nogil:
    if size == 4:
        masks.narrow[i] = -<int32_t>truth
    else:
        masks.wide[i] = -<int64_t>truth
