/* Scaled dot-product attention.
 *
 * What a mask hides must reach neither the result nor a gradient, even if it is NaN or infinite, as
 * the unfilled part of a cache may be. A weight of 0 is not enough, since 0 times NaN is NaN. So
 * such entries are taken out before the products, and put back for the queries that see them. */
#include "core/functions/batching.h"
#include "core/functions/indexing.h"
#include "core/functions/operands.h"
#include "core/functions/ranges.h"
#include "core/functions/views.h"
#include "core/graph/tape.h"

struct attention {
    const ivyc_tensor *query, *key, *value; /* of one type; the query is already scaled */
    const ivyc_tensor *mask;                /* bools, floats of that type, or IVYC_NONE */
    bool causal;
};

static ivyc_ints leading_axes(const ivyc_tensor *x) {
    return ints_part(shape_of(x), 0, rank_of(x) - 2);
}

/* Checks the shapes as the caller passed them, and works out that of the scores. */
static bool check_shapes(const struct attention *a, struct dims *scores) {
    const ivyc_tensor *query = a->query, *key = a->key, *value = a->value;
    if (rank_of(query) < 2 || rank_of(key) < 2 || rank_of(value) < 2 ||
        length_of(query, -1) != length_of(key, -1) || length_of(key, -2) != length_of(value, -2))
        return FAIL_FALSE(
            IVYC_ERROR_SHAPE,
            "query %s, key %s and value %s are not [..., L, E], [..., S, E] and [..., S, V]",
            SHAPE_TEXT(query), SHAPE_TEXT(key), SHAPE_TEXT(value));
    dims_set(scores, leading_axes(query));
    bool fit = broadcast_with(scores, leading_axes(key));
    struct dims batch = *scores;
    if (!fit || !broadcast_with(&batch, leading_axes(value)))
        return FAIL_FALSE(IVYC_ERROR_SHAPE,
                          "query %s, key %s and value %s do not broadcast on the axes before their "
                          "last two; heads go there, as in [batch, heads, L, E]",
                          SHAPE_TEXT(query), SHAPE_TEXT(key), SHAPE_TEXT(value));
    dims_extend(scores, IVYC_INTS(length_of(query, -2), length_of(key, -2)));
    return true;
}

static bool check_mask(const struct attention *a, const struct dims *scores) {
    if (dtype_of(a->mask) != IVYC_BOOL && !is_float(dtype_of(a->mask)))
        return FAIL_FALSE(IVYC_ERROR_DTYPE, "the mask is %s; it must be bool or a float",
                          DTYPE_TEXT(a->mask));
    struct dims both = *scores;
    return (broadcast_with(&both, shape_of(a->mask)) &&
            same_ints(as_ints(&both), as_ints(scores))) ||
           FAIL_FALSE(IVYC_ERROR_SHAPE,
                      "the mask has shape %s; for query %s and key %s it must broadcast to %s",
                      SHAPE_TEXT(a->mask), SHAPE_TEXT(a->query), SHAPE_TEXT(a->key),
                      TEXT(as_ints(scores)));
}

/* Bools of rank 2 or more that broadcast to the scores: true where a query may look at a key. */
static const ivyc_tensor *visible_pairs(const struct attention *a) {
    const ivyc_tensor *visible = a->mask;
    if (!is_none(visible) && is_float(dtype_of(visible)))
        visible = ivyc_not_equal(visible, ivyc_scalar(-INFINITY));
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
    if (is_none(a->mask) && length_of(a->key, -2) <= length_of(a->query, -2)) return;
    const ivyc_tensor *seen = any_in_row(flipped(visible));
    a->value = only_where(seen, a->value);
    if (!may_be_differentiated()) return;
    a->key = only_where(seen, a->key);
    a->query = only_where(any_in_row(visible), a->query);
}

