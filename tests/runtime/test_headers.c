/* The macros of the public headers. */
#include "tests/support.h"

#include <stdio.h>

TEST(every_form_of_the_version_is_that_of_configure) {
    char numbers[64];
    (void)snprintf(numbers, sizeof numbers, "%d.%d.%d", IVYC_VERSION_MAJOR, IVYC_VERSION_MINOR,
                   IVYC_VERSION_PATCH);
    ck_assert_str_eq(numbers, PACKAGE_VERSION);
    ck_assert_str_eq(IVYC_VERSION, PACKAGE_VERSION);
    ck_assert_str_eq(ivyc_version(), PACKAGE_VERSION);
}

static int evaluations;

static int counted(int value) {
    evaluations++;
    return value;
}

TEST(a_list_of_tensors_is_counted_and_evaluated_once) {
    const ivyc_tensor *xs[] = {VECTOR(1), VECTOR(2, 3)};
    ASSERT_VALUES(ivyc_concatenate(IVYC_TENSORS(xs[0], xs[counted(1)], VECTOR(4)), 0), 1, 2, 3, 4);
    ck_assert_int_eq(evaluations, 1);
    ASSERT_VALUES(ivyc_einsum("i,i", IVYC_TENSORS(xs[1], xs[1])), 13);
}

static const ivyc_adam_options *const lasting_options = IVYC_ADAM(.beta1 = 0);

TEST(options_override_their_defaults_and_last_for_their_block) {
    ck_assert(lasting_options->beta1 == 0 && lasting_options->beta2 == 0.999);
    const ivyc_conv_options *options = IVYC_CONV(.strides = IVYC_INTS(counted(2)), .groups = 1);
    ck_assert_int_eq(evaluations, 1);
    ck_assert_uint_eq(options->size, sizeof *options);
    ASSERT_VALUES(ivyc_conv1d(counting(IVYC_INTS(1, 5, 1), IVYC_FLOAT32),
                              F32(IVYC_INTS(1, 1, 1), 1), options),
                  0, 2, 4);
}
