/* Sorting, on unsigned keys that order as the elements do, and the places of extremes. */
#include "backends/openblas/openblas.h"

#include <math.h>
#include <string.h>

enum { SHORT_LINE = 48, CHUNK = 256 };

struct entry {
    uint64_t key;
    int64_t place;
};

/* Adding 0 turns -0 into 0, so that the two tie. NaN gets the largest key. */
#define FLOAT_KEY(name, T, Bits)                                                                   \
    static inline uint64_t name(T value) {                                                         \
        Bits bits, sign = (Bits)1 << (8 * sizeof(T) - 1);                                          \
        value += 0;                                                                                \
        memcpy(&bits, &value, sizeof bits);                                                        \
        return isnan(value) ? (Bits)-1 : bits & sign ? (Bits)~bits : bits | sign;                  \
    }
FLOAT_KEY(key_of_float, float, uint32_t)
FLOAT_KEY(key_of_double, double, uint64_t)

#define READ_KEYS(T, key)                                                                          \
    for (int64_t i = 0; i < n; i++) {                                                              \
        T value = ((const T *)from)[i * step];                                                     \
        entries[i] = (struct entry){(key) ^ flip, i};                                              \
    }

/* `flip` is all ones to reverse the order, or 0. */
static void read_keys(ivyc_dtype dtype, const void *from, int64_t step, int64_t n, uint64_t flip,
                      struct entry *entries) {
    switch (dtype) {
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

/* A stable pass for each byte of the keys, from the lowest. Gives whichever list ends up sorted. */
static struct entry *radix_sort(struct entry *entries, struct entry *spare, int64_t n, int bytes) {
    for (int shift = 0; shift < 8 * bytes; shift += 8) {
        int64_t starts[256] = {0};
        for (int64_t i = 0; i < n; i++) starts[entries[i].key >> shift & 255]++;
        if (starts[entries[0].key >> shift & 255] == n) continue;
        for (int64_t digit = 0, total = 0; digit < 256; digit++) {
            total += starts[digit];
            starts[digit] = total - starts[digit];
        }
        for (int64_t i = 0; i < n; i++) spare[starts[entries[i].key >> shift & 255]++] = entries[i];
        struct entry *sorted = spare;
        spare = entries;
        entries = sorted;
    }
    return entries;
}

#define WRITE_VALUES(T)                                                                            \
    for (int64_t i = 0; i < n; i++)                                                                \
    ((T *)to)[i * to_step] = ((const T *)from)[sorted[i].place * from_step]

static void write_values(int size, void *to, int64_t to_step, const void *from, int64_t from_step,
                         const struct entry *sorted, int64_t n) {
    switch (size) {
    case 1: WRITE_VALUES(uint8_t); break;
    case 4: WRITE_VALUES(uint32_t); break;
    default: WRITE_VALUES(uint64_t);
    }
}

SLOT(openblas_sort) {
    const ivyc_view *x = in[0], *values = out[0], *indices = out[1];
    int axis = settings->axis;
    int64_t n = x->shape[axis];
    if (n > INT64_MAX / 64) return IVYC_ERROR_UNSUPPORTED;
    struct entry *entries = host->allocate(2 * (size_t)n * sizeof *entries);
    if (!entries) return IVYC_ERROR_MEMORY;
    struct walk lines;
    walk_over(&lines, VIEWS(x, values, indices), ALL_AXES_BUT(axis));
    do {
        const char *line = element_at(x, lines.at[0]);
        read_keys(x->dtype, line, x->strides[axis], n,
                  settings->op == IVYC_OP_MAXIMUM ? UINT64_MAX : 0, entries);
        if (n <= SHORT_LINE) insertion_sort(entries, n);
        const struct entry *sorted =
            n <= SHORT_LINE ? entries : radix_sort(entries, entries + n, n, x->item_size);
        write_values(x->item_size, element_at(values, lines.at[1]), values->strides[axis], line,
                     x->strides[axis], sorted, n);
        copy_run(sizeof(int64_t), element_at(indices, lines.at[2]), indices->strides[axis],
                 &sorted->place, 2, n);
    } while (walk_next(&lines));
    host->release(entries);
    return IVYC_OK;
}

/* The vector loops find each chunk's extreme, and only the winning chunk is searched. */
#define PLACE_OF_EXTREME(name, T, member)                                                          \
    static int64_t name(const struct fold_loops *fold, const void *line, int64_t n,                \
                        int64_t step) {                                                            \
        const T *x = line;                                                                         \
        union accumulator best = {.member = x[0]};                                                 \
        int64_t place = 0;                                                                         \
        for (int64_t first = 0; first < n && !isnan((double)best.member); first += CHUNK) {        \
            union accumulator next = best;                                                         \
            fold->row(&next, x + first * step, smaller(CHUNK, n - first), step);                   \
            if (next.member != best.member) place = first;                                         \
            best = next;                                                                           \
        }                                                                                          \
        while (x[place * step] != best.member && !isnan((double)x[place * step])) place++;         \
        return place;                                                                              \
    }
PLACE_OF_EXTREME(extreme_u8, uint8_t, whole)
PLACE_OF_EXTREME(extreme_i32, int32_t, whole)
PLACE_OF_EXTREME(extreme_i64, int64_t, whole)
PLACE_OF_EXTREME(extreme_f32, float, real)
PLACE_OF_EXTREME(extreme_f64, double, real)

SLOT(openblas_arg_reduce) {
    static int64_t (*const by_type[])(const struct fold_loops *, const void *, int64_t, int64_t) = {
        NULL, extreme_u8, extreme_u8, extreme_i32, extreme_i64, extreme_f32, extreme_f64};
    const ivyc_view *x = in[0];
    const struct fold_loops *fold =
        &loops.folds[settings->op == IVYC_OP_MAXIMUM ? FOLD_MAXIMUM : FOLD_MINIMUM][x->dtype];
    int axis = settings->axis;
    struct walk lines;
    walk_over(&lines, VIEWS(x, out[0]), ALL_AXES_BUT(axis));
    do {
        *(int64_t *)element_at(out[0], lines.at[1]) =
            by_type[x->dtype](fold, element_at(x, lines.at[0]), x->shape[axis], x->strides[axis]);
    } while (walk_next(&lines));
    return IVYC_OK;
}
