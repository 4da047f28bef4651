#include "tests/linalg/helpers.h"

#include <stdlib.h>

double largest_magnitude(const ivyc_tensor *x) {
    ck_assert_msg(x != NULL, "[%s] %s", test_backend, ivyc_last_error());
    double *values = values_of(x), largest = 0;
    for (int64_t i = 0; i < ivyc_size(x); i++)
        if (isnan(values[i]) || fabs(values[i]) > largest) largest = fabs(values[i]);
    free(values);
    return largest;
}

ivyc_tensor *noise(ivyc_ints shape) { return random_tensor(shape, -1, 1, IVYC_FLOAT64); }

ivyc_tensor *eye(int64_t n) { return ivyc_identity(n, IVYC_RANK0, IVYC_FLOAT64); }

ivyc_tensor *transposed(const ivyc_tensor *x) { return ivyc_swapaxes(x, -1, -2); }

ivyc_tensor *gram(const ivyc_tensor *a) { return ivyc_matmul(transposed(a), a); }

ivyc_tensor *gradient_of(ivyc_loss_fn loss, void *user, ivyc_tensor *x) {
    ivyc_tensor *gradient;
    ASSERT_OK(ivyc_execute_with_gradients(loss, user, &x, 1, NULL, &gradient));
    return gradient;
}
