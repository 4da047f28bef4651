/* Attention, as one operator and as the form that patterns.c finds, and rotary embeddings. */
#include "onnx/operators/operators.h"

#include <math.h>

enum { QUERY, KEY, VALUE, MASK, HIDDEN };

/* Sets the shape of the scores, if libivyc's attention takes these operands as MatMul does. */
static bool find_scores(const ivyc_tensor *query, const ivyc_tensor *key, const ivyc_tensor *value,
                        struct list *scores) {
    int rank = RANK(query);
    if (rank < 2 || RANK(key) != rank || RANK(value) != rank || !is_float(DTYPE(query)))
        return false;
    *scores = shape_list(query);
    scores->values[rank - 1] = ivyc_dim(key, -1);
    bool fits = ivyc_dim(query, -1) > 0;
    for (int axis = 0; axis < rank - 2; axis++) {
        fits &= ivyc_dim(key, axis) == scores->values[axis] || ivyc_dim(key, axis) == 1;
        fits &= ivyc_dim(value, axis) == scores->values[axis] || ivyc_dim(value, axis) == 1;
    }
    return fits;
}

/* The key comes transposed. Shapes that libivyc's attention does not take go step by step. */
OPERATOR(spelled_attention) {
    int64_t axis = c->node->axes.count ? c->node->axes.values[0] : softmax_axis(c);
    struct list scores;
    if (find_scores(IN(QUERY), IN(KEY), IN(VALUE), &scores) &&
        (axis == -1 || axis == scores.count - 1) && fits_shape(IN(MASK), as_ints(&scores)) &&
        fits_shape(IN(HIDDEN), as_ints(&scores)))
        return ivyc_scaled_dot_product_attention(
            IN(QUERY), ivyc_swapaxes(IN(KEY), -1, -2), IN(VALUE),
            has_input(c, HIDDEN) ? ivyc_logical_not(IN(HIDDEN)) : IN(MASK),
            IVYC_ATTENTION(.scale = c->node->number));
    ivyc_tensor *x =
        plus_optional(times(ivyc_matmul(IN(QUERY), IN(KEY)), c->node->number), IN(MASK));
    if (has_input(c, HIDDEN)) x = ivyc_where(IN(HIDDEN), ivyc_scalar(-INFINITY), x);
    ivyc_tensor *weights = softmax_along(c, x, axis);
    return ivyc_matmul(
        c->node->zeroes_nans ? ivyc_where(ivyc_isnan(weights), ivyc_scalar(0), weights) : weights,
        IN(VALUE));
}

const struct operator_record found_attention = {
    "an attention", spelled_attention, {3, 5}, .flags = ARITHMETIC | NARROW};

/* From [batch, length, heads * width] to [batch, heads, length, width], unless x has those axes. */
static ivyc_tensor *with_heads(struct call *c, ivyc_tensor *x, const char *attribute) {
    if (RANK(x) == 4) return x;
    if (RANK(x) != 3) return REJECT("an input has %d axes, and must have 3 or 4", RANK(x));
    return ivyc_swapaxes(ivyc_reshape(x, IVYC_INTS(ivyc_dim(x, 0), ivyc_dim(x, 1),
                                                   int_attribute(c, attribute, 0), -1)),
                         1, 2);
}

static ivyc_tensor *like_first_input(const struct call *c, ivyc_tensor *y) {
    return RANK(IN(0)) == 4 ? y
                            : ivyc_reshape(ivyc_swapaxes(y, 1, 2),
                                           IVYC_INTS(ivyc_dim(IN(0), 0), ivyc_dim(IN(0), 1), -1));
}

