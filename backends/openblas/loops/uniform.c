/* Uniform floats and integers, from several Philox blocks at a time. */
#include "backends/cpu/philox.h"
#include "backends/openblas/loops.h"

#include <string.h>

/* Blocks are made BATCH at a time, in enough vectors to hide the latency of a round. */
enum { LANES = VECTOR_BYTES / 8, VECTORS = VECTOR_BYTES == 64 ? 4 : 3, BATCH = LANES * VECTORS };
enum { BLOCKS = 8 * BATCH };

#ifdef __AVX2__
#include <immintrin.h>

/* A word is the low half of a 64-bit lane. The multiplication ignores the high half. Unpacking
 * pairs the lanes of each half of a vector, so the blocks start in an order that it undoes. */
typedef uint64_t vector __attribute__((vector_size(VECTOR_BYTES), aligned(4), may_alias));
#ifdef __AVX512F__
#define INTRINSIC(name, a, b) ((vector)_mm512_##name((__m512i)(a), (__m512i)(b)))
#define FIRST_BLOCKS ((vector){0, 4, 1, 5, 2, 6, 3, 7})
#else
#define INTRINSIC(name, a, b) ((vector)_mm256_##name((__m256i)(a), (__m256i)(b)))
#define FIRST_BLOCKS ((vector){0, 2, 1, 3})
#endif

#define EACH_VECTOR _Pragma("GCC unroll 4") for (int64_t v = 0; v < VECTORS; v++)

static void make_blocks(uint32_t *words, int64_t count, const uint64_t *state, uint64_t position) {
    const vector zero = {0}, stream = zero + state[1];
    vector keys[10][2], next = FIRST_BLOCKS + position;
    for (uint64_t round = 0; round < 10; round++) {
        keys[round][0] = zero + (state[0] + round * 0x9E3779B9U);
        keys[round][1] = zero + ((state[0] >> 32) + round * 0xBB67AE85U);
    }
    for (int64_t done = 0; done < count; done += BATCH) {
        vector a[VECTORS], b[VECTORS], c[VECTORS], d[VECTORS];
        EACH_VECTOR {
            a[v] = next, b[v] = next >> 32;
            c[v] = stream, d[v] = stream >> 32;
            next += (uint64_t)LANES;
        }
#pragma GCC unroll 2
        for (int round = 0; round < 10; round++) {
            EACH_VECTOR {
                vector first = INTRINSIC(mul_epu32, a[v], zero + 0xD2511F53U),
                       second = INTRINSIC(mul_epu32, c[v], zero + 0xCD9E8D57U);
                a[v] = second >> 32 ^ (b[v] ^ keys[round][0]);
                c[v] = first >> 32 ^ (d[v] ^ keys[round][1]);
                b[v] = second, d[v] = first;
            }
        }
        EACH_VECTOR {
            vector low = (a[v] & UINT32_MAX) | b[v] << 32, high = (c[v] & UINT32_MAX) | d[v] << 32;
            vector *to = (vector *)(words + 4 * (done + LANES * v));
            to[0] = INTRINSIC(unpacklo_epi64, low, high);
            to[1] = INTRINSIC(unpackhi_epi64, low, high);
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
    for (int64_t i = 0; i < n; i++) {
        uint64_t both;
        memcpy(&both, words + 2 * i, sizeof both);
        if (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__) both = both << 32 | both >> 32;
        out[i] = uniform_double(both, range);
    }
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
    _Alignas(64) uint32_t words[4 * BLOCKS];
    int shift = elements_shift(dtype);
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