static const ivyc_tensor *attend_by_steps(struct attention a) {
    const ivyc_tensor *visible = IVYC_NONE;
    bool safe = true;
    if ((a.causal || !is_none(a.mask)) &&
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

struct attention_parameters {
    ivyc_settings settings;  /* the part that the slot reads */
    uint64_t repeating_axes; /* as bits: those along which the mask was broadcast */
};

static bool is_causal(const struct op *op) { return settings_of(op)->op == IVYC_ATTEND_CAUSAL; }

static COMPOSITION(compose_attention) {
    out[0] = attend_by_steps((struct attention){in[0], in[1], in[2], IVYC_NONE, is_causal(op)});
}

/* The slot is given the mask broadcast to the scores. The composed form does better without that.
 */
static COMPOSITION(compose_masked_attention) {
    const ivyc_tensor *mask = in[3];
    for (int axis = 0; axis < rank_of(in[3]); axis++)
        if (((const struct attention_parameters *)op->parameters)->repeating_axes >> axis & 1)
            mask = part_along(mask, axis, 0, 1);
    out[0] =
        mask ? attend_by_steps((struct attention){in[0], in[1], in[2], mask, is_causal(op)}) : NULL;
}

static bool batch_masked_attention(const struct batching_step *step) {
    struct attention_parameters parameters =
        *(const struct attention_parameters *)step->op->parameters;
    parameters.repeating_axes = parameters.repeating_axes << 1 | !step->batched[3];
    return apply_over_batch(step, OP(step->op->primitive, &parameters));
}

static const struct primitive attention_primitive = {.name = "attention",
                                                     .slot = SLOT_ATTENTION,
                                                     .compose = compose_attention,
                                                     .slot_cost = 1,
                                                     .kernel_cost = 1000,
                                                     .batch = batch_leading};

static const struct primitive masked_attention_primitive = {.name = "masked_attention",
                                                            .slot = SLOT_MASKED_ATTENTION,
                                                            .compose = compose_masked_attention,
                                                            .slot_cost = 1,
                                                            .kernel_cost = 1000,
                                                            .batch = batch_masked_attention};

/* `scores` is the shape [..., L, S], with the batch axes of all three operands. The slots take
 * operands of that batch shape. A gradient is cheaper if they are not broadcast to it. */
static const ivyc_tensor *attend(struct attention a, ivyc_ints scores) {
    const struct primitive *primitive =
        is_none(a.mask) ? &attention_primitive : &masked_attention_primitive;
    if (!has_slot(a.query->backend, primitive) || tapes_track(TENSORS(a.query, a.key, a.value), 3))
        return attend_by_steps(a);
    ivyc_ints batch = ints_part(scores, 0, scores.count - 2);
    a.query = with_batch(a.query, 2, batch);
    a.key = with_batch(a.key, 2, batch);
    a.value = with_batch(a.value, 2, batch);
    if (!a.query || !a.key || !a.value) return NULL;
    struct attention_parameters parameters = {
        {.op = a.causal ? IVYC_ATTEND_CAUSAL : IVYC_ATTEND_ALL}, 0};
    for (int back = 1; back <= scores.count && !is_none(a.mask); back++)
        if (scores.values[scores.count - back] > 1 &&
            (back > rank_of(a.mask) || length_of(a.mask, -back) == 1))
            parameters.repeating_axes |= 1U << (scores.count - back);
    struct dims shape;
    dims_set(&shape, shape_of(a.query));
    shape.values[shape.count - 1] = length_of(a.value, -1);
    const ivyc_tensor *in[] = {a.query, a.key, a.value,
                               is_none(a.mask) ? NULL : broadcast(a.mask, scores)};
    return apply_for(tensor_new(a.query->backend, dtype_of(a.query), as_ints(&shape)),
                     OP(primitive, &parameters), in, is_none(a.mask) ? 3 : 4);
}

static const ivyc_tensor *attention(const ivyc_tensor *query, const ivyc_tensor *key,
                                    const ivyc_tensor *value, const ivyc_tensor *mask,
                                    const ivyc_attention_options *given) {
    ivyc_attention_options options = ivyc_attention_defaults();
    if (!check_optional(mask) || !read_options(&options, sizeof options, given)) return NULL;
    if (isinf(options.scale))
        return FAIL_NULL(IVYC_ERROR_ARGUMENT, "the scale is %g; it must be finite", options.scale);
    const ivyc_tensor *xs[] = {query, key, value};
    if (!promote(xs, 3, NEEDS_REAL)) return NULL;
    struct attention a = {xs[0], xs[1], xs[2], mask, options.causal};
    struct dims scores;
    if (!check_shapes(&a, &scores) || (!is_none(mask) && !check_mask(&a, &scores))) return NULL;
    if (!is_none(mask))
        a.mask = convert(mask, a.key->backend, dtype_of(is_float(dtype_of(mask)) ? a.key : mask));
    a.query = scaled(a.query,
                     isnan(options.scale) ? 1 / sqrt((double)length_of(query, -1)) : options.scale);
    struct dims batch;
    dims_set(&batch, ints_part(as_ints(&scores), 0, scores.count - 2));
    if (!a.query || !a.mask || !broadcast_with(&batch, leading_axes(a.value))) return NULL;
    dims_extend(&batch, ints_part(as_ints(&scores), scores.count - 2, scores.count));
    return attend(a, as_ints(&batch));
}

ivyc_tensor *ivyc_scaled_dot_product_attention(const ivyc_tensor *query, const ivyc_tensor *key,
                                               const ivyc_tensor *value, const ivyc_tensor *mask,
                                               const ivyc_attention_options *options) {
    return TENSOR_CALL(attention(query, key, value, mask, options), query, key, value);
}