OPERATOR(attention) {
    enum { PAST_KEY = 4, PAST_VALUE, LENGTHS };
    ivyc_tensor *query = with_heads(c, IN(QUERY), "q_num_heads"), *all[2], *mask = IN(MASK),
                *offset = IVYC_NONE;
    for (int i = 0; i < 2; i++) {
        all[i] = with_heads(c, IN(KEY + i), "kv_num_heads");
        if (has_input(c, PAST_KEY + i))
            all[i] = ivyc_concatenate(IVYC_TENSORS(IN(PAST_KEY + i), all[i]), 2);
        if (wants_output(c, 1 + i)) c->out[1 + i].tensor = all[i];
    }
    if (!query || !all[0] || !all[1]) return NULL;
    if (has_input(c, MASK) && RANK(mask) > 0 && ivyc_dim(mask, -1) < ivyc_dim(all[0], 2)) {
        int64_t widths[MOST_AXES][2] = {0};
        widths[RANK(mask) - 1][1] = ivyc_dim(all[0], 2) - ivyc_dim(mask, -1);
        mask = pad_or_crop(
            mask, &widths[0][0],
            ivyc_cast(ivyc_scalar(DTYPE(mask) == IVYC_BOOL ? 0 : -INFINITY), DTYPE(mask)));
    }
    if (int_attribute(c, "is_causal", 0))
        offset = has_input(c, LENGTHS)
                     ? ivyc_sub(IN(LENGTHS), ivyc_scalar_int(ivyc_dim(query, 2)))
                     : ivyc_scalar_int(has_input(c, PAST_KEY) ? ivyc_dim(IN(PAST_KEY), 2) : 0);
    return like_first_input(
        c, ivyc_cached_attention(query, all[0], all[1], mask, IN(LENGTHS), offset,
                                 IVYC_ATTENTION(.scale = float_attribute(c, "scale", NAN))));
}

OPERATOR(rotary_embedding) {
    ivyc_tensor *x = with_heads(c, IN(0), "num_heads"), *turn[2];
    if (!x) return NULL;
    int64_t width = ivyc_dim(x, 3), turned = int_attribute(c, "rotary_embedding_dim", 0);
    bool is_interleaved = int_attribute(c, "interleaved", 0);
    if (turned < 0 || turned > width) return REJECT("rotary_embedding_dim is not within a head");
    if (turned == 0) turned = width;
    for (int i = 0; i < 2; i++)
        turn[i] =
            ivyc_expand_dims(has_input(c, 3) ? ivyc_gather(IN(1 + i), IN(3), 0) : IN(1 + i), 1);
    ivyc_tensor *a = is_interleaved ? slice_axis(x, 3, 0, turned, 2)
                                    : slice_axis(x, 3, 0, turned / 2, 1),
                *b = is_interleaved ? slice_axis(x, 3, 1, turned, 2)
                                    : slice_axis(x, 3, turned / 2, turned, 1);
    ivyc_tensor *pairs =
        ivyc_stack(IVYC_TENSORS(ivyc_sub(ivyc_mul(a, turn[0]), ivyc_mul(b, turn[1])),
                                ivyc_add(ivyc_mul(a, turn[1]), ivyc_mul(b, turn[0]))),
                   is_interleaved ? 4 : 3);
    ivyc_tensor *first =
        ivyc_reshape(pairs, IVYC_INTS(ivyc_dim(x, 0), ivyc_dim(x, 1), ivyc_dim(x, 2), turned));
    return like_first_input(
        c, ivyc_concatenate(IVYC_TENSORS(first, slice_axis(x, 3, turned, width, 1)), 3));
}

/* clang-format off */
const struct operator_record attention_operators[] = {
    {"Attention", attention, {3, 7}, 3, ARITHMETIC | NARROW, .constants = BIT(MASK),
     .attributes = "is_causal:i kv_num_heads:i q_num_heads:i qk_matmul_output_mode:i scale:f "
                   "softcap:f=0 softmax_precision:i left_window_size:i=-1 right_window_size:i=-1"},
    {"RotaryEmbedding", rotary_embedding, {3, 4}, .flags = ARITHMETIC, .constants = BIT(1) | BIT(2),
     .attributes = "interleaved:i num_heads:i rotary_embedding_dim:i"},
    {0},
};
/* clang-format on */
