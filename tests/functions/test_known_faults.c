/* Faults that other libraries have shipped. Row 0 of a test is eager, and row 1 compiled. */
#include "tests/support.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define FAULT_TEST(name) BACKEND_LOOP_TEST(name, 2)

#define FUNCTION(name, result)                                                                     \
    static ivyc_status name(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {               \
        (void)user;                                                                                \
        out[0] = result;                                                                           \
        return out[0] ? IVYC_OK : ivyc_last_status();                                              \
    }

/* b may be NULL. */
static ivyc_tensor *run(int compiled, ivyc_fn fn, ivyc_tensor *a, ivyc_tensor *b) {
    ivyc_tensor *inputs[] = {a, b}, *result = NULL;
    ivyc_compiled *plan = ivyc_compile_fn(fn, NULL, b ? 2 : 1, 1);
    ASSERT_OK(compiled ? ivyc_call(plan, inputs, &result) : fn(inputs, &result, NULL));
    ivyc_compiled_free(plan);
    return result;
}

FUNCTION(transpose_1d,
         ivyc_conv1d_transpose(in[0], in[1],
                               IVYC_CONV(.strides = IVYC_INTS(2), .padding = IVYC_SAME)))
FUNCTION(transpose_2d, ivyc_conv2d_transpose(in[0], in[1], NULL))
FUNCTION(scatter_sum, ivyc_scatter_nd(in[0], in[1], IVYC_INTS(3), IVYC_SUM))
FUNCTION(scatter_replace, ivyc_scatter_nd(in[0], in[1], IVYC_INTS(3), IVYC_REPLACE))
FUNCTION(flat_sum, ivyc_scatter_flat(in[0], in[1], 3, IVYC_SUM))
FUNCTION(flat_replace, ivyc_scatter_flat(in[0], in[1], 3, IVYC_REPLACE))
FUNCTION(shares, ivyc_softmax(in[0], 0))
FUNCTION(product, ivyc_matmul(in[0], in[1]))
FUNCTION(largest, ivyc_reduce_max(in[0], IVYC_ALL_AXES, false))
FUNCTION(column_sums, ivyc_reduce_sum(in[0], IVYC_INTS(0), false))
FUNCTION(column_products, ivyc_reduce_prod(in[0], IVYC_INTS(0), false))
FUNCTION(modulo, ivyc_floormod(in[0], in[1]))
FUNCTION(quotient, ivyc_floor_div(in[0], in[1]))
FUNCTION(times_constants, ivyc_mul(in[0], VECTOR_OF(ivyc_get_dtype(in[0]), 1.0 / 7, NAN, INFINITY)))
FUNCTION(times_seventh, ivyc_mul(in[0], ivyc_scalar(1.0 / 7)))
FUNCTION(times_nan, ivyc_mul(in[0], ivyc_scalar(NAN)))
FUNCTION(times_infinity, ivyc_mul(in[0], ivyc_scalar(INFINITY)))

static ivyc_tensor *product_less(ivyc_tensor *const *in, bool less_p) {
    ivyc_tensor *p = ivyc_add(in[0], in[1]), *q = ivyc_mul(in[0], in[1]);
    return ivyc_sub(ivyc_mul(p, q), less_p ? p : q);
}

FUNCTION(less_p, product_less(in, true))
FUNCTION(less_q, product_less(in, false))

static ivyc_tensor *power(ivyc_tensor *const *xs, void *user) {
    (void)user;
    return ivyc_pow(xs[0], xs[1]);
}

static ivyc_tensor *power_gradient(ivyc_tensor *const *in, int by) {
    ivyc_tensor *grads[2];
    ASSERT_OK(ivyc_execute_with_gradients(power, NULL, in, 2, NULL, grads));
    return grads[by];
}

FUNCTION(by_base, power_gradient(in, 0))
FUNCTION(by_exponent, power_gradient(in, 1))

FAULT_TEST(a_strided_same_transpose_crops_at_the_end) {
    ASSERT_VALUES(
        run(row, transpose_1d, F32(IVYC_INTS(1, 2, 1), 1, 2), F32(IVYC_INTS(3, 1, 1), 1, 10, 100)),
        1, 10, 102, 20);
}

FAULT_TEST(a_transpose_covers_the_whole_batch) {
    ASSERT_VALUES(run(row, transpose_2d, F32(IVYC_INTS(2, 1, 1, 1), 2, 3),
                      F32(IVYC_INTS(2, 2, 1, 1), 1, 1, 1, 1)),
                  2, 2, 2, 2, 3, 3, 3, 3);
}

FAULT_TEST(repeated_scatter_indices) {
    ivyc_tensor *places = TENSOR(IVYC_INT64, IVYC_INTS(3, 1), 1, 1, 0);
    ASSERT_VALUES(run(row, scatter_sum, places, VECTOR(5, 7, 2)), 2, 12, 0);
    ASSERT_VALUES(run(row, scatter_replace, places, VECTOR(5, 7, 2)), 2, 7, 0);
    places = ivyc_reshape(places, IVYC_INTS(3));
    ASSERT_VALUES(run(row, flat_sum, places, VECTOR(5, 7, 2)), 2, 12, 0);
    ASSERT_VALUES(run(row, flat_replace, places, VECTOR(5, 7, 2)), 2, 7, 0);
}

FAULT_TEST(softmax_of_minus_infinity) {
    ASSERT_VALUES(run(row, shares, VECTOR(-INFINITY, 0, 0), NULL), 0, 0.5, 0.5);
    for (int length = 255; length <= 256; length++) {
        ivyc_tensor *x = ivyc_full(IVYC_INTS(length), ivyc_scalar(-INFINITY), IVYC_FLOAT32);
        ivyc_tensor *lost = ivyc_isnan(run(row, shares, x, NULL));
        ASSERT_VALUES(ivyc_reduce_sum(lost, IVYC_ALL_AXES, false), length);
    }
}

FAULT_TEST(an_empty_inner_axis_gives_zeros) {
    ASSERT_SAME_BITS(run(row, product, counting(IVYC_INTS(2, 0), IVYC_FLOAT32),
                         counting(IVYC_INTS(0, 3), IVYC_FLOAT32)),
                     F32(IVYC_INTS(2, 3), 0, 0, 0, 0, 0, 0));
}

FAULT_TEST(a_maximum_finds_nan_at_every_place) {
    ivyc_tensor *ones = ivyc_ones(IVYC_INTS(33), IVYC_FLOAT32);
    for (int i = 0; i < 33; i++)
        ASSERT_VALUES(run(row, largest, ivyc_set_slice(ones, ivyc_scalar(NAN), "%d", i), NULL),
                      NAN);
}

FAULT_TEST(a_long_float32_column_adds_up_exactly) {
    enum { ROWS = 25165824 };
    /* The sum over a dense array is the same on the device, and slower. */
    ivyc_tensor *ones = ivyc_broadcast_to(VECTOR(1, 1), IVYC_INTS(ROWS, 2));
    if (test_backend != test_backends[num_test_backends - 1])
        ones = ivyc_set_slice(ones, ivyc_scalar(1), "0");
    ASSERT_VALUES(run(row, column_sums, ones, NULL), ROWS, ROWS);
}

FAULT_TEST(integer_division_never_traps) {
    ivyc_tensor *a = VECTOR_OF(IVYC_INT32, 9, INT32_MIN), *b = VECTOR_OF(IVYC_INT32, 0, -1);
    ASSERT_VALUES(run(row, modulo, a, b), 0, 0);
    ASSERT_VALUES(run(row, quotient, a, b), 0, INT32_MIN);
}

FAULT_TEST(matmul_works_on_both_sides_of_a_fork) {
    ivyc_tensor *x = random_tensor(IVYC_INTS(160, 160), -1, 1, IVYC_FLOAT32);
    ivyc_tensor *before = run(row, product, x, x);
    pid_t child = check_fork();
    ck_assert_int_ge(child, 0);
    if (child == 0 && is_on_gpu()) _exit(ivyc_matmul(x, x) || !strstr(ivyc_last_error(), "forked"));
    ivyc_tensor *after = run(row, product, x, x);
    if (child == 0) _exit(bits_problem(after, before) != NULL);
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
    ASSERT_SAME_BITS(after, before);
}

FAULT_TEST(graphs_that_differ_only_in_an_edge) {
    ASSERT_VALUES(run(row, less_p, VECTOR(2), VECTOR(5)), 63);
    ASSERT_VALUES(run(row, less_q, VECTOR(2), VECTOR(5)), 60);
}

FAULT_TEST(constants_keep_their_bits) {
    for (ivyc_dtype dtype = IVYC_FLOAT32; dtype <= IVYC_FLOAT64; dtype++) {
        ivyc_tensor *one = VECTOR_OF(dtype, 1), *exact = VECTOR_OF(dtype, 1.0 / 7, NAN, INFINITY);
        ASSERT_SAME_BITS(run(row, times_constants, one, NULL), exact);
        ASSERT_SAME_BITS(run(row, times_seventh, one, NULL), ivyc_slice(exact, "0:1"));
        ASSERT_SAME_BITS(run(row, times_nan, one, NULL), ivyc_slice(exact, "1:2"));
        ASSERT_SAME_BITS(run(row, times_infinity, one, NULL), ivyc_slice(exact, "2:3"));
    }
}

FAULT_TEST(the_gradient_of_a_power_of_zero) {
    ASSERT_VALUES(run(row, by_exponent, VECTOR(0), VECTOR(2)), 0);
    ASSERT_VALUES(run(row, by_base, VECTOR(0), VECTOR(0)), 0);
}

FAULT_TEST(a_product_stays_in_range_if_its_running_value_does) {
    if (is_on_gpu()) return;
    for (ivyc_dtype dtype = IVYC_FLOAT32; dtype <= IVYC_FLOAT64; dtype++) {
        ivyc_tensor *seesaw = ivyc_tile(VECTOR_OF(dtype, 0x1p100, 0x1p-100), IVYC_INTS(150000));
        ASSERT_VALUES(run(row, column_products, seesaw, NULL), 1);
        /* One lane would sink among the subnormals, and another rise as far. */
        for (int scale = 0; scale < 2; scale++) {
            const float small = scale ? 1.01e-5F : 0.0546F, large = scale ? 9.8e4F : 15.9F;
            ivyc_tensor *pairs = ivyc_tile(VECTOR_OF(dtype, small, large), IVYC_INTS(256));
            ASSERT_CLOSE(ivyc_div(run(row, column_products, pairs, NULL),
                                  ivyc_scalar(pow((double)small * large, 256))),
                         1e-6, 1);
        }
        ivyc_tensor *sinking = VECTOR_OF(dtype, 0x1p-90, 0x1p30, 0x1p30, 0x1p30);
        ASSERT_VALUES(run(row, column_products, ivyc_tile(sinking, IVYC_INTS(500)), NULL), 1);
        ivyc_tensor *after_zero = ivyc_set_slice(
            ivyc_full(IVYC_INTS(300000), ivyc_scalar(1e30), dtype), ivyc_scalar(0), "0");
        ASSERT_VALUES(run(row, column_products, after_zero, NULL), 0);
    }
    ivyc_tensor *dipping = ivyc_set_slice(ivyc_ones(IVYC_INTS(1 << 18), IVYC_FLOAT64),
                                          ivyc_scalar(0x1p-700), "100000:100002");
    dipping = ivyc_set_slice(dipping, ivyc_scalar(0x1p1000), "0");
    ASSERT_VALUES(run(row, column_products, dipping, NULL), 0x1p-400);
    ivyc_tensor *column =
        ivyc_expand_dims(VECTOR_OF(IVYC_FLOAT64, 0, 1e200, 1e200, 1e200, 1, 1, 1, 1), 1);
    ASSERT_VALUES(run(row, column_products, ivyc_tile(column, IVYC_INTS(1, 3)), NULL), 0, 0, 0);
}
