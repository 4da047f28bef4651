/* Matrix and vector products. */
#include "core/functions/operands.h"
#include "core/functions/views.h"

/* Both have rank 2 or more, one type, and a matching inner axis. */
static const ivyc_tensor *multiply_matrices(const ivyc_tensor *a, const ivyc_tensor *b) {
    if (!a || !b) return NULL;
    struct dims shape;
    dims_set(&shape, ints_part(shape_of(a), 0, rank_of(a) - 2));
    if (!broadcast_with(&shape, ints_part(shape_of(b), 0, rank_of(b) - 2)))
        return FAIL_NULL(IVYC_ERROR_SHAPE, "the batch axes of shapes %s and %s do not broadcast",
                         SHAPE_TEXT(a), SHAPE_TEXT(b));
    ivyc_ints batch = as_ints(&shape);
    dims_extend(&shape, IVYC_INTS(length_of(a, -2), length_of(b, -1)));
    if (rank_of(b) == 2 && rank_of(a) > 2) {
        /* One tall product is faster than many, and its gradient by b needs no sum over a batch. */
        int64_t rows = ints_product(ints_part(shape_of(a), 0, rank_of(a) - 1));
        return reshaped(multiply_matrices(reshaped(a, IVYC_INTS(rows, b->dims[0])), b),
                        as_ints(&shape));
    }
    return APPLY(tensor_new(a->backend, dtype_of(a), as_ints(&shape)),
                 SLOT_OP(SLOT_MATMUL, &no_settings), with_batch(a, 2, batch),
                 with_batch(b, 2, batch));
}

static const ivyc_tensor *matmul(const ivyc_tensor *a, const ivyc_tensor *b) {
    if (rank_of(a) == 0 || rank_of(b) == 0)
        return FAIL_NULL(IVYC_ERROR_SHAPE,
                         "shapes %s and %s must both have an axis; scale with ivyc_mul",
                         SHAPE_TEXT(a), SHAPE_TEXT(b));
    bool row = rank_of(a) == 1, column = rank_of(b) == 1;
    if (length_of(a, -1) != length_of(b, column ? -1 : -2))
        return FAIL_NULL(IVYC_ERROR_SHAPE, "shapes %s and %s do not match on the inner axis",
                         SHAPE_TEXT(a), SHAPE_TEXT(b));
    const ivyc_tensor *xs[] = {a, b};
    if (!promote(xs, 2, NEEDS_COMPUTING)) return NULL;
    const ivyc_tensor *product = multiply_matrices(row ? ivyc_expand_dims(xs[0], 0) : xs[0],
                                                   column ? ivyc_expand_dims(xs[1], 1) : xs[1]);
    if (row) product = entry_along(product, -2, 0);
    return column ? entry_along(product, -1, 0) : product;
}

ivyc_tensor *ivyc_matmul(const ivyc_tensor *a, const ivyc_tensor *b) {
    return TENSOR_CALL(matmul(a, b), a, b);
}

static bool is_in_by_out(const ivyc_tensor *x, const ivyc_tensor *weight) {
    return rank_of(x) > 0 && rank_of(weight) == 2 && length_of(x, -1) == weight->dims[0];
}

static const ivyc_tensor *linear(const ivyc_tensor *x, const ivyc_tensor *weight,
                                 const ivyc_tensor *bias) {
    if (!check_optional(bias)) return NULL;
    if (rank_of(x) < 1 || rank_of(weight) != 2 || length_of(x, -1) != weight->dims[1])
        return FAIL_NULL(IVYC_ERROR_SHAPE,
                         "x %s and weight %s do not have the shapes [..., in] and [out, in]%s",
                         SHAPE_TEXT(x), SHAPE_TEXT(weight),
                         is_in_by_out(x, weight) ? "; transpose a weight that is [in, out]" : "");
    if (!is_none(bias) && rank_of(bias) > 0 &&
        !same_ints(shape_of(bias), IVYC_INTS(weight->dims[0])))
        return FAIL_NULL(IVYC_ERROR_SHAPE,
                         "weight %s and bias %s do not have the shapes [out, in] and [out]",
                         SHAPE_TEXT(weight), SHAPE_TEXT(bias));
    const ivyc_tensor *xs[] = {x, weight, bias};
    if (!promote(xs, is_none(bias) ? 2 : 3, NEEDS_COMPUTING)) return NULL;
    const ivyc_tensor *product = ivyc_matmul(xs[0], moved_axis(xs[1], 0, 1));
    return is_none(bias) ? product : ivyc_add(product, xs[2]);
}

