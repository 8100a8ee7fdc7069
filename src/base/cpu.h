/*
 * A few loops over a batch gain much from AVX-512. Each is written once, as a BATCH_LOOP, and is
 * compiled twice: into a WIDE function, and into its caller for all other processors.
 */
#ifndef SKINK_BASE_CPU_H
#define SKINK_BASE_CPU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BATCH_LOOP static inline __attribute__((always_inline))

enum { WIDE_BYTES = 32 };

#ifdef __x86_64__
#include <immintrin.h>
#include <sys/platform/x86.h>

#define WIDE __attribute__((target("avx512bw,avx512dq,avx512vl,bmi2,popcnt,prfchw"), flatten))

/* GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX512BW turns it off. What has these has the rest. */
static inline bool cpu_is_wide(void)
{
    return CPU_FEATURE_ACTIVE(AVX512BW) && CPU_FEATURE_ACTIVE(AVX512DQ);
}

/* Reads `size` bytes and no more, pads them with zeroes, and writes WIDE_BYTES. It has no branch.
 */
WIDE static inline void wide_copy_padded(void *to, const void *from, size_t size)
{
    _mm256_storeu_si256(to, _mm256_maskz_loadu_epi8(_bzhi_u32(~0U, (unsigned)size), from));
}

/* Lists the indices at which a value stands, and returns their number. It writes WIDE_BYTES more.
 */
WIDE static inline size_t wide_find_all(const uint32_t *values, size_t count, uint32_t value,
                                        uint16_t *found)
{
    __m512i indices = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    size_t total = 0;

    for (size_t i = 0; i < count; i += 16) {
        __mmask16 within =
            count - i < 16 ? (__mmask16)_bzhi_u32(~0U, (unsigned)(count - i)) : 0xffff;
        __mmask16 equal = _mm512_mask_cmpeq_epi32_mask(
            within, _mm512_maskz_loadu_epi32(within, values + i), _mm512_set1_epi32((int)value));

        _mm256_storeu_si256(
            (void *)(found + total),
            _mm512_cvtepi32_epi16(_mm512_mask_compress_epi32(indices, equal, indices)));
        total += (size_t)__builtin_popcount(equal);
        indices = _mm512_add_epi32(indices, _mm512_set1_epi32(16));
    }
    return total;
}
#else
#define WIDE
#define cpu_is_wide()                              false
#define wide_copy_padded(to, from, size)           __builtin_trap()
#define wide_find_all(values, count, value, found) (__builtin_trap(), 0)
#endif

#endif
