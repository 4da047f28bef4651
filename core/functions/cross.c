/* The cross product of 3-vectors, and its matrix. */
#include "core/functions/batching.h"
#include "core/functions/operands.h"
#include "core/functions/views.h"

static bool check_3_vectors(const ivyc_tensor *x) {
    return (rank_of(x) > 0 && length_of(x, -1) == 3) ||
           FAIL_FALSE(IVYC_ERROR_SHAPE, "shape %s does not end in an axis of length 3",
                      SHAPE_TEXT(x));
}

/* One component, with its axis kept. */
static ivyc_tensor *component(const ivyc_tensor *x, int i) {
    return part_along(x, rank_of(x) - 1, i, 1);
}

static const ivyc_tensor *skew_cells(const ivyc_tensor *vector) {
    ivyc_tensor *a = component(vector, 0), *b = component(vector, 1), *c = component(vector, 2);
    ivyc_tensor *zero = (ivyc_tensor *)filled_like(a, 0);
    ivyc_tensor *cells[] = {zero, ivyc_neg(c), b, c, zero, ivyc_neg(a), ivyc_neg(b), a, zero};
    return ivyc_concatenate(cells, LENGTH(cells), -1);
}

static COMPOSITION(compose_skew) { out[0] = reshaped(skew_cells(in[0]), shape_of(out[0])); }

static const struct primitive skew_primitive = {.name = "skew_symmetric",
                                                .slot = SLOT_SKEW_SYMMETRIC,
                                                .compose = compose_skew,
                                                .slot_cost = 1,
                                                .kernel_cost = 1,
                                                .batch = batch_leading};

static const ivyc_tensor *skew_symmetric(const ivyc_tensor *vector) {
    if (!check_3_vectors(vector) || !(vector = promoted(vector, NEEDS_NUMBERS))) return NULL;
    struct dims shape;
    dims_set(&shape, shape_of(vector));
    dims_add(&shape, 3);
    if (!is_float(dtype_of(vector))) return reshaped(skew_cells(vector), as_ints(&shape));
    return APPLY(tensor_new(vector->backend, dtype_of(vector), as_ints(&shape)),
                 PLAIN_OP(&skew_primitive), vector);
}

ivyc_tensor *ivyc_vector_to_skew_symmetric_matrix(const ivyc_tensor *vector) {
    return TENSOR_CALL(skew_symmetric(vector), vector);
}

static const ivyc_tensor *cross_by_components(const ivyc_tensor *x, const ivyc_tensor *y) {
    ivyc_tensor *a[3], *b[3], *results[3];
    for (int i = 0; i < 3; i++) a[i] = component(x, i), b[i] = component(y, i);
    for (int i = 0; i < 3; i++) {
        int j = (i + 1) % 3, k = (i + 2) % 3;
        results[i] = ivyc_sub(ivyc_mul(a[j], b[k]), ivyc_mul(a[k], b[j]));
    }
    return ivyc_concatenate(results, 3, -1);
}

static COMPOSITION(compose_cross) { out[0] = cross_by_components(in[0], in[1]); }

static const struct primitive cross_primitive = {.name = "cross",
                                                 .slot = SLOT_CROSS,
                                                 .compose = compose_cross,
                                                 .slot_cost = 2,
                                                 .kernel_cost = 2,
                                                 .batch = batch_leading};

static const ivyc_tensor *cross(const ivyc_tensor *a, const ivyc_tensor *b) {
    const ivyc_tensor *xs[] = {a, b};
    struct dims shape;
    dims_set(&shape, shape_of(a));
    if (!check_3_vectors(a) || !check_3_vectors(b) || !broadcast_with(&shape, shape_of(b)) ||
        !promote(xs, 2, NEEDS_NUMBERS))
        return NULL;
    if (!is_float(dtype_of(xs[0])) || !same_ints(shape_of(xs[0]), shape_of(xs[1])))
        return cross_by_components(xs[0], xs[1]);
    return apply_for(tensor_like(xs[0]), PLAIN_OP(&cross_primitive), xs, 2);
}

ivyc_tensor *ivyc_cross(const ivyc_tensor *a, const ivyc_tensor *b) {
    return TENSOR_CALL(cross(a, b), a, b);
}
