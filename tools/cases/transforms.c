/* Each adapter applies its transform to a fixed callback. tests/transforms/ applies the transforms
 * to all the other functions. */
#include "tools/cases/cases.h"

#define CALLBACK(name)                                                                             \
    static ivyc_status name(ivyc_tensor *const *in, ivyc_tensor **out,                             \
                            __attribute__((unused)) void *user)

CALLBACK(scaled_sine) {
    out[0] = ivyc_mul(ivyc_sin(in[0]), in[1]);
    return IVYC_OK;
}

/* The inputs are scaled_sine's two, its output, and the cotangent. */
CALLBACK(scaled_sine_backward) {
    out[0] = ivyc_mul(in[3], ivyc_mul(ivyc_cos(in[0]), in[1]));
    out[1] = ivyc_mul(in[3], ivyc_sin(in[0]));
    return IVYC_OK;
}

CALLBACK(sum_of_sines) {
    out[0] = ivyc_reduce_sum(ivyc_sin(ivyc_mul(in[0], in[1])), IVYC_ALL_AXES, false);
    return IVYC_OK;
}

CALLBACK(difference) {
    out[0] = ivyc_sub(in[0], in[1]);
    return IVYC_OK;
}

CALLBACK(square) {
    out[0] = ivyc_square(in[0]);
    return IVYC_OK;
}

/* The case's number chooses the second output: 0 for uniform floats, or else a limit for integers.
 */
CALLBACK(scaled_sine_and_draw) {
    const struct arguments *a = user;
    ivyc_ints shape = ivyc_shape(in[0]);
    out[1] = REAL(0) == 0 ? ivyc_random_uniform(0, 1, shape, a->dtype)
                          : ivyc_randint(0, (int64_t)REAL(0), shape, IVYC_INT64);
    return scaled_sine(in, out, NULL);
}

CALLBACK(recurrence) {
    out[0] = ivyc_add(ivyc_sin(in[0]), in[1]);
    out[1] = ivyc_mul(in[0], in[1]);
    return IVYC_OK;
}

/* The loop carries a state and the number of a row, and reaches the table of rows through `user`.
 */
CALLBACK(has_rows_left) {
    out[0] = ivyc_less(in[1], ivyc_scalar_int(ivyc_dim(user, 0)));
    return IVYC_OK;
}

CALLBACK(add_row) {
    out[0] = ivyc_add(ivyc_sin(in[0]), ivyc_gather(user, in[1], 0));
    out[1] = ivyc_add(in[1], ivyc_scalar_int(1));
    return IVYC_OK;
}

#define SCALED_SINE IVYC_FUNCTION(scaled_sine, NULL, 2, 1)

GIVES_SEVERAL(vjp, 3, ivyc_vjp(SCALED_SINE, &X(0), &X(2), &results[0], &results[1]))
GIVES_SEVERAL(jvp, 2, ivyc_jvp(SCALED_SINE, &X(0), &X(2), &results[0], &results[1]))
GIVES_SEVERAL(jacobian, 1 + LIST(0).count,
              ivyc_jacobian(SCALED_SINE, &X(0), LIST(0), &results[0], &results[1]))
GIVES_SEVERAL(hessian, 1 + LIST(0).count * (1 + LIST(0).count),
              ivyc_hessian(IVYC_FUNCTION(sum_of_sines, NULL, 2, 1), &X(0), LIST(0), &results[0],
                           &results[1], &results[1 + LIST(0).count]))
GIVES_SEVERAL(vmap, 2,
              ivyc_vmap(IVYC_FUNCTION(scaled_sine_and_draw, a, 2, 2), &X(0), LIST(0), results))
GIVES_SEVERAL(scan, 2,
              ivyc_scan(IVYC_FUNCTION(recurrence, NULL, 2, 2), &X(0), 1, results,
                        IVYC_SCAN(.reverse = INT(0), .checkpoint_every = INT(1))))
GIVES_SEVERAL(while_loop, 2,
              ivyc_while_loop(IVYC_FUNCTION(has_rows_left, X(2), 2, 1),
                              IVYC_FUNCTION(add_row, X(2), 2, 2), &X(0), INT(0), results))