ivyc_tensor *ivyc_linear(const ivyc_tensor *x, const ivyc_tensor *weight, const ivyc_tensor *bias) {
    return TENSOR_CALL(linear(x, weight, bias), x, weight);
}

static bool check_3_vectors(const ivyc_tensor *x) {
    return (rank_of(x) > 0 && length_of(x, -1) == 3) ||
           FAIL_FALSE(IVYC_ERROR_SHAPE, "shape %s does not end in an axis of length 3",
                      SHAPE_TEXT(x));
}

static const ivyc_tensor *skew_symmetric(const ivyc_tensor *vector) {
    if (!check_3_vectors(vector) || !(vector = promoted(vector, NEEDS_NUMBERS))) return NULL;
    struct dims shape;
    dims_set(&shape, shape_of(vector));
    dims_add(&shape, 3);
    ivyc_tensor *matrix;
    if (is_float(dtype_of(vector)) &&
        apply_optional(SLOT_SKEW_SYMMETRIC, &no_settings, &vector, 1, as_ints(&shape), &matrix))
        return matrix;

    int last = rank_of(vector) - 1;
    ivyc_tensor *a = part_along(vector, last, 0, 1), *b = part_along(vector, last, 1, 1),
                *c = part_along(vector, last, 2, 1);
    ivyc_tensor *zero = (ivyc_tensor *)filled_like(a, 0);
    ivyc_tensor *cells[] = {zero, ivyc_neg(c), b, c, zero, ivyc_neg(a), ivyc_neg(b), a, zero};
    return reshaped(ivyc_concatenate(cells, LENGTH(cells), -1), as_ints(&shape));
}

ivyc_tensor *ivyc_vector_to_skew_symmetric_matrix(const ivyc_tensor *vector) {
    return TENSOR_CALL(skew_symmetric(vector), vector);
}

static const ivyc_tensor *cross(const ivyc_tensor *a, const ivyc_tensor *b) {
    const ivyc_tensor *xs[] = {a, b};
    struct dims shape;
    dims_set(&shape, shape_of(a));
    if (!check_3_vectors(a) || !check_3_vectors(b) || !broadcast_with(&shape, shape_of(b)) ||
        !promote(xs, 2, NEEDS_NUMBERS))
        return NULL;
    ivyc_tensor *fused;
    if (is_float(dtype_of(xs[0])) && same_ints(shape_of(xs[0]), shape_of(xs[1])) &&
        apply_optional(SLOT_CROSS, &no_settings, xs, 2, shape_of(xs[0]), &fused))
        return fused;
    const ivyc_tensor *parts[2][3];
    for (int i = 0; i < 6; i++)
        parts[i / 3][i % 3] = part_along(xs[i / 3], rank_of(xs[i / 3]) - 1, i % 3, 1);
    ivyc_tensor *components[3];
    for (int i = 0; i < 3; i++) {
        int j = (i + 1) % 3, k = (i + 2) % 3;
        components[i] =
            ivyc_sub(ivyc_mul(parts[0][j], parts[1][k]), ivyc_mul(parts[0][k], parts[1][j]));
    }
    return ivyc_concatenate(components, 3, -1);
}

ivyc_tensor *ivyc_cross(const ivyc_tensor *a, const ivyc_tensor *b) {
    return TENSOR_CALL(cross(a, b), a, b);
}
