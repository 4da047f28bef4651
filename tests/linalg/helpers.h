/* What the linalg suites share. */
#ifndef TESTS_LINALG_HELPERS_H
#define TESTS_LINALG_HELPERS_H

#include "tests/support.h"

#define MATRIX(rows, columns, ...) F64(IVYC_INTS(rows, columns), __VA_ARGS__)

/* The largest difference between two tensors, which broadcast, is within an absolute bound. */
#define ASSERT_NEAR(a, b, bound)                                                                   \
    do {                                                                                           \
        double found = largest_magnitude(ivyc_sub(a, b));                                          \
        ck_assert_msg(found <= (bound), "[%s] %s and %s differ by %g, more than %g", test_backend, \
                      #a, #b, found, (double)(bound));                                             \
    } while (0)

/* NaN if x holds one. */
double largest_magnitude(const ivyc_tensor *x);

/* Uniform in [-1, 1), as float64. */
ivyc_tensor *noise(ivyc_ints shape);

ivyc_tensor *eye(int64_t n);
ivyc_tensor *transposed(const ivyc_tensor *x);

/* a^T a. */
ivyc_tensor *gram(const ivyc_tensor *a);

/* The gradient of a loss in one tensor. */
ivyc_tensor *gradient_of(ivyc_loss_fn loss, void *user, ivyc_tensor *x);

#endif
