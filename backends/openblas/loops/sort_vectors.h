/* The two steps of sort.c that need AVX2. */
#ifndef BACKENDS_SORT_VECTORS_H
#define BACKENDS_SORT_VECTORS_H

#include <immintrin.h>
#include <stdint.h>

enum { LANES = 8, MOST_VECTORS = 16, MOST_IN_LEAF = LANES * MOST_VECTORS };

/* Each of these folds to a few instructions once its loops are unrolled. */
#define UNROLLED static inline __attribute__((always_inline))
#define EACH_BELOW(i, count) _Pragma("GCC unroll 16") for (int i = 0; i < (count); i++)

/* For each set of lanes, the order that moves them to the end, with four bits to a lane. */
#define LOW_LANES(set, lanes) __builtin_popcount(~(set) & ((1 << (lanes)) - 1))
#define PLACED(set, lane)                                                                          \
    (lane##U << 4 * ((set) >> lane & 1 ? LOW_LANES(set, 8) + lane - LOW_LANES(set, lane)           \
                                       : LOW_LANES(set, lane)))
#define ORDER(set)                                                                                 \
    PLACED(set, 1) | PLACED(set, 2) | PLACED(set, 3) | PLACED(set, 4) | PLACED(set, 5) |           \
        PLACED(set, 6) | PLACED(set, 7)
#define ORDERS_4(set) ORDER(set), ORDER(set + 1), ORDER(set + 2), ORDER(set + 3)
#define ORDERS_16(set) ORDERS_4(set), ORDERS_4(set + 4), ORDERS_4(set + 8), ORDERS_4(set + 12)
#define ORDERS_64(set) ORDERS_16(set), ORDERS_16(set + 16), ORDERS_16(set + 32), ORDERS_16(set + 48)
static const uint32_t lane_orders[] = {ORDERS_64(0), ORDERS_64(64), ORDERS_64(128), ORDERS_64(192)};

/* As `partition`, on whole vectors. Each is stored at both ends of the gap that is left, which is
 * whole vectors too, so the two stores lie apart or coincide. */
static inline int64_t partition_vectors(int32_t *to, const int32_t *from, int64_t n,
                                        int32_t pivot) {
    __m256i pivots = _mm256_set1_epi32(pivot),
            shifts = _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28);
    int64_t moved_back = 0;
#pragma GCC unroll 2
    for (int64_t i = 0; i < n; i += LANES) {
        __m256i words = _mm256_loadu_si256((const void *)(from + i));
        unsigned above =
            (unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpgt_epi32(words, pivots)));
        words = _mm256_permutevar8x32_epi32(
            words, _mm256_srlv_epi32(_mm256_set1_epi32((int)lane_orders[above]), shifts));
        _mm256_storeu_si256((void *)(to + i - moved_back), words);
        _mm256_storeu_si256((void *)(to + n - LANES - moved_back), words);
        moved_back += __builtin_popcount(above);
    }
    return n - moved_back;
}

/* Lane l gets lane l ^ flip. */
UNROLLED __m256i partners(__m256i x, int flip) {
    return flip == 1   ? _mm256_shuffle_epi32(x, 0xB1)
           : flip == 2 ? _mm256_shuffle_epi32(x, 0x4E)
           : flip == 3 ? _mm256_shuffle_epi32(x, 0x1B)
                       : _mm256_permute4x64_epi64(_mm256_shuffle_epi32(x, 0xB1), 0x1B);
}

/* Of each pair of lanes l and l ^ flip, the earlier from a and the later from b. */
UNROLLED __m256i earlier_and_later(__m256i a, __m256i b, int flip) {
    return flip == 1  ? _mm256_blend_epi32(a, b, 0xAA)
           : flip < 4 ? _mm256_blend_epi32(a, b, 0xCC)
                      : _mm256_blend_epi32(a, b, 0xF0);
}

/* Orders each pair of places p and p ^ flip. Place p is lane p / count of vector p % count, so
 * that most steps of the network compare whole vectors. */
