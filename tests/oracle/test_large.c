/* The fault that needs more than 2^31 elements. Even rows are eager, and odd ones compiled. */
#include "tests/support.h"

static ivyc_status total(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)user;
    outputs[0] = ivyc_reduce_sum(inputs[0], IVYC_ALL_AXES, false);
    return outputs[0] ? IVYC_OK : ivyc_last_status();
}

/* The last test backend is left out: it is ref again, behind copies of the buffer. So is a compiled
 * call on ref, which replays the eager one. */
LOOP_TEST(a_sum_reaches_past_two_to_the_31, 2 * (num_test_backends - 1) - 1) {
    row += row > 0;
    const int64_t count = (INT64_C(1) << 31) + 8;
    test_backend = test_backends[row / 2];
    ASSERT_OK(ivyc_set_backend(test_backend));
    /* Setting a cell turns a broadcast into a real buffer. */
    ivyc_tensor *one = VECTOR_OF(IVYC_UINT8, 1), *sum = NULL;
    ivyc_tensor *ones = ivyc_set_slice(ivyc_broadcast_to(one, IVYC_INTS(count)), one, "-1:");
    ivyc_compiled *compiled = ivyc_compile_fn(total, NULL, 1, 1);
    ASSERT_OK(row % 2 ? ivyc_call(compiled, &ones, &sum) : total(&ones, &sum, NULL));
    ivyc_compiled_free(compiled);
    ASSERT_VALUES(sum, 2147483656.0);
}
