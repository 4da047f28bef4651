/* Means, variances, normalisations and norms of values whose sums or squares would round badly,
 * overflow or vanish. Most expected values are those of small numbers, scaled by hand. */
#include "tests/accuracy/ways.h"

#include <stdlib.h>

#define LAST_AXIS IVYC_INTS(-1)

/* `user` points to the epsilon or the order. */
#define SETTING (*(const double *)user)

FORMULA(mean, ivyc_reduce_mean(in[0], LAST_AXIS, false))
FORMULA(variance, ivyc_reduce_var(in[0], LAST_AXIS, false, 0))
FORMULA(deviation, ivyc_reduce_std(in[0], LAST_AXIS, false, 0))
FORMULA(layer_norm, ivyc_layer_norm(in[0], LAST_AXIS, in[1], IVYC_NONE, SETTING))
FORMULA(norm, ivyc_norm(in[0], SETTING, LAST_AXIS, false))
FORMULA(frobenius, ivyc_norm(in[0], IVYC_FROBENIUS, IVYC_INTS(0, 1), false))

/* Each row is a channel, so that this gives what layer_norm does for a weight of ones. */
FORMULA(batch_norm, ivyc_batch_norm(in[0], IVYC_NONE, IVYC_NONE, IVYC_NONE, IVYC_NONE, true,
                                    IVYC_BATCH_NORM(.epsilon = SETTING, .channel_axis = 0)))
FORMULA(batch_norm_by_columns,
        ivyc_swapaxes(ivyc_batch_norm(ivyc_contiguous(ivyc_swapaxes(in[0], 0, 1)), IVYC_NONE,
                                      IVYC_NONE, IVYC_NONE, IVYC_NONE, true,
                                      IVYC_BATCH_NORM(.epsilon = SETTING)),
                      0, 1))
static const ivyc_loss_fn normalisations[] = {layer_norm, batch_norm, batch_norm_by_columns};

/* Sizes from one end of each type's range to the other, with the tolerance for the type. */
static const struct scale {
    ivyc_dtype dtype;
    double size, tolerance;
} scales[] = {{IVYC_FLOAT32, 1e-30, 2e-6}, {IVYC_FLOAT32, 1e-12, 2e-6},
              {IVYC_FLOAT32, 1, 2e-6},     {IVYC_FLOAT32, 3e19, 2e-6},
              {IVYC_FLOAT32, 1e36, 2e-6},  {IVYC_FLOAT64, 1e-300, 1e-14},
              {IVYC_FLOAT64, 1, 1e-14},    {IVYC_FLOAT64, 3e200, 1e-14}};
#define EACH_SCALE(s) for (const struct scale *s = scales; s < scales + COUNT(scales); s++)

static struct outcome of_one(enum way way, ivyc_loss_fn formula, double setting, ivyc_tensor *x) {
    return run_formula(way, formula, &setting, ivyc_scalar(1), &x, 1);
}

static struct outcome normalised(enum way way, ivyc_loss_fn formula, double epsilon, ivyc_tensor *x,
                                 const ivyc_tensor *weights) {
    ivyc_tensor *in[] = {x, ivyc_ones(IVYC_INTS(ivyc_dim(x, -1)), ivyc_get_dtype(x))};
    return run_formula(way, formula, &epsilon, weights, in, 2);
}

static void assert_all_zero(const ivyc_tensor *x) {
    ASSERT_VALUES(ivyc_reduce_max(ivyc_abs(x), IVYC_ALL_AXES, false), 0);
}

static ivyc_tensor *constant_rows(const ivyc_tensor *column) {
    return ivyc_tile(column, IVYC_INTS(1, 768));
}

EVERY_WAY_TEST(the_mean_of_equal_values_is_that_value) {
    ivyc_tensor *column = random_tensor(IVYC_INTS(64, 1), 1, 2, IVYC_FLOAT32);
    struct outcome found = of_one(row, mean, 0, constant_rows(column));
    ASSERT_SAME_BITS(found.value, ivyc_reshape(column, IVYC_INTS(64)));
    ASSERT_SAME_BITS(found.recorded, found.value);
}

EVERY_WAY_TEST(a_mean_does_not_overflow) {
    struct outcome found = of_one(row, mean, 0, VECTOR(3e38, 3e38, 3e38, -1e38));
    ASSERT_OUTCOME(found, 1e-7, 2e38);
    ASSERT_VALUES(found.grads[0], 0.25, 0.25, 0.25, 0.25);
}

