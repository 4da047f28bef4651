#include "tools/cases/cases.h"

static ivyc_tensor *first_square(ivyc_tensor *const *xs, void *user) {
    (void)user;
    return ivyc_slice(ivyc_mul(xs[0], xs[0]), "0");
}

OF_ONE(variable)
OF_ONE(stop_gradient)
GIVES_SEVERAL(assign, 0, ivyc_assign(X(0), X(1)))
GIVES_SEVERAL(assign_slice, 0, ivyc_assign_slice(X(0), X(1), "%s", a->text))
GIVES_SEVERAL(assign_dynamic_slice, 0, ivyc_assign_dynamic_slice(X(0), X(1), X(2), INT(0)))
GIVES_SEVERAL(execute_with_gradients, 2,
              ivyc_execute_with_gradients(first_square, NULL, a->tensors, 1, &results[0],
                                          &results[1]))
/* The rate, then n variables and their n gradients. */
GIVES_SEVERAL(gradient_descent_update, 0,
              ivyc_gradient_descent_update(&X(1), &X(1 + a->num_tensors / 2), a->num_tensors / 2,
                                           X(0)))
/* A variable, its gradient, mean and square, the count of steps, the rate and the weight decay. */
GIVES_SEVERAL(adam_update, 0,
              ivyc_adam_update(&X(0), &X(1), &X(2), &X(3), 1, X(4), X(5),
                               IVYC_ADAM(.weight_decay = REAL(0))))
GIVES_SEVERAL(clip_by_global_norm, a->num_tensors + 1,
              ivyc_clip_by_global_norm(a->tensors, a->num_tensors, REAL(0), results,
                                       &results[a->num_tensors]))

/* clang-format off */
const struct function gradient_functions[] = {
    {NAMED(variable), STORED, EXACT | NO_GRADIENT | EAGER_ONLY, "x[D]", "x[]|x[2,3]|x[0]"},
    {NAMED(stop_gradient), STORED, EXACT | NO_GRADIENT, "x[D]", "x[]|x[2,3]"},
    {NAMED(assign), STORED, EXACT | NO_GRADIENT, "v[D] x[D]", "v[] x[]|v[2,3] x[2,3]|v[0] x[0]"},
    {NAMED(assign_slice), STORED, EXACT | NO_GRADIENT, "v[D] s:1 '::2'",
     "v[4,5] x[2,3] '1:-1, ::2'|v[6] n:1 '4:1:-2'|v[2,3] x[3] '...'"},
    {NAMED(assign_dynamic_slice), STORED, EXACT | NO_GRADIENT, "v[D] x[R] i[]:0:1 0",
     "v[7] x[3] i[]:0:5 0|v[4,5] x[4,2] i[1]:-5:-1 -1|v[3,2] n:1 n:-1 0|v[4] x[0] i[]:0:5 0"},
    {NAMED(execute_with_gradients), FLOATS, 0, "x[D]", "x[1]|x[5]"},
    {NAMED(gradient_descent_update), FLOATS, NO_GRADIENT, "s:0.01 v[D] x[D]",
     "s:0.1 v[67] x[67]|x[] v[2,3] v[] x[2,3] x[]|s:0.1 v[0] x[0]"},
    {NAMED(adam_update), FLOATS, NO_GRADIENT, "v[D] x[D] v[D] v[D]:0:1 v[]:0:0 s:0.001",
     "v[67] x[67] v[67] v[67]:0:1 v[]:4:4 s:0.01|v[2,3] x[2,3] v[2,3]:0:0 v[2,3]:0:0 v[1]:0:0 x[] 0.1"},
    {NAMED(clip_by_global_norm), FLOATS, 0, "2*x[D] 1", "x[2,3] x[] x[0] 1|x[4] x[2] 50"},
    {0},
};
/* clang-format on */
