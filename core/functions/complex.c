#include "core/functions/complex.h"

#include "core/functions/batching.h"
#include "core/functions/operands.h"
#include "core/functions/views.h"

bool check_complex(const ivyc_tensor *x) {
    return (rank_of(x) > 0 && length_of(x, -1) == 2) ||
           FAIL_FALSE(IVYC_ERROR_SHAPE,
                      "shape %s is not complex; it needs a last axis of length 2, for the real and "
                      "imaginary parts",
                      SHAPE_TEXT(x));
}

const ivyc_tensor *complex_of(const ivyc_tensor *real, const ivyc_tensor *imaginary) {
    return ivyc_stack((ivyc_tensor *const *)TENSORS(real, imaginary), 2, -1);
}

const ivyc_tensor *conjugate(const ivyc_tensor *x) {
    return complex_of(entry_along(x, -1, 0), ivyc_neg(entry_along(x, -1, 1)));
}

static COMPOSITION(compose_product) {
    const ivyc_tensor *a = entry_along(in[0], -1, 0), *b = entry_along(in[0], -1, 1),
                      *c = entry_along(in[1], -1, 0), *d = entry_along(in[1], -1, 1);
    out[0] = complex_of(ivyc_sub(ivyc_mul(a, c), ivyc_mul(b, d)),
                        ivyc_add(ivyc_mul(a, d), ivyc_mul(b, c)));
}

static bool product_gradient(const struct backward_step *step) {
    const ivyc_tensor *g = step->cotangents[0];
    return GIVE(step, 0, ivyc_complex_mul(g, conjugate(input_of(step, 1)))) &&
           GIVE(step, 1, ivyc_complex_mul(g, conjugate(input_of(step, 0))));
}

static const struct primitive product_primitive = {.name = "complex_mul",
                                                   .slot = SLOT_COMPLEX_MUL,
                                                   .compose = compose_product,
                                                   .slot_cost = 2,
                                                   .kernel_cost = 2,
                                                   .gradient = product_gradient,
                                                   .reads = READS_INPUTS,
                                                   .batch = batch_leading};

static const ivyc_tensor *complex_mul(const ivyc_tensor *a, const ivyc_tensor *b) {
    const ivyc_tensor *xs[] = {a, b};
    struct dims shape;
    dims_set(&shape, shape_of(a));
    if (!check_complex(a) || !check_complex(b) || !broadcast_with(&shape, shape_of(b)) ||
        !promote(xs, 2, NEEDS_REAL))
        return NULL;
    for (int i = 0; i < 2; i++) xs[i] = broadcast(xs[i], as_ints(&shape));
    return apply_for(tensor_like(xs[0]), PLAIN_OP(&product_primitive), xs, 2);
}

ivyc_tensor *ivyc_complex_mul(const ivyc_tensor *a, const ivyc_tensor *b) {
    return TENSOR_CALL(complex_mul(a, b), a, b);
}