EVERY_WAY_TEST(equal_values_have_no_spread) {
    for (ivyc_dtype dtype = IVYC_FLOAT32; dtype <= IVYC_FLOAT64; dtype++) {
        ivyc_tensor *x = constant_rows(random_tensor(IVYC_INTS(16, 1), 1, 2, dtype));
        ivyc_tensor *weights = random_tensor(ivyc_shape(x), -1, 1, dtype);
        for (int i = 0; i < COUNT(normalisations); i++) {
            struct outcome found = normalised(row, normalisations[i], 1e-12, x, weights);
            assert_all_zero(found.value);
            assert_all_zero(found.recorded);
            assert_all_zero(found.grads[1]);
            /* The slope is that of (x - mean) / sqrt(epsilon). */
            ivyc_tensor *centred = ivyc_sub(weights, ivyc_reduce_mean(weights, LAST_AXIS, true));
            double *expected = values_of(centred);
            ASSERT_ARRAY(ivyc_mul(found.grads[0], ivyc_scalar(1e-6)), 1e-6, expected, ivyc_size(x));
            free(expected);
        }
        struct outcome found = of_one(row, deviation, 0, x);
        assert_all_zero(found.value);
        assert_all_zero(found.recorded);
        assert_all_zero(found.grads[0]);
    }
}

EVERY_WAY_TEST(normalising_ignores_the_scale) {
    double root = sqrt(1.25);
    EACH_SCALE(s) {
        double k = s->size;
        ivyc_tensor *x = TENSOR(s->dtype, IVYC_INTS(1, 4), k, 2 * k, 3 * k, 4 * k);
        for (int i = 0; i < COUNT(normalisations); i++) {
            struct outcome found =
                normalised(row, normalisations[i], 0, x, VECTOR_OF(s->dtype, 1, 0, 0, 0));
            ASSERT_OUTCOME(found, s->tolerance, -1.5 / root, -0.5 / root, 0.5 / root, 1.5 / root);
            double unit = 1 / (root * k);
            ASSERT_RELATIVE(found.grads[0], 5 * s->tolerance, 0.3 * unit, -0.4 * unit, -0.1 * unit,
                            0.2 * unit);
        }
    }
}

EVERY_WAY_TEST(normalising_holds_at_the_edges) {
    double root = sqrt(1.25), small = 1e-25 / sqrt(1e-5), far = 0x1p23;
    for (int i = 0; i < COUNT(normalisations); i++) {
        /* The mean is no float32; a distance from the mean is none; epsilon is all that counts. */
        ivyc_tensor *x = F32(IVYC_INTS(3, 4), far + 1, far + 2, far + 3, far + 4, 3e38, 3e38, 3e38,
                             -3e38, 1e-25, 2e-25, 3e-25, 4e-25);
        struct outcome found = normalised(row, normalisations[i], 1e-5, x, ivyc_scalar(1));
        ASSERT_OUTCOME(found, 1e-5, -1.5 / root, -0.5 / root, 0.5 / root, 1.5 / root, 1 / sqrt(3),
                       1 / sqrt(3), 1 / sqrt(3), -sqrt(3), -1.5 * small, -0.5 * small, 0.5 * small,
                       1.5 * small);
    }
}

EVERY_WAY_TEST(a_deviation_follows_the_scale) {
    double root = sqrt(1.25);
    EACH_SCALE(s) {
        double k = s->size;
        struct outcome found =
            of_one(row, deviation, 0, VECTOR_OF(s->dtype, k, 2 * k, 3 * k, 4 * k));
        ASSERT_OUTCOME(found, s->tolerance, root * k);
        ASSERT_RELATIVE(found.grads[0], s->tolerance, -0.375 / root, -0.125 / root, 0.125 / root,
                        0.375 / root);
    }
    /* The sum of the squares overflows, and their mean does not. */
    struct outcome found = of_one(row, variance, 0, F64(IVYC_INTS(2), -1.2e154, 1.2e154));
    ASSERT_OUTCOME(found, 1e-14, 1.44e308);
    ASSERT_RELATIVE(found.grads[0], 1e-14, -1.2e154, 1.2e154);
}

