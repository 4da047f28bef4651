#include "tests/transforms/toolkit.h"

#include <math.h>

enum { MOST_ELEMENTS = 8 };

static ivyc_status half_of_vjp(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    const ivyc_function *f = user;
    ivyc_status status = ivyc_vjp(*f, in, &in[f->num_inputs + f->num_outputs], NULL, out);
    for (int i = 0; i < f->num_inputs && status == IVYC_OK; i++)
        out[i] = ivyc_mul(out[i], ivyc_scalar(0.5));
    return status;
}

static ivyc_status halve_gradient(ivyc_function *f, ivyc_tensor *const *inputs,
                                  ivyc_tensor **outputs) {
    return ivyc_custom_gradient(
        *f, IVYC_FUNCTION(half_of_vjp, f, f->num_inputs + 2 * f->num_outputs, f->num_inputs),
        inputs, outputs);
}

static ivyc_status sine_on_host(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    (void)user;
    double values[MOST_ELEMENTS];
    int64_t count = ivyc_size(in[0]);
    if (count > MOST_ELEMENTS) return ivyc_fail(IVYC_ERROR_SHAPE, "this is more than one example");
    size_t bytes = (size_t)count * sizeof *values;
    ivyc_status status = ivyc_to_host(in[0], values, bytes, IVYC_FLOAT64);
    if (status != IVYC_OK) return status;
    for (int64_t i = 0; i < count; i++) values[i] = sin(values[i]);
    out[0] = ivyc_array(values, bytes, ivyc_shape(in[0]), IVYC_FLOAT64);
    return IVYC_OK;
}

static ivyc_status sine_forward(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    return ivyc_external(IVYC_FUNCTION(sine_on_host, user, 1, 1), in, in, out);
}

static ivyc_status sine_backward(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    (void)user;
    out[0] = ivyc_mul(in[2], ivyc_cos(in[0]));
    return IVYC_OK;
}

static ivyc_tensor *sine(ivyc_tensor *x) {
    return ivyc_custom_gradient(IVYC_FUNCTION(sine_forward, NULL, 1, 1),
                                IVYC_FUNCTION(sine_backward, NULL, 3, 1), &x, &x) == IVYC_OK
               ? x
               : NULL;
}

const struct toolkit library_toolkit = {
    ivyc_vjp,        ivyc_jvp,  ivyc_jacobian,  ivyc_hessian,   ivyc_vmap, ivyc_scan,
    ivyc_while_loop, ivyc_cond, ivyc_recompute, halve_gradient, sine,      .compiles = true};
