/* Attention, composed from other functions.
 *
 * What a mask hides must reach neither the result nor a gradient, even if it is NaN or infinite, as
 * the unfilled part of a cache may be. A weight of 0 is not enough, since 0 times NaN is NaN. So
 * such entries are taken out before the products, and put back for the queries that see them. */
#include "core/functions/attention.h"
#include "core/functions/indexing.h"
#include "core/functions/operands.h"
#include "core/functions/ranges.h"
#include "core/functions/views.h"

/* Bools of rank 2 or more that broadcast to the scores: true where a query may look at a key. */
static const ivyc_tensor *visible_pairs(const struct attention *a) {
    const ivyc_tensor *visible = a->mask;
    if (!is_none(visible) && is_float(dtype_of(visible)))
        visible = ivyc_not_equal(visible, ivyc_scalar(-INFINITY));
    if (!is_none(a->ends)) {
        const ivyc_tensor *filled =
            ivyc_less(iota(a->key->backend, length_of(a->key, -2)), a->ends);
        visible = is_none(visible) ? filled : ivyc_logical_and(visible, filled);
    }
    if (a->causal) {
        const ivyc_tensor *earlier =
            ivyc_less_equal(iota(a->key->backend, length_of(a->key, -2)),
                            ivyc_expand_dims(iota(a->key->backend, length_of(a->query, -2)), 1));
        return is_none(visible) ? earlier : ivyc_logical_and(visible, earlier);
    }
    while (visible && rank_of(visible) < 2) visible = ivyc_expand_dims(visible, 0);
    return visible;
}

static const ivyc_tensor *flipped(const ivyc_tensor *x) { return ivyc_swapaxes(x, -1, -2); }

static const ivyc_tensor *any_in_row(const ivyc_tensor *x) {
    return ivyc_reduce_any(x, IVYC_INTS(-1), true);
}

static const ivyc_tensor *plain_scores(const ivyc_tensor *query, const ivyc_tensor *key) {
    return ivyc_matmul(query, flipped(key));
}

/* The same, but a NaN in a key reaches only that key's scores, on the way back too. */
static const ivyc_tensor *guarded_scores(const ivyc_tensor *query, const ivyc_tensor *key) {
    const ivyc_tensor *bad = ivyc_isnan(key);
    return ivyc_add(plain_scores(query, zero_where(bad, key)),
                    only_where(flipped(any_in_row(bad)), filled(key, IVYC_RANK0, NAN)));
}

/* weights * value, where a row of values that is not finite reaches only the queries that give it
 * some weight. A query that meets one such row is given what is not finite in all of them. */
static const ivyc_tensor *guarded_mixture(const ivyc_tensor *weights, const ivyc_tensor *value) {
    const ivyc_tensor *bad = ivyc_logical_not(ivyc_isfinite(value));
    const ivyc_tensor *share = ivyc_matmul(weights, conform(any_in_row(bad), weights));
    const ivyc_tensor *rest = ivyc_reduce_sum(only_where(bad, value), IVYC_INTS(-2), true);
    return ivyc_add(ivyc_matmul(weights, zero_where(bad, value)),
                    ivyc_mul(share, only_where(ivyc_greater(share, ivyc_scalar(0)), rest)));
}

/* Whether the operands are known to be finite, so that no guard is needed. */
static bool check_finite(const struct attention *a, bool *finite) {
    const ivyc_tensor *operands[] = {a->query, a->key, a->value};
    *finite = can_inspect(a->query);
    for (int i = 0; i < LENGTH(operands) && *finite; i++) {
        const ivyc_tensor *sum =
            ivyc_reduce_sum(without_gradient(operands[i]), IVYC_ALL_AXES, false);
        if (!sum) return false;
        *finite = is_known_within(sum, -largest_float(dtype_of(sum)), largest_float(dtype_of(sum)));
    }
    return true;
}

/* Zeroes the keys and values that no query sees, and the queries that see no key. A hidden key or
 * query can only reach a gradient. */
static void drop_unused(struct attention *a, const ivyc_tensor *visible) {
    if (is_none(a->mask) && is_none(a->ends) && length_of(a->key, -2) <= length_of(a->query, -2))
        return;
    const ivyc_tensor *seen = any_in_row(flipped(visible));
    a->value = only_where(seen, a->value);
    if (!may_be_differentiated()) return;
    a->key = only_where(seen, a->key);
    a->query = only_where(any_in_row(visible), a->query);
}

const ivyc_tensor *attend_by_steps(struct attention a) {
    if (!(a.key = widened(a.key)) || !(a.value = widened(a.value))) return NULL;
    const ivyc_tensor *visible = IVYC_NONE;
    bool safe = true;
    if ((a.causal || !is_none(a.mask) || !is_none(a.ends)) &&
        (!(visible = visible_pairs(&a)) || !check_finite(&a, &safe)))
        return NULL;
    if (!safe) {
        drop_unused(&a, visible);
        /* That is enough, unless a key can be hidden from one query and seen by another. */
        safe = length_of(visible, -2) == 1;
    }
    bool guards_gradients = !safe && may_be_differentiated();
    const ivyc_tensor *scores = (guards_gradients ? guarded_scores : plain_scores)(a.query, a.key);
    if (!is_none(a.mask) && is_float(dtype_of(a.mask))) scores = ivyc_add(scores, a.mask);
    if (!is_none(visible)) scores = ivyc_where(visible, scores, ivyc_scalar(-INFINITY));
    const ivyc_tensor *blind =
        ivyc_reduce_all(ivyc_equal(scores, ivyc_scalar(-INFINITY)), IVYC_INTS(-1), true);
    const ivyc_tensor *weights = ivyc_softmax(zero_where(blind, scores), -1);
    /* One NaN score makes all the weights in its row NaN, those of hidden keys too. */
    if (guards_gradients) weights = only_where(visible, weights);
    return zero_where(blind,
                      safe ? ivyc_matmul(weights, a.value) : guarded_mixture(weights, a.value));
}
