/* One formula can take several paths through the library: a fused slot or its composed form, a
 * plain form or a careful one, eager calls or kernels. These helpers run it by each. */
#ifndef TESTS_ACCURACY_WAYS_H
#define TESTS_ACCURACY_WAYS_H

#include "tests/support.h"

enum way {
    EAGER,
    COMPILED, /* a gradient is taken inside the compiled function */
    REPLAYED, /* the compiled function is called inside the gradient */
    WAYS
};

/* A test that runs on every backend, with `row` as the way. */
#define EVERY_WAY_TEST(name) BACKEND_LOOP_TEST(name, WAYS)

enum { MOST_INPUTS = 5 };

/* Defines an ivyc_loss_fn from an expression in the inputs `in`. */
#define FORMULA(name, result)                                                                      \
    static ivyc_tensor *name(ivyc_tensor *const *in, void *user) {                                 \
        (void)user;                                                                                \
        return result;                                                                             \
    }

struct outcome {
    ivyc_tensor *value;              /* with no gradient being taken */
    ivyc_tensor *recorded;           /* the same, as it comes out while one is */
    ivyc_tensor *grads[MOST_INPUTS]; /* of the sum of weights * value; NULL for a bool input */
};

/* Every call must succeed. The float inputs come first. */
struct outcome run_formula(enum way way, ivyc_loss_fn formula, void *user,
                           const ivyc_tensor *weights, ivyc_tensor *const *inputs, int count);

/* As ASSERT_CLOSE, but the tolerance is relative however small the expected value. */
#define ASSERT_RELATIVE(x, tolerance, ...)                                                         \
    ASSERT_FINE(relative_problem(x, tolerance, DOUBLES(__VA_ARGS__)))
const char *relative_problem(const ivyc_tensor *x, double tolerance, const double *expected,
                             int64_t count);

/* The same for both of an outcome's values. */
#define ASSERT_OUTCOME(outcome, ...)                                                               \
    do {                                                                                           \
        ASSERT_RELATIVE((outcome).value, __VA_ARGS__);                                             \
        ASSERT_RELATIVE((outcome).recorded, __VA_ARGS__);                                          \
    } while (0)

#endif
