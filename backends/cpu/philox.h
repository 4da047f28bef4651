/* Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3"
 * (2011). */
#ifndef BACKENDS_PHILOX_H
#define BACKENDS_PHILOX_H

#include <stdint.h>

struct philox_block {
    uint32_t a, b, c, d;
};

/* The block for the key `seed` and the counter (position, stream). */
static inline struct philox_block philox(uint64_t seed, uint64_t stream, uint64_t position) {
    uint32_t a = (uint32_t)position, b = (uint32_t)(position >> 32), c = (uint32_t)stream,
             d = (uint32_t)(stream >> 32);
    uint32_t key_low = (uint32_t)seed, key_high = (uint32_t)(seed >> 32);
#pragma GCC unroll 10
    for (int round = 0; round < 10; round++) {
        uint64_t first = (uint64_t)a * 0xD2511F53U, second = (uint64_t)c * 0xCD9E8D57U;
        a = (uint32_t)(second >> 32) ^ b ^ key_low;
        b = (uint32_t)second;
        c = (uint32_t)(first >> 32) ^ d ^ key_high;
        d = (uint32_t)first;
        key_low += 0x9E3779B9U;
        key_high += 0xBB67AE85U;
    }
    return (struct philox_block){a, b, c, d};
}

/* `range` is (low, span, top). The backends are built with no contraction into FMA. */
static inline float uniform_float(uint32_t word, const float *range) {
    float value = range[0] + (float)(int32_t)(word >> 8) * 0x1p-24F * range[1];
    return value < range[2] ? value : range[2];
}

/* From two words, with the first in the low half. The top 52 bits become a fraction and the next is
 * added, since AVX2 converts no 64-bit integers. */
static inline double uniform_double(uint64_t words, const double *range) {
    union {
        uint64_t bits;
        double real;
    } high = {0x3FF0000000000000 | words >> 12}, last = {-(words >> 11 & 1) & 0x3CA0000000000000};
    double unit = (high.real - 1) + last.real;
    double value = range[0] + unit * range[1];
    return value < range[2] ? value : range[2];
}

/* Scaling all 128 bits leaves a bias below 2^-64, and takes one block whatever the span. */
static inline uint64_t uniform_below(struct philox_block block, uint64_t span) {
    __extension__ typedef unsigned __int128 wide;
    wide low = (wide)((uint64_t)block.b << 32 | block.a) * span,
         high = (wide)((uint64_t)block.d << 32 | block.c) * span;
    return (uint64_t)((high + (low >> 64)) >> 64);
}

static inline int32_t uniform_narrow(uint32_t low_word, uint32_t high_word, const uint64_t *range) {
    uint64_t span = (uint32_t)range[1];
    return (int32_t)(range[0] + ((high_word * span + (low_word * span >> 32)) >> 32));
}

#endif
