/* The transforms as a table, so that one program can run with libivyc's or with stand-ins. */
#ifndef TESTS_TRANSFORMS_TOOLKIT_H
#define TESTS_TRANSFORMS_TOOLKIT_H

#include <ivyc/ivyc.h>

struct toolkit {
    __typeof__(ivyc_vjp) *vjp;
    __typeof__(ivyc_jvp) *jvp;
    __typeof__(ivyc_jacobian) *jacobian;
    __typeof__(ivyc_hessian) *hessian;
    __typeof__(ivyc_vmap) *vmap;
    __typeof__(ivyc_scan) *scan;
    __typeof__(ivyc_while_loop) *while_loop;
    __typeof__(ivyc_cond) *cond;
    __typeof__(ivyc_recompute) *recompute;

    /* Runs f with half of its true gradient. It must outlast any gradient or compiled function. */
    ivyc_status (*halve_gradient)(ivyc_function *f, ivyc_tensor *const *inputs,
                                  ivyc_tensor **outputs);

    /* The sine of a float64 tensor, by the C library's function. */
    ivyc_tensor *(*sine)(ivyc_tensor *x);

    bool compiles;
};

extern const struct toolkit library_toolkit;

/* Loops and branches in C, and ivyc_execute_with_gradients. These run only eagerly, on float64
 * vectors, with at most 4 inputs, outputs, examples or steps of a scan, and fill every array. */
extern const struct toolkit plain_toolkit;

/* The one of those that is also a way to differentiate in its own right. */
ivyc_status vjp_by_tape(ivyc_function f, ivyc_tensor *const *inputs, ivyc_tensor *const *cotangents,
                        ivyc_tensor **outputs, ivyc_tensor **grads);

#endif
