/* The order of an epoch's examples. */
#ifndef CORE_PERMUTATION_H
#define CORE_PERMUTATION_H

#include <stdint.h>

/* Fills `order` with 0 to count - 1, shuffled. A checkpoint holds only the epoch, so the order that
 * a seed and an epoch give must never change. */
void fill_permutation(int64_t *order, int64_t count, uint64_t seed, int64_t epoch);

#endif
