"""Look-ups in a table of 256 entries, which AVX-512 holds in registers. Its gathers are slower."""

from libc.stdint cimport uint8_t

cdef extern from * nogil:
    """
    #ifdef __AVX512BW__
    #include <immintrin.h>
    /* Each permutation picks from two vectors. An index's higher bits then choose among those. */
    #define PICK(bits, table, index, found) do { \\
        __m512i picks[bits / 4]; \\
        _Pragma("GCC unroll 8") for (int k = 0; k < bits / 4; k++) \\
            picks[k] = _mm512_permutex2var_epi##bits(table[2 * k], index, table[2 * k + 1]); \\
        _Pragma("GCC unroll 3") for (int left = bits / 8; left; left /= 2) { \\
            __m512i bit = _mm512_set1_epi##bits(128 / left); \\
            _Pragma("GCC unroll 4") for (int k = 0; k < left; k++) \\
                picks[k] = _mm512_mask_blend_epi##bits( \\
                    _mm512_test_epi##bits##_mask(index, bit), picks[2 * k], picks[2 * k + 1]); \\
        } \\
        found = picks[0]; \\
    } while (0)
    static CYTHON_INLINE Py_ssize_t look_up_in_registers(
        const void *entries, size_t size, const uint8_t *indices, void *out, Py_ssize_t n
    ) {
        __m512i table[16], found;
        Py_ssize_t lanes = size == 4 ? 16 : 32, i = 0;
        if (size > 4) return 0;
        _Pragma("GCC unroll 16") for (int k = 0; k < 256 / lanes; k++)
            table[k] = size == 1 ? _mm512_cvtepu8_epi16(((const __m256i_u *) entries)[k])
                                 : ((const __m512i_u *) entries)[k];
        for (; i + lanes <= n; i += lanes) {
            const void *part = indices + i;
            if (size == 4) PICK(32, table, _mm512_cvtepu8_epi32(*(const __m128i_u *) part), found);
            else PICK(16, table, _mm512_cvtepu8_epi16(*(const __m256i_u *) part), found);
            if (size == 1) *(__m256i_u *) ((char *) out + i) = _mm512_cvtepi16_epi8(found);
            else *(__m512i_u *) ((char *) out + i * size) = found;
        }
        return i;
    }
    #else
    #define look_up_in_registers(entries, size, indices, out, n) 0
    #endif
    """
    # For entries of that size. It returns how many of the n it has done.
    Py_ssize_t look_up_in_registers(
        const void* entries, size_t size, const uint8_t* indices, void* out, Py_ssize_t n
    ) noexcept