/* A timed call has no scope around it, so the condition is freed here. */
static ivyc_status branch_on_sign(const ivyc_tensor *x, ivyc_tensor *const *inputs,
                                  ivyc_tensor **results) {
    ivyc_tensor *zero = ivyc_scalar_int(0), *is_positive = ivyc_greater(x, zero);
    ivyc_status status =
        ivyc_cond(is_positive, SCALED_SINE, IVYC_FUNCTION(difference, NULL, 2, 1), inputs, results);
    ivyc_free(is_positive);
    ivyc_free(zero);
    return status;
}

GIVES_SEVERAL(cond, 1, branch_on_sign(X(0), &X(1), results))
GIVES_SEVERAL(custom_gradient, 1,
              ivyc_custom_gradient(SCALED_SINE, IVYC_FUNCTION(scaled_sine_backward, NULL, 4, 2),
                                   &X(0), results))
GIVES_SEVERAL(recompute, 1, ivyc_recompute(SCALED_SINE, &X(0), results))
GIVES_SEVERAL(external, 1, ivyc_external(IVYC_FUNCTION(square, NULL, 1, 1), &X(0), &X(0), results))
GIVES_SEVERAL(precompute, 1, ivyc_precompute(IVYC_FUNCTION(square, NULL, 1, 1), &X(0), results))

/* clang-format off */
const struct function transform_functions[] = {
    {NAMED(vjp), FLOATS, 0, "3*x[D]", "3*x[]|x[2,3] x[3] x[2,3]|x[5] x[] s:1.5|2*x[4] none|3*x[0,2]"},
    {NAMED(jvp), FLOATS, 0, "4*x[D]",
     "4*x[]|x[2,3] x[3] x[2,3] x[3]|x[5] x[] s:1.5 none|2*x[4] none none|4*x[0,2]"},
    {NAMED(jacobian), FLOATS, 0, "2*x[R] (0)", "2*x[] (0)|x[2,1] x[3] (1,0)|2*x[3] (0,1)|x[0] x[1] (0,1)"},
    {NAMED(hessian), FLOATS, 0, "2*x[R] (0)", "2*x[] (1)|x[2,1] x[3] (1,0)|x[0] x[1] (0,1)"},
    {NAMED(vmap), FLOATS, 0, "x[R,R] x[R] (0) 0",
     "x[3] x[3] (0,1) 0|x[3,2,5] x[5] (0) 0|x[7] x[2,7] (1) 0|x[5,67] x[5] (1,0) 0|x[3,7] x[7] (0) 250|"
     "x[2,3] x[2,3] (0,1) 1e12|x[0,2] x[2] (0) 0|x[2,0] x[1] (0) 9"},
    {NAMED(scan), FLOATS, 0, "x[R] x[R,R] 0 0",
     "x[] x[1] 0 0|x[3] x[7,3] 0 0|x[2,3] x[5,3] 1 2|x[2] x[4] 0 1|x[3] x[0,3] 0 0|x[0] x[2,0] 1 0"},
    /* The last table is so large that the gradient adds to its rows in place. */
    {NAMED(while_loop), FLOATS, 0, "x[R] i[]:0:1 x[R,R] R",
     "x[] i[]:0:3 x[4] 9|x[3] i[]:0:3 x[9,3] 4|x[2] i[]:3:5 x[3,2] 9|x[2] i[]:0:2 x[3,2] 0|"
     "x[8] i[]:123:127 x[128,8] 9"},
    {NAMED(cond), FLOATS, 0, "i[]:1:2 2*x[D]",
     "i[]:0:2 2*x[]|i[1]:1:2 x[2,3] x[3]|i[]:0:1 x[2,3] x[3]|i[]:0:2 2*x[0]"},
    {NAMED(custom_gradient), FLOATS, 0, "2*x[D]", "2*x[]|2*x[2,3]|2*x[0]"},
    {NAMED(recompute), FLOATS, 0, "2*x[D]", "2*x[]|x[2,3] x[3]|2*x[0]"},
    {NAMED(external), NUMBERS, EXACT | NO_GRADIENT, "x[D]", "x[]|x[2,3]|x[0]"},
    {NAMED(precompute), NUMBERS, EXACT | NO_GRADIENT | EAGER_ONLY, "x[D]", "x[]|x[2,3]|x[0]"},
    {0},
};
/* clang-format on */
