/* Sorting 32-bit values alone: a quicksort between two buffers, ending in sorting networks. */
#include "backends/openblas/loops.h"

#include <string.h>

#ifdef __AVX2__
#include "backends/openblas/loops/sort_vectors.h"
#else
enum { MOST_IN_LEAF = 16 };
#endif

static void sort_leaf(int32_t *to, const int32_t *from, int64_t n) {
#ifdef __AVX2__
    if (n >= LANES) {
        sort_by_networks(to, from, n);
        return;
    }
#endif
    for (int64_t i = 0; i < n; i++) {
        int32_t word = from[i];
        int64_t j = i;
        for (; j > 0 && to[j - 1] > word; j--) to[j] = to[j - 1];
        to[j] = word;
    }
}

/* Moves the words up to `pivot` to the front of `to` and the rest to its back. Counts the first. */
static int64_t partition(int32_t *to, const int32_t *from, int64_t n, int32_t pivot) {
    int64_t front = 0, back = n, i = 0;
#ifdef __AVX2__
    int64_t singly = n % LANES;
#else
    int64_t singly = n;
#endif
    for (; i < singly; i++) {
        int32_t word = to[front] = to[back - 1] = from[i];
        front += word <= pivot;
        back -= word > pivot;
    }
#ifdef __AVX2__
    front += partition_vectors(to + front, from + i, n - i, pivot);
#endif
    return front;
}

static inline int32_t median(int32_t a, int32_t b, int32_t c) {
    int32_t low = a < b ? a : b, high = a < b ? b : a, capped = c < high ? c : high;
    return capped > low ? capped : low;
}

static int32_t likely_middle(const int32_t *x, int64_t n) {
    int64_t step = n / 9;
    x += step / 2;
    return median(median(x[0], x[3 * step], x[6 * step]), median(x[step], x[4 * step], x[7 * step]),
                  median(x[2 * step], x[5 * step], x[8 * step]));
}

/* Words from `least` to `most`, now in `from`. `out` is either that or `spare`. */
struct part {
    int32_t *from, *spare, *out;
    int64_t n;
    int32_t least, most;
};

/* After a lopsided split the next one halves the range of values, so no input is quadratic. */
static void sort_part(struct part part, bool halves_range) {
    while (part.n > MOST_IN_LEAF && part.least < part.most) {
        int32_t pivot = halves_range ? (int32_t)(((int64_t)part.least + part.most) >> 1)
                                     : likely_middle(part.from, part.n);
        if (pivot == part.most) pivot--;
        int64_t n = partition(part.spare, part.from, part.n, pivot);
        struct part low = {part.spare, part.from, part.out, n, part.least, pivot};
        struct part high = {part.spare + n, part.from + n, part.out + n,
                            part.n - n,     pivot + 1,     part.most};
        struct part lesser = low.n < high.n ? low : high;
        halves_range = !halves_range && lesser.n < part.n / 16;
        part = low.n < high.n ? high : low;
        if (lesser.n > 0) sort_part(lesser, false);
    }
    if (part.least < part.most)
        sort_leaf(part.out, part.from, part.n);
    else
        for (int64_t i = 0; i < part.n; i++) part.out[i] = part.least;
}

enum { INFINITE_BITS = 0x7F800000 };

/* Turns a float's bits into an integer of the same order, and back. */
static inline int32_t turned(int32_t bits) { return bits ^ (bits >> 31 & INT32_MAX); }

static inline bool is_nan(int32_t bits) { return (bits & INT32_MAX) > INFINITE_BITS; }

/* Zeros and NaNs are the only floats that tie and yet differ. This puts them in x's order. */
static void restore_ties(int32_t *sorted, const int32_t *x, int64_t n) {
    int64_t zero = 0, nan = n;
    while (zero < n && sorted[zero] < 0 && sorted[zero] != INT32_MIN) zero++;
    while (nan > 0 && is_nan(sorted[nan - 1])) nan--;
    for (int64_t i = 0; i < n; i++) {
        if ((x[i] & INT32_MAX) == 0) sorted[zero++] = x[i];
        if (is_nan(x[i])) sorted[nan++] = x[i];
    }
}

void FOR_THIS_SET(sort)(ivyc_dtype dtype, int64_t n, int32_t *out, const int32_t *x,
                        int32_t *spare) {
    struct part all = {out, spare, out, n, INT32_MIN, INT32_MAX};
    if (dtype == IVYC_INT32) {
        if (out != x) memcpy(out, x, (size_t)n * sizeof *x);
        sort_part(all, false);
        return;
    }
    int32_t has_unequal_ties = 0;
    for (int64_t i = 0; i < n; i++) {
        has_unequal_ties |= is_nan(x[i]) | (x[i] == INT32_MIN);
        out[i] = is_nan(x[i]) ? INT32_MAX : turned(x[i]);
    }
    sort_part(all, false);
    for (int64_t i = 0; i < n; i++) out[i] = turned(out[i]);
    if (has_unequal_ties) restore_ties(out, x, n);
}
