/* Reductions. float32 is summed in float64; that is summed in blocks, and the blocks pairwise. */
#include "backends/openblas/openblas.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ROW_BLOCK = 2048, COLUMN_BLOCK = 128, MOST_COLUMNS = 1024, MOST_ROWS = 32, SHORT_AXIS = 16 };
enum { FEW_ACCUMULATORS = 128, PIECES = 64, LEAST_IN_PIECES = 1 << 18 };

struct reduction {
    const ivyc_view *x, *y;
    const struct fold_loops *fold, *merge;    /* for the elements, and for accumulators */
    const struct fold_loops *quick, *careful; /* the second is tried if the first overflows */
    bool by_rows, is_pairwise;
    int64_t divisor; /* of each result, before it is rounded to y's type */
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
static void fold_terms(struct reduction *r, int64_t base) {
    bool by_rows = r->by_rows;
    int64_t block = !r->is_pairwise                 ? INT64_MAX
                    : !by_rows                      ? COLUMN_BLOCK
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
            for (int64_t i = 0; i < r->width && by_rows; i++)
                r->fold->row(r->latest + i, x + i * r->columns.steps[0] * r->x->item_size, count,
                             r->row.steps[0]);
            if (!by_rows)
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
    if (r->divisor != 1)
        for (int64_t i = 0; i < r->width; i++) r->latest[i].real /= (double)r->divisor;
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
    r->quick = r->careful = &loops.folds[fold][r->x->dtype];
    if (fold == FOLD_SUM && r->x->dtype == IVYC_FLOAT32)
        r->quick = &loops.folds[FOLD_QUICK_SUM][IVYC_FLOAT32];
    /* Only float64 has nothing wider to sum in. */
    r->is_pairwise = fold == FOLD_SUM && r->x->dtype == IVYC_FLOAT64;
    r->merge = &loops.folds[fold][is_real(r->x) ? IVYC_FLOAT64 : IVYC_INT64];
    if (is_real(r->x))
        r->identity.real = real_identities[fold];
    else
        r->identity.whole = whole_identities[fold];
}

/* Only the results that overflowed are replaced, so that no result depends on which others were
 * folded with it. */
__attribute__((noinline)) static void fold_again_carefully(struct reduction *r, int64_t base) {
    union accumulator quick[MOST_COLUMNS];
    memcpy(quick, r->latest, (size_t)r->width * sizeof *quick);
    r->fold = r->careful;
    fold_terms(r, base);
    for (int64_t i = 0; i < r->width; i++)
        if (isfinite(quick[i].real)) r->latest[i] = quick[i];
}

static void fold_results(struct reduction *r, int64_t base) {
    r->fold = r->quick;
    fold_terms(r, base);
    bool overflowed = false;
    for (int64_t i = 0; i < r->width && r->quick != r->careful; i++)
        overflowed |= !isfinite(r->latest[i].real);
    if (overflowed) fold_again_carefully(r, base);
}

/* An item is one result of `columns`, at one position of `results`. */
static ivyc_status reduce_items(struct reduction *r, int64_t first, int64_t end) {
    int64_t widest = smaller(!r->by_rows                 ? MOST_COLUMNS
                             : r->row.length > ROW_BLOCK ? 1
                                                         : MOST_ROWS,
                             r->columns.length),
            column = first > 0 ? first % r->columns.length : 0;
    union accumulator few[FEW_ACCUMULATORS];
    int depth =
        !r->is_pairwise ? 0 : 64 - __builtin_clzll((uint64_t)(r->x->count / COLUMN_BLOCK) + 1);
    size_t bytes = (size_t)((depth + 1) * widest) * sizeof *r->latest;
    if (!(r->latest = bytes <= sizeof few ? few : host->allocate(bytes))) return IVYC_ERROR_MEMORY;
    r->levels = r->latest + widest;
    if (first > 0) walk_skip(&r->results, first / r->columns.length);
    for (; first < end; first += r->width) {
        r->width = smaller(smaller(widest, r->columns.length - column), end - first);
        fold_results(r, r->results.at[0] + column * r->columns.steps[0]);
        store_results(r, element_at(r->y, r->results.at[1] + column * r->columns.steps[1]),
                      r->columns.steps[1]);
        if ((column += r->width) < r->columns.length) continue;
        column = 0;
        walk_next(&r->results);
    }
    if (r->latest != few) host->release(r->latest);
    r->latest = r->levels = NULL;
    return IVYC_OK;
}

static ivyc_status reduce_stretch(void *user, int64_t first, int64_t end) {
    struct reduction own = *(const struct reduction *)user;
    return reduce_items(&own, first, end);
}

static ivyc_status reduce(const ivyc_view *x, const ivyc_view *y, int op, int64_t divisor) {
    enum { NEVER_SHARED = 1 << 16, FEWEST_SHARED_COLUMNS = 64 };
    struct reduction r;
    r.x = x;
    r.y = y;
    r.divisor = divisor;
    choose_fold(&r, op);
    unsigned folded = folded_axes(y);
    walk_over(&r.results, VIEWS(x, y), ~folded);
    walk_over(&r.terms, VIEWS(x), folded);
    r.terms.at[0] = 0;
    r.columns = take_closest(&r.results);
    r.row = take_closest(&r.terms);
    r.by_rows = r.row.length >= SHORT_AXIS && (r.columns.length < SHORT_AXIS / 2 ||
                                               llabs(r.row.steps[0]) <= llabs(r.columns.steps[0]));
    if (x->count < NEVER_SHARED) return reduce_items(&r, 0, y->count);
    return share(y->count, 1 + 0.025 * (double)(x->count * x->item_size) / (double)y->count,
                 r.by_rows ? 1 : FEWEST_SHARED_COLUMNS, reduce_stretch, &r);
}

/* A dense matrix of the model's type, with its shape and strides in `dims`. */
static ivyc_view rows_of(const ivyc_view *model, int64_t first, int64_t rows, int64_t length,
                         int64_t dims[4]) {
    memcpy(dims, (int64_t[]){rows, length, length, 1}, sizeof(int64_t[4]));
    ivyc_view view = *model;
    view.offset += first;
    view.count = rows * length;
    view.shape = dims;
    view.strides = dims + 2;
    view.rank = 2;
    return view;
}

/* Folds each of `rows` runs of x, from its element `from`, into y's elements from `to`. */
static ivyc_status reduce_runs(const ivyc_view *x, int64_t from, int64_t rows, int64_t length,
                               const ivyc_view *y, int64_t to, int op, int64_t divisor) {
    int64_t dims[2][4];
    ivyc_view terms = rows_of(x, from, rows, length, dims[0]),
              results = rows_of(y, to, rows, 1, dims[1]);
    return reduce(&terms, &results, op, divisor);
}

/* Whether the pieces' products can be multiplied together. They cannot if one overflowed, or if one
 * follows a large running product, since it may have underflowed where the running product would
 * not. */
static bool pieces_stand_alone(const double *products, int count) {
    double running = 1;
    for (int i = 0; i < count; running *= products[i++])
        if (isinf(products[i]) || fabs(running) > 0x1p32) return false;
    return true;
}

/* A long run of floats is folded in pieces that threads can share, and then those are folded. The
 * pieces are the same at any number of threads. */
static ivyc_status reduce_in_pieces(const ivyc_view *x, const ivyc_view *y, int op,
                                    int64_t divisor) {
    int64_t length = x->count / PIECES, rest = x->count % PIECES;
    double room[PIECES + 1];
    ivyc_view partials = {
        .buffer = room, .dtype = IVYC_FLOAT64, .item_size = sizeof *room, .dense = true};
    ivyc_status status = reduce_runs(x, 0, PIECES, length, &partials, 0, op, 1);
    if (status == IVYC_OK && rest > 0)
        status = reduce_runs(x, PIECES * length, 1, rest, &partials, PIECES, op, 1);
    if (status != IVYC_OK) return status;
    if (op == IVYC_OP_MUL && !pieces_stand_alone(room, PIECES + (rest > 0)))
        return reduce(x, y, op, divisor);
    return reduce_runs(&partials, 0, 1, PIECES + (rest > 0), y, 0, op, divisor);
}

enum { NARROW_ROW = 32, WIDE_ROW = 256 };

/* Whether x is dense, and y folds a great many short rows of it into one. */
static bool folds_narrow_rows(const ivyc_view *x, const ivyc_view *y) {
    if (!x->dense || !is_real(x) || y->count < 2 || y->count > NARROW_ROW ||
        x->count < 16 * (int64_t)WIDE_ROW)
        return false;
    int64_t kept = 1;
    for (int axis = x->rank - 1; axis >= 0 && y->shape[axis] == x->shape[axis]; axis--)
        kept *= x->shape[axis];
    return kept == y->count;
}

/* Folds a dense matrix, from element `from` of x, into one row that starts at element `to` of y. */
static ivyc_status reduce_down(const ivyc_view *x, int64_t from, int64_t rows, int64_t length,
                               const ivyc_view *y, int64_t to, int op, int64_t divisor) {
    int64_t dims[2][4];
    ivyc_view terms = rows_of(x, from, rows, length, dims[0]),
              results = rows_of(y, to, 1, length, dims[1]);
    return reduce(&terms, &results, op, divisor);
}

/* Several short rows are taken as one that fills the vectors, and its parts are folded after. */
static ivyc_status reduce_narrow_rows(const ivyc_view *x, const ivyc_view *y, int op,
                                      int64_t divisor) {
    int64_t length = y->count, parts = WIDE_ROW / length / 8 * 8, wide = parts * length,
            rest = x->count % wide;
    double room[WIDE_ROW + NARROW_ROW];
    ivyc_view partials = {
        .buffer = room, .dtype = IVYC_FLOAT64, .item_size = sizeof *room, .dense = true};
    ivyc_status status = reduce_down(x, 0, x->count / wide, wide, &partials, 0, op, 1);
    if (status == IVYC_OK && rest > 0)
        status = reduce_down(x, x->count - rest, rest / length, length, &partials, wide, op, 1);
    return status == IVYC_OK
               ? reduce_down(&partials, 0, parts + (rest > 0), length, y, 0, op, divisor)
               : status;
}

static ivyc_status reduce_any(const ivyc_view *x, const ivyc_view *y, int op, int64_t divisor) {
    if (op != IVYC_OP_MUL && folds_narrow_rows(x, y)) return reduce_narrow_rows(x, y, op, divisor);
    bool is_long_run = x->count >= LEAST_IN_PIECES && y->count == 1 && x->dense && is_real(x);
    return (is_long_run ? reduce_in_pieces : reduce)(x, y, op, divisor);
}

SLOT(openblas_reduce) { return reduce_any(in[0], out[0], settings->op, 1); }
SLOT(openblas_mean) { return reduce_any(in[0], out[0], IVYC_OP_ADD, in[0]->count / out[0]->count); }
