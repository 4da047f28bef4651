/* Finding numbers among sorted ones, and interpolating between those. */
#include "core/functions/batching.h"
#include "core/functions/indexing.h"
#include "core/functions/operands.h"
#include "core/functions/views.h"

static const ivyc_tensor *comes_before(const ivyc_tensor *entries, const ivyc_tensor *targets,
                                       bool on_a_tie) {
    return on_a_tie ? ivyc_logical_or(ivyc_less_equal(entries, targets), ivyc_isnan(targets))
                    : ivyc_logical_not(ivyc_logical_or(ivyc_greater_equal(entries, targets),
                                                       ivyc_isnan(entries)));
}

/* Bisection, in steps that are the same for every target. */
static COMPOSITION(compose_search) {
    const ivyc_tensor *sorted = in[0], *targets = in[1], *passed = filled_like(out[0], 0);
    for (int64_t n = length_of(sorted, -1); n > 0; n = n == 1 ? 0 : n - n / 2) {
        int64_t step = n == 1 ? 1 : n / 2;
        const ivyc_tensor *entries = take_each(sorted, ivyc_add(passed, ivyc_scalar_int(step - 1)));
        passed =
            ivyc_where(comes_before(entries, targets, settings_of(op)->op == IVYC_OP_LESS_EQUAL),
                       ivyc_add(passed, ivyc_scalar_int(step)), passed);
    }
    out[0] = passed;
}

static const struct primitive search_primitive = {.name = "search",
                                                  .slot = SLOT_SEARCH,
                                                  .compose = compose_search,
                                                  .layout = ALL_DENSE,
                                                  .slot_cost = 20,
                                                  .kernel_cost = 200,
                                                  .batch = batch_leading};

/* Brings a table [..., N] and its queries to one batch. Gives the shape of the answers. */
static bool align(const ivyc_tensor **table, const ivyc_tensor **queries, struct dims *answers) {
    int rank = rank_of(*table);
    dims_set(answers, shape_of(*queries));
    if (rank == 1) return (*queries = flattened(*queries)) != NULL;
    if (rank > 1 && answers->count > 0) answers->count--;
    if (rank == 0 || rank_of(*queries) == 0 ||
        !broadcast_with(answers, ints_part(shape_of(*table), 0, rank - 1)))
        return FAIL_FALSE(IVYC_ERROR_SHAPE,
                          "sorted numbers of shape %s do not fit values of shape %s; they must be "
                          "[N], or [..., N] for values [..., M]",
                          SHAPE_TEXT(*table), SHAPE_TEXT(*queries));
    *table = with_batch(*table, 1, as_ints(answers));
    *queries = with_batch(*queries, 1, as_ints(answers));
    if (*queries) dims_add(answers, length_of(*queries, -1));
    return *table && *queries;
}

static const ivyc_tensor *search(const ivyc_tensor *sorted, const ivyc_tensor *targets,
                                 bool right) {
    ivyc_settings settings = {.op = right ? IVYC_OP_LESS_EQUAL : IVYC_OP_LESS};
    return APPLY(tensor_new(sorted->backend, IVYC_INT64, shape_of(targets)),
                 OP(&search_primitive, &settings), sorted, targets);
}

/* Promotion would take wide integers, such as times, to float32, where neighbours become equal. */
static bool widen_integers(const ivyc_tensor **xs, bool needs_floats) {
    for (int i = 0; i < 2; i++) {
        if (is_float(dtype_of(xs[i])) || dtype_bytes(dtype_of(xs[i])) < 4 || is_scalar(xs[i]))
            continue;
        if (needs_floats || is_float(dtype_of(xs[!i])))
            return (xs[i] = cast_to(xs[i], widest_float(xs[i]->backend))) != NULL;
    }
    return true;
}

static const ivyc_tensor *searchsorted(const ivyc_tensor *sorted, const ivyc_tensor *values,
                                       bool right) {
    const ivyc_tensor *xs[] = {sorted, values};
    struct dims shape;
    if (!widen_integers(xs, false) || !promote(xs, 2, NEEDS_COMPUTING) ||
        !align(&xs[0], &xs[1], &shape))
        return NULL;
    return reshaped(search(xs[0], xs[1], right), as_ints(&shape));
}

