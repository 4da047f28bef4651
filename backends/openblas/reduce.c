/* Reductions and scans. Terms are folded in blocks, and the blocks pairwise. */
#include "backends/openblas/openblas.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ROW_BLOCK = 2048, COLUMN_BLOCK = 128, MOST_COLUMNS = 1024, SHORT_AXIS = 16 };

struct reduction {
    const ivyc_view *x, *y;
    const struct fold_loops *fold, *merge; /* for the elements, and for accumulators */
    union accumulator identity;
    struct walk results, terms; /* less the next two axes */
    struct walk_axis columns;   /* the results that are folded side by side */
    struct walk_axis row;       /* the terms that the inner loop takes */
    union accumulator *levels;  /* level n holds the fold of 2^n blocks, if `blocks` has bit n */
    union accumulator *latest;
    int64_t width;
    uint64_t blocks;
};

static void start_block(const struct reduction *r) {
    for (int64_t i = 0; i < r->width; i++) r->latest[i] = r->identity;
}

static void merge_level(const struct reduction *r, int level) {
    r->merge->columns(r->latest, r->levels + level * r->width, r->width, 1, 1, 0);
}

static void end_block(struct reduction *r) {
    int level = 0;
    while (r->blocks >> level & 1) merge_level(r, level++);
    memcpy(r->levels + level * r->width, r->latest, (size_t)r->width * sizeof *r->latest);
    r->blocks++;
    start_block(r);
}

/* Leaves in `latest` the `width` results whose first terms start at element `base`. */
static void fold_terms(struct reduction *r, int64_t base, bool by_rows) {
    int64_t block = !by_rows                        ? COLUMN_BLOCK
                    : r->row.length >= COLUMN_BLOCK ? ROW_BLOCK
                                                    : COLUMN_BLOCK,
            filled = 0;
    r->blocks = 0;
    start_block(r);
    do {
        for (int64_t done = 0, count; done < r->row.length; done += count, filled += count) {
            if (filled == block) {
                end_block(r);
                filled = 0;
            }
            count = smaller(block - filled, r->row.length - done);
            const char *x = element_at(r->x, base + r->terms.at[0] + done * r->row.steps[0]);
            if (by_rows)
                r->fold->row(r->latest, x, count, r->row.steps[0]);
            else
                r->fold->columns(r->latest, x, r->width, r->columns.steps[0], count,
                                 r->row.steps[0]);
        }
    } while (walk_next(&r->terms));
    for (int level = 0; r->blocks >> level != 0; level++)
        if (r->blocks >> level & 1) merge_level(r, level);
}

#define STORE_RESULTS(T, member)                                                                   \
    for (int64_t i = 0; i < r->width; i++) ((T *)y)[i * step] = (T)r->latest[i].member

static void store_results(const struct reduction *r, void *y, int64_t step) {
    switch (r->y->dtype) {
    case IVYC_FLOAT32: STORE_RESULTS(float, real); break;
    case IVYC_FLOAT64: STORE_RESULTS(double, real); break;
    case IVYC_INT64: STORE_RESULTS(int64_t, whole); break;
    case IVYC_INT32: STORE_RESULTS(int32_t, whole); break;
    default: STORE_RESULTS(uint8_t, whole);
    }
}

/* Takes the axis along which x's elements lie closest, preferring one that is not short. */
static struct walk_axis take_closest(struct walk *walk) {
    int best = walk->rank - 1;
    for (int axis = 0; axis < walk->rank; axis++) {
        const struct walk_axis *ours = &walk->axes[axis], *leader = &walk->axes[best];
        bool is_long = ours->length >= SHORT_AXIS, leader_is_long = leader->length >= SHORT_AXIS;
        if (is_long != leader_is_long ? is_long : llabs(ours->steps[0]) < llabs(leader->steps[0]))
            best = axis;
    }
    return walk_take(walk, best);
}

static void choose_fold(struct reduction *r, int op) {
    static const double real_identities[] = {0, 1, INFINITY, -INFINITY};
    static const int64_t whole_identities[] = {0, 1, INT64_MAX, INT64_MIN};
    enum fold fold = op == IVYC_OP_ADD       ? FOLD_SUM
                     : op == IVYC_OP_MUL     ? FOLD_PRODUCT
                     : op == IVYC_OP_MINIMUM ? FOLD_MINIMUM
                                             : FOLD_MAXIMUM;
    r->fold = &loops.folds[fold][r->x->dtype];
    r->merge = &loops.folds[fold][is_real(r->x) ? IVYC_FLOAT64 : IVYC_INT64];
    if (is_real(r->x))
        r->identity.real = real_identities[fold];
    else
        r->identity.whole = whole_identities[fold];
}

