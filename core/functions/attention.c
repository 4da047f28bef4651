/* Scaled dot-product attention: its checks, and its primitives. */
#include "core/functions/attention.h"

#include "core/functions/batching.h"
#include "core/functions/indexing.h"
#include "core/functions/operands.h"
#include "core/functions/views.h"
#include "core/graph/tape.h"

enum { HEADS = -3 };

/* How many query heads share a head of the keys, or 1 where broadcasting serves. */
static int64_t group_of(const struct attention *a) {
    if (rank_of(a->query) < 3 || rank_of(a->key) < 3 || rank_of(a->value) < 3) return 1;
    int64_t heads = length_of(a->query, HEADS), shared = length_of(a->key, HEADS);
    bool is_grouped =
        shared > 1 && heads > shared && heads % shared == 0 && length_of(a->value, HEADS) == shared;
    return is_grouped ? heads / shared : 1;
}

/* x's axes before its last two, with each head counted `group` times. */
static ivyc_ints leading_axes(struct dims *room, const ivyc_tensor *x, int64_t group) {
    dims_set(room, ints_part(shape_of(x), 0, rank_of(x) - 2));
    if (group > 1) room->values[room->count - 1] *= group;
    return as_ints(room);
}

/* Checks the shapes as the caller passed them, and works out that of the scores, and the
 * batch axes of the result. */
