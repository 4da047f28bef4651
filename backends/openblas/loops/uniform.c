/* Uniform floats and integers, from several Philox blocks at a time. */
#include "backends/cpu/philox.h"
#include "backends/openblas/loops.h"

/* Blocks are made BATCH at a time, in enough vectors to hide the latency of a round. */
enum { VECTORS = 3, BATCH = 4 * VECTORS, BLOCKS = 8 * BATCH };

#ifdef __AVX2__
#include <immintrin.h>

#define EACH_VECTOR _Pragma("GCC unroll 4") for (int64_t v = 0; v < VECTORS; v++)

/* A word is the low half of a 64-bit lane. The multiplication ignores the high half. */
static void make_blocks(uint32_t *words, int64_t count, const uint64_t *state, uint64_t position) {
    __m256i keys[10][2];
    for (uint32_t round = 0; round < 10; round++) {
        keys[round][0] = _mm256_set1_epi32((int)((uint32_t)state[0] + round * 0x9E3779B9U));
        keys[round][1] = _mm256_set1_epi32((int)((uint32_t)(state[0] >> 32) + round * 0xBB67AE85U));
    }
    __m256i stream = _mm256_set1_epi64x((int64_t)state[1]);
    __m256i next = _mm256_set1_epi64x((int64_t)position);
    next = _mm256_add_epi64(next, _mm256_setr_epi64x(0, 2, 1, 3));
    for (int64_t done = 0; done < count; done += BATCH) {
        __m256i a[VECTORS], b[VECTORS], c[VECTORS], d[VECTORS];
        EACH_VECTOR {
            a[v] = next, b[v] = _mm256_srli_epi64(next, 32);
            c[v] = stream, d[v] = _mm256_srli_epi64(stream, 32);
            next = _mm256_add_epi64(next, _mm256_set1_epi64x(4));
        }
#pragma GCC unroll 2
        for (int round = 0; round < 10; round++) {
            EACH_VECTOR {
                __m256i first = _mm256_mul_epu32(a[v], _mm256_set1_epi64x(0xD2511F53)),
                        second = _mm256_mul_epu32(c[v], _mm256_set1_epi64x(0xCD9E8D57));
                a[v] = _mm256_srli_epi64(second, 32) ^ (b[v] ^ keys[round][0]);
                c[v] = _mm256_srli_epi64(first, 32) ^ (d[v] ^ keys[round][1]);
                b[v] = second, d[v] = first;
            }
        }
        EACH_VECTOR {
            __m256i low = _mm256_blend_epi32(a[v], _mm256_slli_epi64(b[v], 32), 0xAA),
                    high = _mm256_blend_epi32(c[v], _mm256_slli_epi64(d[v], 32), 0xAA);
            uint32_t *to = words + 4 * (done + 4 * v);
            _mm256_storeu_si256((void *)to, _mm256_unpacklo_epi64(low, high));
            _mm256_storeu_si256((void *)(to + 8), _mm256_unpackhi_epi64(low, high));
        }
    }
}
#else
static void make_blocks(uint32_t *words, int64_t count, const uint64_t *state, uint64_t position) {
    for (int64_t i = 0; i < count; i++) {
        struct philox_block block = philox(state[0], state[1], position + (uint64_t)i);
        words[4 * i] = block.a;
        words[4 * i + 1] = block.b;
        words[4 * i + 2] = block.c;
        words[4 * i + 3] = block.d;
    }
}
#endif

static void scale_floats(float *restrict out, const uint32_t *words, int64_t n,
                         const float *range) {
    for (int64_t i = 0; i < n; i++) out[i] = uniform_float(words[i], range);
}

static void scale_doubles(double *restrict out, const uint32_t *words, int64_t n,
                          const double *range) {
    /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): it loses count of the blocks made */
    for (int64_t i = 0; i < n; i++) out[i] = uniform_double(words[2 * i], words[2 * i + 1], range);
}

static void scale_narrow(int32_t *restrict out, const uint32_t *words, int64_t n,
                         const uint64_t *range) {
    /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): as above */
    for (int64_t i = 0; i < n; i++) out[i] = uniform_narrow(words[2 * i], words[2 * i + 1], range);
}

static void scale_integers(uint64_t *restrict out, const uint32_t *words, int64_t n,
                           const uint64_t *range) {
    int64_t i = 0;
#ifdef __AVX2__
    /* Long multiplication by a span of one word, where only the last carry is wanted. */
    __m256i span = _mm256_set1_epi64x((int64_t)range[1]);
    for (; range[1] <= UINT32_MAX && i + 4 <= n; i += 4, words += 16) {
        __m256i front = _mm256_loadu_si256((const void *)words),
                back = _mm256_loadu_si256((const void *)(words + 8));
        __m256i halves[] = {_mm256_unpacklo_epi64(front, back), _mm256_unpackhi_epi64(front, back)};
        __m256i carry = _mm256_setzero_si256();
#pragma GCC unroll 4
        for (int place = 0; place < 4; place++) {
            __m256i word = place % 2 ? _mm256_srli_epi64(halves[place / 2], 32) : halves[place / 2];
            carry = _mm256_srli_epi64(_mm256_add_epi64(_mm256_mul_epu32(word, span), carry), 32);
        }
        _mm256_storeu_si256((void *)(out + i),
                            _mm256_add_epi64(_mm256_permute4x64_epi64(carry, 0xD8),
                                             _mm256_set1_epi64x((int64_t)range[0])));
    }
#endif
    for (; i < n; i++, words += 4)
        out[i] =
            range[0] +
            uniform_below((struct philox_block){words[0], words[1], words[2], words[3]}, range[1]);
}

void FOR_THIS_SET(uniform)(ivyc_dtype dtype, int64_t first, int64_t end, void *out,
                           const uint64_t *state, const void *range) {
    _Alignas(32) uint32_t words[4 * BLOCKS];
    int shift = dtype == IVYC_FLOAT32 ? 2 : dtype != IVYC_INT64; /* from elements to blocks */
    int64_t most = (int64_t)BLOCKS << shift;
    for (int64_t done = first; done < end; done += most) {
        int64_t n = end - done < most ? end - done : most;
        make_blocks(words, ((n - 1) >> shift) + 1, state, state[2] + (uint64_t)(done >> shift));
        if (dtype == IVYC_FLOAT32)
            scale_floats((float *)out + done, words, n, range);
        else if (dtype == IVYC_FLOAT64)
            scale_doubles((double *)out + done, words, n, range);
        else if (dtype == IVYC_INT32)
            scale_narrow((int32_t *)out + done, words, n, range);
        else
            scale_integers((uint64_t *)out + done, words, n, range);
    }
}
