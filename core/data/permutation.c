#include "core/data/permutation.h"

/* Steele, Lea and Flood's SplitMix64. */
static uint64_t next_bits(uint64_t *state) {
    uint64_t bits = *state += UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

/* Fisher and Yates's shuffle, from the inside out. The remainder's bias is below count / 2^64. */
void fill_permutation(int64_t *order, int64_t count, uint64_t seed, int64_t epoch) {
    uint64_t key = next_bits(&seed) ^ (uint64_t)epoch, state = next_bits(&key);
    for (int64_t i = 0; i < count; i++) {
        int64_t other = (int64_t)(next_bits(&state) % (uint64_t)(i + 1));
        if (other != i) order[i] = order[other];
        order[other] = i;
    }
}