static bool check_shapes(const struct attention *a, struct dims *scores, struct dims *batch) {
    const ivyc_tensor *query = a->query, *key = a->key, *value = a->value;
    if (rank_of(query) < 2 || rank_of(key) < 2 || rank_of(value) < 2 ||
        length_of(query, -1) != length_of(key, -1) || length_of(key, -2) != length_of(value, -2))
        return FAIL_FALSE(
            IVYC_ERROR_SHAPE,
            "query %s, key %s and value %s are not [..., L, E], [..., S, E] and [..., S, V]",
            SHAPE_TEXT(query), SHAPE_TEXT(key), SHAPE_TEXT(value));
    struct dims room;
    leading_axes(scores, query, 1);
    bool fit = broadcast_with(scores, leading_axes(&room, key, group_of(a)));
    *batch = *scores;
    if (!fit || !broadcast_with(batch, leading_axes(&room, value, group_of(a))))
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

/* A length or an offset as int64 of the result's rank, whose axes are the first of the batch. */
static const ivyc_tensor *read_bound(const ivyc_tensor *x, const char *what, ivyc_ints batch,
                                     struct backend *backend) {
    if (dtype_facts[dtype_of(x)].kind != KIND_INTEGER)
        return FAIL_NULL(IVYC_ERROR_DTYPE, "the %s is %s; it must be an integer", what,
                         is_scalar(x) ? "a float scalar" : DTYPE_TEXT(x));
    struct dims shape;
    dims_set(&shape, x->view.count == 1 ? IVYC_RANK0 : shape_of(x));
    bool fits = shape.count <= batch.count;
    for (int axis = 0; axis < shape.count && fits; axis++)
        fits = shape.values[axis] == 1 || shape.values[axis] == batch.values[axis];
    if (!fits)
        return FAIL_NULL(IVYC_ERROR_SHAPE,
                         "the %s has shape %s; it must have one element, or the first of the batch "
                         "axes %s",
                         what, SHAPE_TEXT(x), TEXT(batch));
    while (shape.count < batch.count + 2) dims_add(&shape, 1);
    return reshaped(as_indices(x, backend), as_ints(&shape));
}

/* Sets `ends`, which then does the work of `causal` too. */
static bool read_bounds(struct attention *a, const ivyc_tensor *length, const ivyc_tensor *offset,
                        ivyc_ints batch) {
    struct backend *backend = a->key->backend;
    if (is_none(length) && is_none(offset)) return true;
    if (!is_none(length) && !(a->ends = read_bound(length, "length", batch, backend))) return false;
    if (is_none(offset) && !a->causal) return true;
    a->causal = false;
    if (!(offset = is_none(offset) ? ivyc_scalar_int(0) : offset)) return false;
    /* A larger offset would hide no more, and might overflow. */
    offset = ivyc_minimum(read_bound(offset, "offset", batch, backend),
                          ivyc_scalar_int(length_of(a->key, -2)));
    const ivyc_tensor *ends = ivyc_add(ivyc_add(offset, ivyc_scalar_int(1)),
                                       ivyc_expand_dims(iota(backend, length_of(a->query, -2)), 1));
    return (a->ends = is_none(length) ? ends : ivyc_minimum(ends, a->ends));
}

/* x with its axis of heads split in two, the second of this length, or both 1 if x repeats. */
static const ivyc_tensor *split_heads(const ivyc_tensor *x, int64_t group) {
    if (is_none(x) || rank_of(x) < 3) return x;
    if (length_of(x, HEADS) == 1) group = 1;
    struct dims shape;
    dims_set(&shape, ints_part(shape_of(x), 0, rank_of(x) + HEADS));
    dims_extend(&shape,
                IVYC_INTS(length_of(x, HEADS) / group, group, length_of(x, -2), length_of(x, -1)));
    return reshaped(x, as_ints(&shape));
}

static bool split_groups(struct attention *a, int64_t group, struct dims *batch) {
    batch->values[batch->count - 1] /= group;
    dims_add(batch, group);
    return (a->query = split_heads(a->query, group)) && (a->mask = split_heads(a->mask, group)) &&
           (a->ends = split_heads(a->ends, group)) && (a->key = split_heads(a->key, 1)) &&
           (a->value = split_heads(a->value, 1));
}

/* The inputs of a primitive are the query, the key, the value, and then those of these that it has.
 */
struct attention_parameters {
    ivyc_settings settings;  /* the part that the slot reads */
    uint64_t repeating_axes; /* as bits: those along which the mask was broadcast */
    int32_t has_ends, has_mask;
};

/* The slot is given the mask broadcast to the scores. The composed form does better without that.
 */
static COMPOSITION(compose_attention) {
    const struct attention_parameters *parameters = op->parameters;
    const ivyc_tensor *mask = parameters->has_mask ? in[3 + parameters->has_ends] : IVYC_NONE;
    for (int axis = 0; axis < rank_of(in[0]); axis++)
        if (parameters->repeating_axes >> axis & 1) mask = part_along(mask, axis, 0, 1);
    struct attention a = {in[0],
                          in[1],
                          in[2],
                          mask,
                          parameters->has_ends ? in[3] : IVYC_NONE,
                          parameters->settings.op == IVYC_ATTEND_CAUSAL};
    out[0] = mask ? attend_by_steps(a) : NULL;
}

static bool batch_attention(const struct batching_step *step) {
    struct attention_parameters parameters =
        *(const struct attention_parameters *)step->op->parameters;
    bool shares_mask = parameters.has_mask && !step->batched[3 + parameters.has_ends];
    parameters.repeating_axes = parameters.repeating_axes << 1 | shares_mask;
    return apply_over_batch(step, OP(step->op->primitive, &parameters));
}

#define RECORD_OF(which, slot_code)                                                                \
    {                                                                                              \
        .name = #which, .slot = (slot_code), .compose = compose_attention, .slot_cost = 1,         \
        .kernel_cost = 1000, .batch = batch_attention                                              \
    }
static const struct primitive attention_primitive = RECORD_OF(attention, SLOT_ATTENTION);
static const struct primitive masked_primitive = RECORD_OF(masked_attention, SLOT_MASKED_ATTENTION);
static const struct primitive bounded_primitive =
    RECORD_OF(bounded_attention, SLOT_BOUNDED_ATTENTION);

/* A key or a value as the slot takes it. */
static const ivyc_tensor *for_slot(const ivyc_tensor *x, enum slot slot, ivyc_ints batch) {
    return with_batch(has_slot_for(x->backend, slot, dtype_of(x)) ? x : widened(x), 2, batch);
}

/* `batch` has the axes of all three operands. The slots take operands of that batch shape. A
 * gradient is cheaper if they are not broadcast to it. */
static const ivyc_tensor *attend(struct attention a, ivyc_ints batch) {
    const struct primitive *primitive = !is_none(a.ends)   ? &bounded_primitive
                                        : !is_none(a.mask) ? &masked_primitive
                                                           : &attention_primitive;
    if (!has_slot(a.query->backend, primitive) || tapes_track(TENSORS(a.query, a.key, a.value), 3))
        return attend_by_steps(a);
    struct attention_parameters parameters = {
        {.op = a.causal ? IVYC_ATTEND_CAUSAL : IVYC_ATTEND_ALL},
        0,
        !is_none(a.ends),
        !is_none(a.mask)};
    const ivyc_tensor *in[5] = {with_batch(a.query, 2, batch),
                                for_slot(a.key, primitive->slot, batch),
                                for_slot(a.value, primitive->slot, batch)};
    if (!in[0]) return NULL;
    int count = 3, rank = rank_of(in[0]);
    struct dims shape;
    dims_set(&shape, shape_of(in[0]));
    shape.values[rank - 1] = 1;
    if (parameters.has_ends) in[count++] = broadcast(a.ends, as_ints(&shape));
    shape.values[rank - 1] = length_of(a.key, -2);
    if (parameters.has_mask) in[count++] = broadcast(a.mask, as_ints(&shape));
    for (int back = 1; back <= rank && parameters.has_mask; back++)
        if (shape.values[rank - back] > 1 &&
            (back > rank_of(a.mask) || length_of(a.mask, -back) == 1))
            parameters.repeating_axes |= 1U << (rank - back);
    parameters.settings.inputs = count;
    shape.values[rank - 1] = length_of(a.value, -1);
    return apply_for(tensor_new(a.query->backend, dtype_of(a.query), as_ints(&shape)),
                     OP(primitive, &parameters), in, count);
}

/* Keys and values of 16 bits stay so, since most of a cache may never be read. */
static bool promote_attention(struct attention *a) {
    const ivyc_tensor **xs[] = {&a->query, &a->key, &a->value};
    const ivyc_tensor *const *given = TENSORS(a->query, a->key, a->value);
    struct backend *backend;
    if (!common_backend(given, 3, &backend) || (!backend && !(backend = current_backend())))
        return false;
    ivyc_dtype dtype = promotion_on(backend, given, 3, NEEDS_REAL);
    if (!dtype) return false;
    dtype = begin_working_in(dtype);
    for (int i = 0; i < 3; i++) {
        bool stays = i > 0 && dtype == IVYC_FLOAT32 && is_half(dtype_of(given[i]));
        if (!stays && !(*xs[i] = convert(given[i], backend, dtype))) return false;
    }
    return true;
}

static const ivyc_tensor *attention(struct attention a, const ivyc_tensor *length,
                                    const ivyc_tensor *offset,
                                    const ivyc_attention_options *given) {
    ivyc_attention_options options = ivyc_attention_defaults();
    if (!check_optional(a.mask) || !check_optional(length) || !check_optional(offset) ||
        !read_options(&options, sizeof options, given))
        return NULL;
    if (isinf(options.scale))
        return FAIL_NULL(IVYC_ERROR_ARGUMENT, "the scale is %g; it must be finite", options.scale);
    a.causal = options.causal;
    struct dims scores, batch;
    if (!promote_attention(&a) || !check_shapes(&a, &scores, &batch) ||
        (!is_none(a.mask) && !check_mask(&a, &scores)) ||
        !read_bounds(&a, length, offset, as_ints(&batch)))
        return NULL;
    if (!is_none(a.mask))
        a.mask = convert(a.mask, a.key->backend,
                         dtype_of(is_float(dtype_of(a.mask)) ? a.query : a.mask));
    a.query = scaled(a.query, isnan(options.scale) ? 1 / sqrt((double)length_of(a.query, -1))
                                                   : options.scale);
    if (!a.query || !a.mask) return NULL;
    int64_t group = group_of(&a);
    if (group == 1) return attend(a, as_ints(&batch));
    struct dims shape = batch;
    dims_extend(&shape, IVYC_INTS(length_of(a.query, -2), length_of(a.value, -1)));
    return split_groups(&a, group, &batch) ? reshaped(attend(a, as_ints(&batch)), as_ints(&shape))
                                           : NULL;
}

ivyc_tensor *ivyc_scaled_dot_product_attention(const ivyc_tensor *query, const ivyc_tensor *key,
                                               const ivyc_tensor *value, const ivyc_tensor *mask,
                                               const ivyc_attention_options *options) {
    struct attention a = {query, key, value, mask, IVYC_NONE, false};
    return TENSOR_CALL(attention(a, IVYC_NONE, IVYC_NONE, options), query, key, value);
}

ivyc_tensor *ivyc_cached_attention(const ivyc_tensor *query, const ivyc_tensor *key,
                                   const ivyc_tensor *value, const ivyc_tensor *mask,
                                   const ivyc_tensor *length, const ivyc_tensor *offset,
                                   const ivyc_attention_options *options) {
    struct attention a = {query, key, value, mask, IVYC_NONE, false};
    return TENSOR_CALL(attention(a, length, offset, options), query, key, value);
}
