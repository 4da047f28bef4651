#include "backends/openblas/entries.h"

#include <math.h>
#include <string.h>

enum { MOST_INSERTED = 16, MOST_PACKED = 1 << 14, BUCKET_BITS = 9, BUCKETS = 1 << BUCKET_BITS };

/* -0 gets the key of 0, so that the two tie, and NaN gets the largest. */
#define FLOAT_KEY(name, T, Bits)                                                                   \
    static inline uint64_t name(T value) {                                                         \
        Bits bits, sign = (Bits)1 << (8 * sizeof(T) - 1);                                          \
        memcpy(&bits, &value, sizeof bits);                                                        \
        Bits negative = 0 - (bits >> (8 * sizeof(T) - 1));                                         \
        return isnan(value) ? (Bits)-1 : (Bits)(sign + (((bits & ~sign) ^ negative) - negative));  \
    }
FLOAT_KEY(key_of_float, float, uint32_t)
FLOAT_KEY(key_of_double, double, uint64_t)

#define READ_KEYS(T, key)                                                                          \
    for (int64_t i = 0; i < n; i++) {                                                              \
        T value = ((const T *)from)[(first + i) * step];                                           \
        entries[i] = (struct entry){(key) ^ flip, first + i};                                      \
    }

void read_entries(const struct line *line, int64_t first, int64_t n, struct entry *entries) {
    const void *from = line->data;
    int64_t step = line->step;
    uint64_t flip = line->descends ? UINT64_MAX : 0;
    switch (line->dtype) {
    case IVYC_FLOAT32: READ_KEYS(float, key_of_float(value)) break;
    case IVYC_FLOAT64: READ_KEYS(double, key_of_double(value)) break;
    case IVYC_INT32: READ_KEYS(uint32_t, value ^ UINT32_C(1) << 31) break;
    case IVYC_INT64: READ_KEYS(uint64_t, value ^ UINT64_C(1) << 63) break;
    default: READ_KEYS(uint8_t, value)
    }
}

static void insertion_sort(struct entry *entries, int64_t n) {
    for (int64_t i = 1; i < n; i++) {
        struct entry entry = entries[i];
        int64_t j = i;
        for (; j > 0 && entries[j - 1].key > entry.key; j--) entries[j] = entries[j - 1];
        entries[j] = entry;
    }
}

static inline void list_places(const struct entry *entries, int64_t n, int64_t *places) {
    for (int64_t i = 0; i < n; i++) places[i] = entries[i].place;
}

static inline int bits_in(uint64_t value) { return value ? 64 - __builtin_clzll(value) : 0; }

/* The leading bits of a key, counted from the least one. */
struct prefix {
    uint64_t least;
    int shift;
};

static struct prefix prefix_of_width(uint64_t least, uint64_t most, int width) {
    int bits = bits_in(most - least);
    return (struct prefix){least, bits > width ? bits - width : 0};
}

static inline uint64_t prefix_of(struct entry entry, struct prefix prefix) {
    return (entry.key - prefix.least) >> prefix.shift;
}

/* Words share memory with the places that overwrite them. */
typedef int32_t __attribute__((may_alias)) word;

/* Sorts words that hold a prefix above an entry's number, and then each run of equal prefixes. The
 * words fill the second half of `places`, where each is read before it is overwritten. */
static void order_by_words(struct entry *entries, struct entry *spare, int64_t n, int64_t *places,
                           uint64_t least, uint64_t most) {
    int number_bits = bits_in((uint64_t)n - 1);
    struct prefix prefix = prefix_of_width(least, most, 32 - number_bits);
    word *words = (word *)places + n;
    int32_t numbers = (1 << number_bits) - 1;
    for (int64_t i = 0; i < n; i++)
        words[i] =
            (int32_t)(prefix_of(entries[i], prefix) << number_bits | (uint64_t)i) ^ INT32_MIN;
    loops.sort(IVYC_INT32, n, words, words, (int32_t *)spare);

    /* A long run needs the entries as its spare ones, so it waits until they have all been read.
     * Meanwhile its first two places hold its length and the start of the one before. */
    int64_t waiting = -1;
    for (int64_t i = 0, length; i < n; i += length) {
        for (; i + 1 < n && (words[i] | numbers) != (words[i + 1] | numbers); i++)
            places[i] = entries[words[i] & numbers].place;
        int32_t shared = words[i] | numbers;
        for (length = 0; i + length < n && (words[i + length] | numbers) == shared; length++)
            spare[i + length] = entries[words[i + length] & numbers];
        if (length <= MOST_INSERTED) {
            insertion_sort(spare + i, length);
            list_places(spare + i, length, places + i);
        } else {
            places[i] = length, places[i + 1] = waiting;
            waiting = i;
        }
    }
    while (waiting >= 0) {
        int64_t start = waiting;
        waiting = places[start + 1];
        order_entries(spare + start, entries, places[start], places + start);
    }
}

struct buckets {
    struct entry *entries, *spare;
    int64_t *places, ends[BUCKETS];
};

/* Orders the buckets that start in a stretch. They take turns with one spare part, which stays in
 * the cache. */
static ivyc_status order_buckets(void *user, int64_t first, int64_t end) {
    const struct buckets *all = user;
    struct entry *spare = NULL;
    for (int64_t bucket = 0, start = 0; start < end; start = all->ends[bucket++]) {
        if (start < first) continue;
        if (!spare) spare = all->spare + start;
        order_entries(all->entries + start, spare, all->ends[bucket] - start, all->places + start);
    }
    return IVYC_OK;
}

static __attribute__((noinline)) void order_by_buckets(struct entry *entries, struct entry *spare,
                                                       int64_t n, int64_t *places,
                                                       struct prefix prefix) {
    struct buckets all = {spare, entries, places, {0}};
    for (int64_t i = 0; i < n; i++) all.ends[prefix_of(entries[i], prefix)]++;
    for (int64_t bucket = 0, total = 0; bucket < BUCKETS; bucket++) {
        total += all.ends[bucket];
        all.ends[bucket] = total - all.ends[bucket];
    }
    for (int64_t i = 0; i < n; i++) {
        struct entry *to = spare + all.ends[prefix_of(entries[i], prefix)]++;
        __builtin_prefetch((const char *)to + 64, 1);
        *to = entries[i];
    }
    share(n, 6, 1, order_buckets, &all);
}

static inline uint64_t lesser(uint64_t a, uint64_t b) { return a < b ? a : b; }
static inline uint64_t greater(uint64_t a, uint64_t b) { return a > b ? a : b; }

void order_entries(struct entry *entries, struct entry *spare, int64_t n, int64_t *places) {
    uint64_t least = UINT64_MAX, most = 0;
    if (n <= MOST_INSERTED) {
        insertion_sort(entries, n);
    } else {
        for (int64_t i = 0, j = n - 1; i <= j; i++, j--) {
            uint64_t a = entries[i].key, b = entries[j].key;
            least = lesser(least, lesser(a, b));
            most = greater(most, greater(a, b));
        }
    }
    if (least >= most)
        list_places(entries, n, places);
    else if (n <= MOST_PACKED)
        order_by_words(entries, spare, n, places, least, most);
    else
        order_by_buckets(entries, spare, n, places, prefix_of_width(least, most, BUCKET_BITS));
}
