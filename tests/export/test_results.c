/* What exported functions compute, where the case list of `ivyc verify --exported` does not reach.
 */
#include "tests/export/jobs.h"

/* clang-format off */
FORMULA(rotate, in[1], in[2], in[0], in[0])
FORMULA(pendulum, ivyc_add(in[0], ivyc_mul(ivyc_sin(ivyc_mul(in[0], in[1])), ivyc_scalar(0.1))))
FORMULA(is_small, is_below(sum_of(in[0]), 40))
FORMULA(grow, ivyc_add(ivyc_mul(in[0], ivyc_scalar(1.05)), ivyc_mul(ivyc_cos(in[0]), ivyc_exp(user))))
FORMULA(record, ivyc_set_dynamic_slice(in[0], in[2], in[1], 0), plus(in[1], 1), in[0])
FORMULA(difference, ivyc_sub(in[0], in[1]), in[0], in[0], ivyc_zeros(IVYC_INTS(2), IVYC_INT32))
FORMULA(affine, ivyc_add(ivyc_matmul(in[0], user), in[1]))
FORMULA(with_constant, ivyc_add(in[0], user), user)
FORMULA(only_constant, user)
FORMULA(pick, ivyc_gather(in[1], in[2], 0))
FORMULA(first_entry, ivyc_slice(in[1], "0"))
FORMULA(solution, ivyc_solve(in[0], in[1]))
FORMULA(add_to_bytes, ivyc_add(in[0], in[1]))
FORMULA(long_product, ivyc_matmul(in[0], in[1]))
/* clang-format on */

CALLBACK(rotate_often) { return ivyc_scan(FN(rotate, 3, 4), in, 3, out, IVYC_SCAN(.length = 4)); }
CALLBACK(swing) { return ivyc_scan(FN(pendulum, 2, 1), in, 1, out, user); }
CALLBACK(record_all) { return ivyc_scan(FN(record, 3, 3), in, 2, out, NULL); }
CALLBACK(pick_if) { return ivyc_cond(in[0], FN(pick, 3, 1), FN(first_entry, 3, 1), in, out); }

/* So many pieces make a call of the slot, and not kernels. */
CALLBACK(join_many) {
    ivyc_tensor *pieces[40];
    for (int i = 0; i < COUNT(pieces); i++) pieces[i] = ivyc_slice(in[0], "::-1, %d:", i % 3);
    out[0] = ivyc_concatenate(pieces, COUNT(pieces), 1);
    return IVYC_OK;
}

CALLBACK(grow_while_small) {
    return ivyc_while_loop(FN(is_small, 1, 1), IVYC_FUNCTION(grow, in[1], 1, 1), in, 200, out);
}

CALLBACK(curvature) {
    return ivyc_hessian(*(ivyc_function *)user, in, IVYC_INTS(0), out, out + 1, out + 2);
}

TEST(loops_and_their_derivatives) {
    ASSERT_OK(ivyc_set_backend("ref"));
    add_job("carried values that trade places", FN(rotate_often, 3, 4),
            IVYC_LIST(NUMBER(1), NUMBER(2), NUMBER(3)),
            IVYC_LIST(NUMBER(2), NUMBER(3), NUMBER(1), REALS(1, 2, 3, 1)), 0);
    add_job("slices written into a carried value", FN(record_all, 3, 3),
            IVYC_LIST(REALS(9, 9, 9), INDEX(0), F64(IVYC_INTS(2, 1), 4, 5)),
            IVYC_LIST(REALS(4, 5, 9), INDEX(2), F64(IVYC_INTS(2, 3), 9, 9, 9, 4, 9, 9)), 0);

    ivyc_tensor *rates = random_tensor(IVYC_INTS(23), 0.5, 1.5, IVYC_FLOAT64);
    for (int every = 0; every < 4; every++) {
        ivyc_function f = IVYC_FUNCTION(
            swing, IVYC_SCAN(.checkpoint_every = every == 3 ? 50 : every, .reverse = every % 2), 2,
            1);
        add_eager_job("a scan's gradient", with_slopes(&f), IVYC_LIST(NUMBER(0.7), rates), 1e-13);
        add_eager_job("a scan's Hessian", IVYC_FUNCTION(curvature, &f, 2, 3),
                      IVYC_LIST(NUMBER(0.7), rates), 1e-13);
    }

    /* These take no step, one, several segments, and the most. */
    static const double starts[] = {50, 39.9, 3, -3};
    ivyc_function f = FN(grow_while_small, 2, 1);
    for (int i = 0; i < COUNT(starts); i++) {
        ivyc_tensor *const *inputs = IVYC_LIST(NUMBER(starts[i]), NUMBER(-3));
        add_eager_job("a while loop's gradient", with_slopes(&f), inputs, 1e-12);
        add_eager_job("a while loop's Hessian", IVYC_FUNCTION(curvature, &f, 2, 3), inputs, 1e-12);
    }
    check_jobs();
}

