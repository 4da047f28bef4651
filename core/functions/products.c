/* Matrix products. */
#include "core/functions/products.h"

#include "core/functions/batching.h"
#include "core/functions/operands.h"
#include "core/functions/views.h"
#include "core/graph/rules.h"

static bool matmul_gradient(const struct backward_step *step) {
    const ivyc_tensor *a = input_of(step, 0), *b = input_of(step, 1), *g = step->cotangents[0];
    return GIVE(step, 0, ivyc_matmul(g, ivyc_swapaxes(b, -1, -2))) &&
           GIVE(step, 1, conform(ivyc_matmul(ivyc_swapaxes(a, -1, -2), g), b));
}

/* A shared matrix times a batch of columns is one product, with the columns as its rows. */
static bool batch_matmul(const struct batching_step *step) {
    const ivyc_tensor *a = step->inputs[0], *b = step->inputs[1];
    if (step->batched[0] || rank_of(a) > 2 || length_of(b, -1) > 1)
        return (step->outputs[0] = ivyc_matmul(a, b));
    return (step->outputs[0] =
                ivyc_expand_dims(ivyc_matmul(entry_along(b, -1, 0), moved_axis(a, 0, 1)), -1));
}

static const struct primitive linear_primitive;

static const struct primitive matmul_primitive = {.name = "matmul",
                                                  .slot = SLOT_MATMUL,
                                                  .fusion = FUSE_PRODUCT,
                                                  .layout = ROW_MAJOR_MATRICES,
                                                  .has_weights = true,
                                                  .whole_layer = &linear_primitive,
                                                  .gradient = matmul_gradient,
                                                  .reads = READS_INPUTS,
                                                  .batch = batch_matmul};

static COMPOSITION(compose_widened_product) {
    out[0] = conform(ivyc_matmul(widened(in[0]), widened(in[1])), out[0]);
}

#define NARROW_PRODUCT                                                                             \
    .name = "matmul", .compose = compose_widened_product, .slot_cost = 1, .kernel_cost = 1000,     \
    .gradient = matmul_gradient, .reads = READS_INPUTS, .batch = batch_matmul

/* Functions use this for float32 rows and a matrix of 16-bit floats. */
static const struct primitive linear_primitive = {NARROW_PRODUCT, .slot = SLOT_LINEAR,
                                                  .has_weights = true, .refuses_zeros = true,
                                                  .whole_layer = &linear_primitive};

/* On a device, for two factors of one 16-bit type. */
static const struct primitive half_matmul_primitive = {NARROW_PRODUCT, .slot = SLOT_MATMUL,
                                                       .layout = ROW_MAJOR_MATRICES};

/* Promotes two factors and perhaps a bias, but leaves 16-bit floats that a slot can read. Small
 * weights are widened, since a plan then has better ways to multiply by them. */
static bool promote_factors(const ivyc_tensor **xs, int count) {
    enum { LARGEST_WIDENED = 4096 };
    ivyc_dtype narrow = dtype_of(xs[1]);
    if (LIKELY(!is_half(narrow))) return promote(xs, count, NEEDS_COMPUTING);
    struct backend *backend;
    if (!common_backend(xs, count, &backend)) return false;
    ivyc_dtype dtype = promotion_on(backend, xs, count, NEEDS_COMPUTING);
    if (!dtype) return false;
    bool stays_narrow = dtype == narrow && dtype_of(xs[0]) == narrow && device_of(backend) &&
                        has_slot_for(backend, SLOT_MATMUL, narrow);
    if (stays_narrow) return true;
    if (dtype == IVYC_FLOAT64 || rank_of(xs[1]) != 2 || xs[1]->view.count <= LARGEST_WIDENED ||
        !has_slot_for(backend, SLOT_LINEAR, narrow))
        return promote(xs, count, NEEDS_COMPUTING);
    dtype = begin_working_in(dtype);
    for (int i = 0; i < count; i += 2)
        if (!(xs[i] = convert(xs[i], backend, dtype))) return false;
    return true;
}

/* Both have rank 2 or more and a matching inner axis, and promote_factors has seen them. */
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
    static const ivyc_settings two_inputs = {.inputs = 2};
    const struct op *op = !is_half(dtype_of(b))  ? PLAIN_OP(&matmul_primitive)
                          : is_half(dtype_of(a)) ? PLAIN_OP(&half_matmul_primitive)
                                                 : OP(&linear_primitive, &two_inputs);
    return APPLY(tensor_new(a->backend, dtype_of(a), as_ints(&shape)), op, with_batch(a, 2, batch),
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
    if (!promote_factors(xs, 2)) return NULL;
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

bool check_linear_shapes(const ivyc_tensor *x, const ivyc_tensor *weight, const ivyc_tensor *bias) {
    if (!check_optional(bias)) return false;
    if (rank_of(x) < 1 || rank_of(weight) != 2 || length_of(x, -1) != weight->dims[1])
        return FAIL_FALSE(IVYC_ERROR_SHAPE,
                          "x %s and weight %s do not have the shapes [..., in] and [out, in]%s",
                          SHAPE_TEXT(x), SHAPE_TEXT(weight),
                          is_in_by_out(x, weight) ? "; transpose a weight that is [in, out]" : "");
    if (!is_none(bias) && rank_of(bias) > 0 &&
        !same_ints(shape_of(bias), IVYC_INTS(weight->dims[0])))
        return FAIL_FALSE(IVYC_ERROR_SHAPE,
                          "weight %s and bias %s do not have the shapes [out, in] and [out]",
                          SHAPE_TEXT(weight), SHAPE_TEXT(bias));
    return true;
}

static const ivyc_tensor *linear(const ivyc_tensor *x, const ivyc_tensor *weight,
                                 const ivyc_tensor *bias) {
    if (!check_linear_shapes(x, weight, bias)) return NULL;
    const ivyc_tensor *xs[] = {x, weight, bias};
    if (!promote_factors(xs, is_none(bias) ? 2 : 3)) return NULL;
    const ivyc_tensor *product = ivyc_matmul(xs[0], moved_axis(xs[1], 0, 1));
    return is_none(bias) ? product : ivyc_add(product, xs[2]);
}

ivyc_tensor *ivyc_linear(const ivyc_tensor *x, const ivyc_tensor *weight, const ivyc_tensor *bias) {
    return TENSOR_CALL(linear(x, weight, bias), x, weight);
}
