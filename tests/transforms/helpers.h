/* What the directed suites share. Their tensors are float64 unless they say otherwise. */
#ifndef TESTS_TRANSFORMS_HELPERS_H
#define TESTS_TRANSFORMS_HELPERS_H

#include "tests/support.h"

#define UNUSED __attribute__((unused))

#define CALLBACK(name)                                                                             \
    static ivyc_status name(UNUSED ivyc_tensor *const *in, UNUSED ivyc_tensor **out,               \
                            UNUSED void *user)

/* Defines a callback from an expression for each output. */
#define FORMULA(name, ...)                                                                         \
    CALLBACK(name) {                                                                               \
        ivyc_tensor *const results[] = {__VA_ARGS__};                                              \
        for (int i = 0; i < COUNT(results); i++) out[i] = results[i];                              \
        return IVYC_OK;                                                                            \
    }

/* A function that has no user data. */
#define FN(callback, num_inputs, num_outputs) IVYC_FUNCTION(callback, NULL, num_inputs, num_outputs)

#define REALS(...) VECTOR_OF(IVYC_FLOAT64, __VA_ARGS__)
#define INDICES(...) VECTOR_OF(IVYC_INT64, __VA_ARGS__)
#define NUMBER(value) F64(IVYC_RANK0, value)
#define INDEX(value) TENSOR(IVYC_INT64, IVYC_RANK0, value)
#define TRUTH(value) TENSOR(IVYC_BOOL, IVYC_RANK0, value)

#define ASSERT_NEAR(x, ...) ASSERT_CLOSE(x, 1e-13, __VA_ARGS__)

/* The ways to run a function. EAGER_MODE is that of ivyc_compiled_set_eager. */
enum way { DIRECTLY, COMPILED, EAGER_MODE, WAYS };

/* A test that runs on every backend, with `row` as the way. Kernels take seconds to build for a
 * GPU, so there it runs only directly or, in the second form, only compiled. With ALL_COMPILED=1 it
 * runs in every way there too. */
#define EVERY_WAY_TEST(name) DEFINE_WAYS_TEST(name, DIRECTLY)
#define EVERY_WAY_KERNEL_TEST(name) DEFINE_WAYS_TEST(name, COMPILED)

#define DEFINE_WAYS_TEST(name, on_gpu)                                                             \
    static void name##_way(enum way row);                                                          \
    LONG_TEST(name, WAYS *num_test_backends, is_slow_backend(row % num_test_backends)) {           \
        if (enter_row(row, on_gpu)) name##_way(row / num_test_backends);                           \
    }                                                                                              \
    static void name##_way(enum way row)

/* Moves to the row's backend, unless the row is left out. */
bool enter_row(int row, enum way on_gpu);

/* On a backend that generates code, a compiled function that replays is a failure. */
ivyc_status run(enum way way, ivyc_function f, ivyc_tensor *const *inputs, ivyc_tensor **outputs);

/* The number in an environment variable, if it is set. */
int setting(const char *variable, int otherwise);

/* Each of these keeps its pointer. This one maps all of f's inputs. */
ivyc_function batched(ivyc_function *f);

/* Gives f's outputs, and then the gradient of the first one's sum by each input. An input that is
 * not a float stands in for its gradient. */
ivyc_function with_slopes(ivyc_function *f);

static inline ivyc_tensor *sum_of(const ivyc_tensor *x) {
    return ivyc_reduce_sum(x, IVYC_ALL_AXES, false);
}

static inline ivyc_tensor *plus(const ivyc_tensor *x, int64_t n) {
    return ivyc_add(x, ivyc_scalar_int(n));
}

static inline ivyc_tensor *times(const ivyc_tensor *x, int64_t n) {
    return ivyc_mul(x, ivyc_scalar_int(n));
}

static inline ivyc_tensor *is_below(const ivyc_tensor *x, int64_t n) {
    return ivyc_less(x, ivyc_scalar_int(n));
}

#endif