static void add_failures(void) {
    ivyc_tensor *x = REALS(5, 6, 7), *singular = F64(IVYC_INTS(2, 2), 1, 2, 2, 4);
    add_job("a bad index in the other branch", FN(pick_if, 3, 1), IVYC_LIST(TRUTH(0), x, INDEX(3)),
            IVYC_LIST(NUMBER(5)), 0);
    add_eager_job("a bad index in a branch", FN(pick_if, 3, 1), IVYC_LIST(TRUTH(1), x, INDEX(1)),
                  0);
    expect_status(IVYC_LIST(TRUTH(1), x, INDEX(INT32_MAX)), IVYC_ERROR_INDEX);
    add_job("a singular matrix", FN(solution, 2, 1), IVYC_LIST(singular, REALS(1, 1)),
            IVYC_LIST(REALS(0, 0)), 0);
    expect_status(IVYC_LIST(singular, REALS(1, 1)), IVYC_ERROR_NUMERICAL);
    ivyc_tensor *bytes = VECTOR_OF(IVYC_UINT8, 1, 2);
    add_job("a scalar", FN(add_to_bytes, 2, 1), IVYC_LIST(bytes, ivyc_scalar_int(7)),
            IVYC_LIST(VECTOR_OF(IVYC_UINT8, 8, 9)), 0);
    add_eager_job("a scalar that does not fit", FN(add_to_bytes, 2, 1),
                  IVYC_LIST(bytes, ivyc_scalar_int(7)), 0);
    expect_status(IVYC_LIST(bytes, ivyc_scalar_int(256)), IVYC_ERROR_DTYPE);
}

static void add_constants(void) {
    ivyc_tensor *row = REALS(0.1, -INFINITY, NAN, 4.9e-324, 1.7976931348623157e308, -0.0);
    ivyc_tensor *constants[] = {
        ivyc_tile(row, IVYC_INTS(30, 1)),
        ivyc_broadcast_to(ivyc_slice(row, "::-1"), IVYC_INTS(30, 6)),
        ivyc_swapaxes(counting(IVYC_INTS(9, 8), IVYC_FLOAT32), 0, 1),
        ivyc_tile(VECTOR(0.1, 1e-45, 3.4e38), IVYC_INTS(2, 20, 1)),
        INDICES(-0x1p63, 0x1p62, -1),
        VECTOR_OF(IVYC_INT32, INT32_MIN, INT32_MAX),
    };
    for (int i = 0; i < COUNT(constants); i++) {
        ivyc_tensor *x = constants[i];
        add_job("a constant", IVYC_FUNCTION(with_constant, ivyc_constant(x), 1, 2),
                IVYC_LIST(ivyc_zeros_like(x)), IVYC_LIST(x, x), 0);
    }
    ivyc_tensor *halves = VECTOR_OF(IVYC_FLOAT16, 1.5, -2, 65504);
    add_job("no input", IVYC_FUNCTION(only_constant, ivyc_constant(halves), 0, 1), NULL, &halves,
            0);
}

BACKEND_TEST(inputs_outputs_constants_and_failures) {
    if (is_on_gpu()) return;
    ivyc_tensor *x = REALS(1, 2);
    add_job("outputs that are inputs", FN(difference, 2, 4), IVYC_LIST(x, REALS(5, 3)),
            IVYC_LIST(REALS(-4, -1), x, x, VECTOR_OF(IVYC_INT32, 0, 0)), 0);

    ivyc_tensor *weights = ivyc_variable(F64(IVYC_INTS(2, 2), 1, 2, 3, 4)),
                *bias = ivyc_variable(x);
    add_job("variables", IVYC_FUNCTION(affine, weights, 2, 1), IVYC_LIST(x, bias),
            IVYC_LIST(REALS(8, 12)), 0);
    expect_status(IVYC_LIST(REALS(0, 0), REALS(8, 12)), IVYC_OK);
    add_job("one example for two inputs", IVYC_FUNCTION(affine, weights, 2, 1), IVYC_LIST(x, x),
            IVYC_LIST(REALS(8, 12)), 0);
    expect_status(IVYC_LIST(REALS(1, 0), REALS(7, 10)), IVYC_OK);
    ASSERT_OK(ivyc_assign(weights, ivyc_zeros_like(weights)));

    ivyc_tensor *tenths = ivyc_full(IVYC_INTS(100000), ivyc_scalar(0.1), IVYC_FLOAT32);
    add_job("a long float32 product", FN(long_product, 2, 1), IVYC_LIST(tenths, tenths),
            IVYC_LIST(F32(IVYC_RANK0, 1000)), 1e-5);
    add_eager_job("many pieces", FN(join_many, 1, 1),
                  IVYC_LIST(counting(IVYC_INTS(2, 3), IVYC_INT16)), 0);
    add_failures();
    add_constants();
    check_jobs();
    ivyc_free(weights);
    ivyc_free(bias);
}
