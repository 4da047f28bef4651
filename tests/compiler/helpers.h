/* What the compiler's directed suites share. */
#ifndef TESTS_COMPILER_HELPERS_H
#define TESTS_COMPILER_HELPERS_H

#include "tests/support.h"

/* Defines a callback. `variables` is the array that the function was compiled with. */
#define CALLBACK(name)                                                                             \
    static void name##_body(ivyc_tensor *const *in, ivyc_tensor **out, ivyc_tensor **variables);   \
    static ivyc_status name(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {               \
        name##_body(in, out, user);                                                                \
        return IVYC_OK;                                                                            \
    }                                                                                              \
    static void name##_body(__attribute__((unused)) ivyc_tensor *const *in,                        \
                            __attribute__((unused)) ivyc_tensor **out,                             \
                            __attribute__((unused)) ivyc_tensor **variables)

static inline void use_openblas(void) { ASSERT_OK(ivyc_set_backend("openblas")); }

/* The call must succeed, and not by replay. */
#define ASSERT_RUNS(fn, inputs, outputs)                                                           \
    do {                                                                                           \
        ASSERT_OK(ivyc_call(fn, inputs, outputs));                                                 \
        ASSERT_FINE(ivyc_compiled_fallback(fn));                                                   \
    } while (0)

/* Compiles a function of one input and calls it. Gives how many kernels it ran. */
static inline int run_once(ivyc_fn callback, ivyc_tensor *x, ivyc_tensor **outputs, int count) {
    ivyc_compiled *fn = ivyc_compile_fn(callback, NULL, 1, count);
    ASSERT_RUNS(fn, &x, outputs);
    int kernels = ivyc_compiled_kernels(fn);
    ivyc_compiled_free(fn);
    return kernels;
}

static inline ivyc_tensor *sum_of(const ivyc_tensor *x) {
    return ivyc_reduce_sum(x, IVYC_ALL_AXES, false);
}

#endif