SLOT(openblas_reduce) {
    struct reduction r;
    r.x = in[0];
    r.y = out[0];
    choose_fold(&r, settings->op);
    unsigned folded = folded_axes(r.y);
    walk_over(&r.results, VIEWS(r.x, r.y), ~folded);
    walk_over(&r.terms, VIEWS(r.x), folded);
    r.terms.at[0] = 0;
    r.columns = take_closest(&r.results);
    r.row = take_closest(&r.terms);
    bool by_rows =
        r.row.length >= SHORT_AXIS &&
        (r.columns.length < SHORT_AXIS / 2 || llabs(r.row.steps[0]) <= llabs(r.columns.steps[0]));

    int64_t widest = by_rows ? 1 : smaller(MOST_COLUMNS, r.columns.length);
    int depth = 64 - __builtin_clzll((uint64_t)(r.x->count / r.y->count / COLUMN_BLOCK) + 1);
    if (!(r.latest = host->allocate((size_t)((depth + 1) * widest) * sizeof *r.latest)))
        return IVYC_ERROR_MEMORY;
    r.levels = r.latest + widest;
    do {
        for (int64_t first = 0; first < r.columns.length; first += widest) {
            r.width = smaller(widest, r.columns.length - first);
            fold_terms(&r, r.results.at[0] + first * r.columns.steps[0], by_rows);
            store_results(&r, element_at(r.y, r.results.at[1] + first * r.columns.steps[1]),
                          r.columns.steps[1]);
        }
    } while (walk_next(&r.results));
    host->release(r.latest);
    return IVYC_OK;
}

/* Up to MOST_COLUMNS lines run side by side, so that a scan over an outer axis reads in order. */
#define SCAN(name, T, Wide, operator, identity)                                                    \
    static void name(const void *from, void *to, struct walk_axis along,                           \
                     struct walk_axis beside) {                                                    \
        const T *x = from;                                                                         \
        Wide running[MOST_COLUMNS];                                                                \
        if (beside.length == 1) {                                                                  \
            Wide total = identity;                                                                 \
            for (int64_t i = 0; i < along.length; i++)                                             \
                ((T *)to)[i * along.steps[1]] =                                                    \
                    (T)(total = total operator(Wide) x[i * along.steps[0]]);                       \
            return;                                                                                \
        }                                                                                          \
        for (int64_t j = 0; j < beside.length; j++) running[j] = identity;                         \
        for (int64_t i = 0; i < along.length; i++)                                                 \
            for (int64_t j = 0; j < beside.length; j++)                                            \
                ((T *)to)[i * along.steps[1] + j * beside.steps[1]] =                              \
                    (T)(running[j] = running[j] operator(Wide)                                     \
                            x[i * along.steps[0] + j * beside.steps[0]]);                          \
    }
SCAN(sum_f32, float, double, +, 0)
SCAN(sum_f64, double, double, +, 0)
SCAN(sum_i64, int64_t, uint64_t, +, 0)
SCAN(product_f32, float, double, *, 1)
SCAN(product_f64, double, double, *, 1)
SCAN(product_i64, int64_t, uint64_t, *, 1)

SLOT(openblas_scan) {
    static void (*const scans[2][COMPUTING_TYPES])(const void *, void *, struct walk_axis,
                                                   struct walk_axis) = {
        {[IVYC_INT64] = sum_i64, sum_f32, sum_f64},
        {[IVYC_INT64] = product_i64, product_f32, product_f64},
    };
    const ivyc_view *x = in[0], *y = out[0];
    int axis = settings->axis;
    struct walk lines;
    walk_over(&lines, VIEWS(x, y), ALL_AXES_BUT(axis));
    struct walk_axis along = {x->shape[axis], {x->strides[axis], y->strides[axis]}};
    struct walk_axis beside =
        along.steps[1] == 1 ? (struct walk_axis){1, {0}} : walk_take_row(&lines);
    do {
        for (int64_t first = 0; first < beside.length; first += MOST_COLUMNS) {
            struct walk_axis some = beside;
            some.length = smaller(MOST_COLUMNS, beside.length - first);
            scans[settings->op == IVYC_OP_MUL][x->dtype](
                element_at(x, lines.at[0] + first * beside.steps[0]),
                element_at(y, lines.at[1] + first * beside.steps[1]), along, some);
        }
    } while (walk_next(&lines));
    return IVYC_OK;
}