EVERY_WAY_TEST(a_norm_follows_the_scale) {
    EACH_SCALE(s) {
        double k = s->size;
        ivyc_tensor *x = TENSOR(s->dtype, IVYC_INTS(3, 2), 3 * k, -4 * k, 5, 12, 0, 0);
        struct outcome found = of_one(row, norm, 2, x);
        ASSERT_OUTCOME(found, s->tolerance, 5 * k, 13, 0);
        ASSERT_VALUES(ivyc_slice(found.value, "1"), 13);
        ASSERT_RELATIVE(found.grads[0], s->tolerance, 0.6, -0.8, 5.0 / 13, 12.0 / 13, 0, 0);

        found =
            of_one(row, frobenius, 0, TENSOR(s->dtype, IVYC_INTS(2, 2), k, 2 * k, 2 * k, 4 * k));
        ASSERT_OUTCOME(found, s->tolerance, 5 * k);
        ASSERT_RELATIVE(found.grads[0], s->tolerance, 0.2, 0.4, 0.4, 0.8);

        found = of_one(row, norm, 3, VECTOR_OF(s->dtype, 3 * k, -4 * k, 5 * k));
        ASSERT_OUTCOME(found, s->tolerance, 6 * k);
        ASSERT_RELATIVE(found.grads[0], s->tolerance, 9.0 / 36, -16.0 / 36, 25.0 / 36);

        found = of_one(row, norm, -2, VECTOR_OF(s->dtype, 15 * k, 20 * k));
        ASSERT_OUTCOME(found, s->tolerance, 12 * k);
        ASSERT_RELATIVE(found.grads[0], s->tolerance, 0.512, 0.216);
    }
}

EVERY_WAY_TEST(a_norm_keeps_infinity_and_nan) {
    for (ivyc_dtype dtype = IVYC_FLOAT32; dtype <= IVYC_FLOAT64; dtype++) {
        ivyc_tensor *x = TENSOR(dtype, IVYC_INTS(2, 2), -INFINITY, 1, NAN, 1);
        struct outcome found = of_one(row, norm, 2, x);
        ASSERT_OUTCOME(found, 0, INFINITY, NAN);
    }
}

EVERY_WAY_TEST(a_variance_has_its_slope_where_its_square_has_no_room) {
    for (int i = 0; i < 2; i++) {
        double k = i ? 1e154 : 1e-170;
        struct outcome found = of_one(row, variance, 0, F64(IVYC_INTS(4), k, 2 * k, 3 * k, 4 * k));
        ASSERT_RELATIVE(found.grads[0], 1e-14, -0.75 * k, -0.25 * k, 0.25 * k, 0.75 * k);
    }
}

EVERY_WAY_TEST(a_norm_passes_on_a_cotangent_of_any_size) {
    for (int i = 0; i < 2; i++) {
        double order = 3, k = i ? 1e19 : 1e-30, g = i ? 1e20 : 1e-20;
        ivyc_tensor *x = VECTOR(3 * k, 4 * k, 5 * k);
        struct outcome found = run_formula(row, norm, &order, ivyc_scalar(g), &x, 1);
        ASSERT_RELATIVE(found.grads[0], 2e-6, g * 9 / 36, g * 16 / 36, g * 25 / 36);
    }
}

EVERY_WAY_TEST(a_norm_of_an_order_below_one_stays_in_range) {
    struct outcome found = of_one(row, norm, 0.5, VECTOR(1e25, 1e-25));
    ASSERT_OUTCOME(found, 2e-6, 1e25);
    ASSERT_RELATIVE(found.grads[0], 2e-6, 1, 1e25);
    found = of_one(row, norm, 0.125, ivyc_tile(VECTOR(0x1p-96), IVYC_INTS(1 << 17)));
    ASSERT_OUTCOME(found, 1e-5, 0x1p40);
}

FORMULA(product, ivyc_reduce_prod(in[0], LAST_AXIS, false))

EVERY_WAY_TEST(the_slopes_of_a_product_are_as_wide_as_the_product) {
    struct outcome found = of_one(row, product, 0, VECTOR(1e20, 1e20, 1e-20, 1e-20));
    ASSERT_RELATIVE(found.grads[0], 1e-6, 1e-20, 1e-20, 1e20, 1e20);
}
