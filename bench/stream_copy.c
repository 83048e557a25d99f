/* The fastest copy that we know of, to measure the machine's limit with. `to` is 16-byte aligned. */
#include <string.h>
#ifdef __x86_64__
#include <emmintrin.h>
#endif

void stream_copy(char *to, const char *source, size_t size) {
    size_t done = 0;
#ifdef __x86_64__
    for (; done + 16 <= size; done += 16)
        _mm_stream_si128((__m128i *) (to + done), _mm_loadu_si128((const __m128i *) (source + done)));
    _mm_sfence();
#endif
    memcpy(to + done, source + done, size - done);
}
