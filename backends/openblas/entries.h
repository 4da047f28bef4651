/* Stable ordering of any type, on unsigned keys that order as the elements do. */
#ifndef BACKENDS_ENTRIES_H
#define BACKENDS_ENTRIES_H

#include "backends/openblas/openblas.h"

struct entry {
    uint64_t key;
    int64_t place;
};

/* n elements, `step` apart. */
struct line {
    const char *data;
    int64_t n, step;
    ivyc_dtype dtype;
    int item_size;
    bool descends;
};

/* Makes entries of n elements from place `first`. */
void read_entries(const struct line *line, int64_t first, int64_t n, struct entry *entries);

/* Lists the entries' places by rising key, keeping the order of ties. It spoils the entries, and
 * as many spare ones. */
void order_entries(struct entry *entries, struct entry *spare, int64_t n, int64_t *places);

#endif
