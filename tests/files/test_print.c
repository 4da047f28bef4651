#include "tests/files/samples.h"

#include <string.h>

static const char *printed(const ivyc_tensor *x) {
    const char *path = scratch_path("printed");
    FILE *file = fopen(path, "w");
    ck_assert_ptr_nonnull(file);
    ASSERT_OK(ivyc_fprint(file, x));
    ck_assert_int_eq(fclose(file), 0);
    return read_text(path);
}

BACKEND_LOOP_TEST(each_type, NUM_DTYPES) {
    ivyc_dtype dtype = IVYC_BOOL + row;
    char expected[100];
    (void)snprintf(expected, sizeof expected, "%s (2, 3)\n%s\n", ivyc_dtype_name(dtype),
                   dtype == IVYC_BOOL ? "[[false,  true,  true],\n [ true,  true,  true]]"
                                      : "[[  0,   1,   2],\n [  3, 100, 127]]");
    ck_assert_str_eq(printed(sample(dtype)), expected);
}

TEST(extreme_values) {
    ck_assert_str_eq(printed(VECTOR(-NAN, -INFINITY, -0.0, 0.3)),
                     "float32 (4)\n[ nan, -inf,   -0,  0.3]\n");
    ck_assert_str_eq(printed(VECTOR_OF(IVYC_FLOAT16, -0x1p-24, INFINITY, NAN)),
                     "float16 (3)\n[-5.96046e-08,          inf,          nan]\n");
    ck_assert_str_eq(printed(ivyc_scalar(-1e-300 / 3)), "float64 ()\n-3.33333333333333e-301\n");
    ck_assert_str_eq(printed(ivyc_scalar_int(INT64_MIN)), "int64 ()\n-9223372036854775808\n");
    ck_assert_str_eq(printed(ivyc_array(&(uint64_t){UINT64_MAX}, 8, IVYC_RANK0, IVYC_UINT64)),
                     "uint64 ()\n18446744073709551615\n");
}

BACKEND_TEST(views_and_empty_tensors) {
    ck_assert_str_eq(printed(ivyc_slice(counting(IVYC_INTS(2, 2, 2), IVYC_INT32), "::-1")),
                     "int32 (2, 2, 2)\n[[[4, 5],\n  [6, 7]],\n\n [[0, 1],\n  [2, 3]]]\n");
    ck_assert_str_eq(printed(ivyc_zeros(IVYC_INTS(2, 0), IVYC_INT32)), "int32 (2, 0)\n[]\n");
}

BACKEND_TEST(large_tensors_are_abbreviated) {
    ck_assert_str_eq(printed(counting(IVYC_INTS(7, 1000), IVYC_INT32)),
                     "int32 (7, 1000)\n"
                     "[[   0,    1,    2, ...,  997,  998,  999],\n"
                     " [1000, 1001, 1002, ..., 1997, 1998, 1999],\n"
                     " [2000, 2001, 2002, ..., 2997, 2998, 2999],\n"
                     " ...,\n"
                     " [4000, 4001, 4002, ..., 4997, 4998, 4999],\n"
                     " [5000, 5001, 5002, ..., 5997, 5998, 5999],\n"
                     " [6000, 6001, 6002, ..., 6997, 6998, 6999]]\n");
    ck_assert_str_eq(printed(ivyc_broadcast_to(VECTOR(1), IVYC_INTS(1000000000000))),
                     "float32 (1000000000000)\n[1, 1, 1, ..., 1, 1, 1]\n");
}

TEST(long_rows_wrap) {
    const char *text = printed(counting(IVYC_INTS(1000), IVYC_INT32));
    ck_assert_ptr_null(strstr(text, "..."));
    ck_assert_ptr_nonnull(strstr(text, "  15,\n  16,"));
    for (; *text; text += strcspn(text, "\n") + 1) ck_assert_uint_le(strcspn(text, "\n"), 80);
}

TEST(print_writes_to_stdout) {
    const char *path = scratch_path("stdout");
    ck_assert_ptr_nonnull(freopen(path, "w", stdout));
    ivyc_print(VECTOR(1.5));
    ck_assert_int_eq(fflush(stdout), 0);
    ck_assert_str_eq(read_text(path), "float32 (1)\n[1.5]\n");
}

static ivyc_status print_input(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)user;
    outputs[0] = inputs[0];
    return ivyc_print(inputs[0]);
}

TEST(errors) {
    ivyc_tensor *output;
    ASSERT_FAILS(call_compiled(print_input, NULL, VECTOR(1), &output), IVYC_ERROR_ARGUMENT,
                 "print: a traced value cannot be read");
    ASSERT_FAILS(ivyc_print(NULL), IVYC_ERROR_ARGUMENT, "NULL");
    ASSERT_FAILS(ivyc_fprint(NULL, VECTOR(1)), IVYC_ERROR_ARGUMENT, "the stream is NULL");
    FILE *read_only = fopen(fixture("bool", "npy"), "r");
    ck_assert_ptr_nonnull(read_only);
    ASSERT_FAILS(ivyc_fprint(read_only, VECTOR(1)), IVYC_ERROR_IO, "cannot write to the stream");
    ck_assert_int_eq(fclose(read_only), 0);
}