UNROLLED void order_pairs(__m256i *v, int count, int flip) {
    int lane_flip = flip / count;
    EACH_BELOW(i, count) {
        int j = i ^ flip % count;
        if (j < i) continue;
        __m256i other = lane_flip ? partners(v[j], lane_flip) : v[j];
        __m256i low = _mm256_min_epi32(v[i], other), high = _mm256_max_epi32(v[i], other);
        v[j] = lane_flip ? partners(earlier_and_later(high, low, lane_flip), lane_flip) : high;
        v[i] = lane_flip ? earlier_and_later(low, high, lane_flip) : low;
    }
}

/* A bitonic merge of sorted runs in pairs, into runs of `length`. */
UNROLLED void merge_runs(__m256i *v, int count, int length) {
    order_pairs(v, count, length - 1);
    if (length > 64) order_pairs(v, count, 32);
    if (length > 32) order_pairs(v, count, 16);
    if (length > 16) order_pairs(v, count, 8);
    if (length > 8) order_pairs(v, count, 4);
    if (length > 4) order_pairs(v, count, 2);
    if (length > 2) order_pairs(v, count, 1);
}

/* Writes lane l of eight vectors to to[l * step]. */
UNROLLED void transpose(__m256i *to, int64_t step, const __m256i *v) {
    __m256i twos[LANES], fours[LANES];
    EACH_BELOW(i, LANES) {
        __m256i a = v[i & 6], b = v[i | 1];
        twos[i] = i & 1 ? _mm256_unpackhi_epi32(a, b) : _mm256_unpacklo_epi32(a, b);
    }
    EACH_BELOW(i, LANES) {
        int first = (i & 4) | (i >> 1 & 1);
        __m256i a = twos[first], b = twos[first + 2];
        fours[i] = i & 1 ? _mm256_unpackhi_epi64(a, b) : _mm256_unpacklo_epi64(a, b);
    }
    EACH_BELOW(i, 4) {
        to[i * step] = _mm256_permute2x128_si256(fours[i], fours[i + 4], 0x20);
        to[(i + 4) * step] = _mm256_permute2x128_si256(fours[i], fours[i + 4], 0x31);
    }
}

/* Sorts from LANES to count * LANES words. A last partial vector is moved as the last whole one. */
UNROLLED void sort_by_network(int32_t *to, const int32_t *from, int64_t n, int count) {
    __m256i v[MOST_VECTORS], sorted[MOST_VECTORS],
        lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    EACH_BELOW(i, count) {
        int start = i * LANES, first = start < n - LANES ? start : (int)n - LANES;
        __m256i is_repeat = _mm256_cmpgt_epi32(_mm256_set1_epi32(start - first), lanes);
        v[i] = _mm256_blendv_epi8(_mm256_loadu_si256((const void *)(from + first)),
                                  _mm256_set1_epi32(INT32_MAX), is_repeat);
    }
    merge_runs(v, count, 2);
    merge_runs(v, count, 4);
    merge_runs(v, count, 8);
    merge_runs(v, count, 16);
    merge_runs(v, count, 32);
    merge_runs(v, count, 64);
    if (count > LANES) merge_runs(v, count, 128);
    transpose(sorted, count / LANES, v);
    if (count > LANES) transpose(sorted + 1, count / LANES, v + LANES);
    EACH_BELOW(i, count) {
        int start = i * LANES, first = start < n - LANES ? start : (int)n - LANES;
        _mm256_storeu_si256((void *)(to + first),
                            _mm256_loadu_si256((const void *)((const int32_t *)sorted + first)));
    }
}

static inline void sort_by_networks(int32_t *to, const int32_t *from, int64_t n) {
    if (n <= MOST_IN_LEAF / 2)
        sort_by_network(to, from, n, MOST_VECTORS / 2);
    else
        sort_by_network(to, from, n, MOST_VECTORS);
}

#endif