ivyc_tensor *ivyc_searchsorted(const ivyc_tensor *sorted, const ivyc_tensor *values, bool right) {
    return TENSOR_CALL(searchsorted(sorted, values, right), sorted, values);
}

static const ivyc_tensor *entries(const ivyc_tensor *x, int64_t start, int64_t count) {
    return x ? part_along(x, rank_of(x) - 1, start, count) : NULL;
}

/* x with its first entry twice. */
static const ivyc_tensor *extended(const ivyc_tensor *x) {
    return ivyc_concatenate((ivyc_tensor *const *)TENSORS(entries(x, 0, 1), x), 2, -1);
}

/* The slopes of the N + 1 pieces. No x falls in a piece that has no width. */
static const ivyc_tensor *slopes_of(const ivyc_tensor *xp, const ivyc_tensor *fp) {
    int64_t gaps = length_of(xp, -1) - 1;
    const ivyc_tensor *widths = ivyc_sub(entries(xp, 1, gaps), entries(xp, 0, gaps)),
                      *flat = ivyc_scalar(0);
    const ivyc_tensor *slopes =
        ivyc_div(ivyc_sub(entries(fp, 1, gaps), entries(fp, 0, gaps)),
                 ivyc_where(ivyc_equal(widths, flat), ivyc_scalar(1), widths));
    return ivyc_concatenate((ivyc_tensor *const *)TENSORS(flat, slopes, flat), 3, -1);
}

/* As in NumPy, a point's own value does not depend on its neighbours', even if one is not finite.
 */
static COMPOSITION(compose_interpolate) {
    const ivyc_tensor *x = in[0], *xp = in[1], *fp = in[2], *pieces = in[3];
    const ivyc_tensor *held =
        ivyc_clip(x, entries(xp, 0, 1), entries(xp, length_of(xp, -1) - 1, 1));
    const ivyc_tensor *offsets = ivyc_sub(held, take_each(extended(xp), pieces)),
                      *starts = take_each(extended(fp), pieces),
                      *slopes = take_each(slopes_of(xp, fp), pieces);
    const ivyc_tensor *stays =
        ivyc_logical_and(ivyc_logical_or(ivyc_equal(offsets, ivyc_scalar(0)), ivyc_isinf(starts)),
                         ivyc_logical_not(ivyc_isfinite(slopes)));
    out[0] = ivyc_add(starts, ivyc_mul(zero_where(stays, slopes), offsets));
}

static const struct primitive interpolate_primitive = {.name = "interpolate",
                                                       .slot = SLOT_INTERPOLATE,
                                                       .compose = compose_interpolate,
                                                       .layout = ALL_DENSE};

static const ivyc_tensor *interp(const ivyc_tensor *x, const ivyc_tensor *xp,
                                 const ivyc_tensor *fp) {
    const ivyc_tensor *xs[] = {x, xp, fp}, *plain[] = {x, xp, fp};
    struct dims shape;
    dims_set(&shape, shape_of(xp));
    if (rank_of(xp) == 0 || rank_of(fp) == 0 || length_of(xp, -1) == 0 ||
        length_of(xp, -1) != length_of(fp, -1) || !broadcast_with(&shape, shape_of(fp)))
        return FAIL_NULL(IVYC_ERROR_SHAPE,
                         "xp %s and fp %s do not both have the shape [..., N], with N at least 1",
                         SHAPE_TEXT(xp), SHAPE_TEXT(fp));
    if (!promote(plain, 3, NEEDS_REAL) || !widen_integers(xs, true) ||
        !promote(xs, 3, NEEDS_REAL) || !(xs[1] = broadcast(xs[1], as_ints(&shape))) ||
        !align(&xs[1], &xs[0], &shape))
        return NULL;
    const ivyc_tensor *values =
        APPLY(tensor_like(xs[0]), PLAIN_OP(&interpolate_primitive), xs[0], xs[1],
              broadcast(xs[2], shape_of(xs[1])), search(xs[1], xs[0], true));
    return reshaped(cast_to(values, dtype_of(plain[0])), as_ints(&shape));
}

ivyc_tensor *ivyc_interp(const ivyc_tensor *x, const ivyc_tensor *xp, const ivyc_tensor *fp) {
    return TENSOR_CALL(interp(x, xp, fp), x, xp, fp);
}
