/* Scalars, promotion and casts. The promoted types are PyTorch's. */
#include "tests/support.h"

static ivyc_tensor *three(ivyc_dtype dtype) { return VECTOR_OF(dtype, 3); }

BACKEND_TEST(tensors_promote_to_the_wider_type) {
    for (ivyc_dtype narrow = IVYC_BOOL; narrow <= IVYC_FLOAT64; narrow++)
        for (ivyc_dtype wide = narrow; wide <= IVYC_FLOAT64; wide++) {
            ASSERT_DTYPE(ivyc_mul(three(narrow), three(wide)), wide);
            ASSERT_DTYPE(ivyc_mul(three(wide), three(narrow)), wide);
        }
}

BACKEND_TEST(rank_0_promotes_only_to_a_higher_kind) {
    ASSERT_DTYPE(ivyc_add(three(IVYC_FLOAT32), F64(IVYC_RANK0, 1)), IVYC_FLOAT32);
    ASSERT_DTYPE(ivyc_add(three(IVYC_UINT8), TENSOR(IVYC_INT64, IVYC_RANK0, 1)), IVYC_UINT8);
    ASSERT_DTYPE(ivyc_add(three(IVYC_INT64), F64(IVYC_RANK0, 1)), IVYC_FLOAT64);
}

BACKEND_TEST(a_scalar_takes_the_other_type) {
    ASSERT_DTYPE(ivyc_add(three(IVYC_UINT8), ivyc_scalar_int(1)), IVYC_UINT8);
    ASSERT_DTYPE(ivyc_add(three(IVYC_BOOL), ivyc_scalar_int(1)), IVYC_INT64);
    ASSERT_DTYPE(ivyc_add(ivyc_scalar(1), three(IVYC_INT64)), IVYC_FLOAT32);
    ASSERT_DTYPE(ivyc_add(F32(IVYC_RANK0, 1), ivyc_scalar(1)), IVYC_FLOAT32);
    ASSERT_VALUES(ivyc_mul(VECTOR_OF(IVYC_FLOAT64, 1), ivyc_scalar(0.1)), 0.1);
    ASSERT_VALUES(ivyc_mul(VECTOR(1), ivyc_scalar(0.1)), 0.1F);
    ck_assert_str_eq(ivyc_get_backend(ivyc_sub(ivyc_scalar(1), VECTOR(1))), test_backend);
}

BACKEND_TEST(an_integer_scalar_must_fit) {
    ASSERT_VALUES(ivyc_add(three(IVYC_UINT8), ivyc_scalar_int(255)), 2);
    ASSERT_NULL(ivyc_add(three(IVYC_UINT8), ivyc_scalar_int(256)), IVYC_ERROR_DTYPE,
                "add: the scalar 256 does not fit in uint8");
    ASSERT_NULL(ivyc_mul(ivyc_scalar_int(-1), three(IVYC_UINT8)), IVYC_ERROR_DTYPE, "-1");
    ASSERT_NULL(ivyc_add(three(IVYC_INT32), ivyc_scalar_int(INT64_C(1) << 31)), IVYC_ERROR_DTYPE,
                "does not fit in int32");
}

BACKEND_TEST(scalar_with_scalar_stays_a_scalar_at_full_width) {
    ivyc_tensor *third = ivyc_div(ivyc_scalar_int(1), ivyc_scalar(3));
    ck_assert_str_eq(ivyc_get_backend(third), "");
    ASSERT_VALUES(third, 1.0 / 3);
    ASSERT_DTYPE(ivyc_add(third, VECTOR(0)), IVYC_FLOAT32);
    int64_t sum;
    ASSERT_OK(ivyc_to_host(ivyc_add(ivyc_scalar_int(INT64_MAX - 2), ivyc_scalar_int(1)), &sum,
                           sizeof sum, IVYC_INT64));
    ck_assert_int_eq(sum, INT64_MAX - 1);
    ASSERT_DTYPE(ivyc_reshape(third, IVYC_INTS(1)), IVYC_FLOAT32);
}

BACKEND_TEST(result_types) {
    ivyc_tensor *x = three(IVYC_INT32);
    ASSERT_DTYPE(ivyc_div(x, x), IVYC_FLOAT32);
    ASSERT_DTYPE(ivyc_exp(x), IVYC_FLOAT32);
    ASSERT_DTYPE(ivyc_less(x, x), IVYC_BOOL);
    ASSERT_DTYPE(ivyc_cumsum(x, 0), IVYC_INT64);
    ASSERT_DTYPE(ivyc_reduce_sum(x, IVYC_ALL_AXES, false), IVYC_INT64);
    ASSERT_DTYPE(ivyc_reduce_max(x, IVYC_ALL_AXES, false), IVYC_INT32);
    ASSERT_DTYPE(ivyc_reduce_mean(x, IVYC_ALL_AXES, false), IVYC_FLOAT32);
    ASSERT_NULL(ivyc_neg(three(IVYC_BOOL)), IVYC_ERROR_DTYPE, "bool is not taken");
}

BACKEND_TEST(floats_saturate_and_integers_wrap) {
    ivyc_tensor *x = VECTOR(-1.9, 2.9, 1e30, -INFINITY, NAN);
    ASSERT_VALUES(ivyc_cast(x, IVYC_INT32), -1, 2, INT32_MAX, INT32_MIN, 0);
    ASSERT_VALUES(ivyc_cast(x, IVYC_UINT8), 0, 2, 255, 0, 0);
    ASSERT_VALUES(ivyc_cast(x, IVYC_INT64), -1, 2, 0x1p63, -0x1p63, 0);
    ASSERT_VALUES(ivyc_cast(VECTOR(0, -0.0, 0.5, NAN), IVYC_BOOL), 0, 0, 1, 1);
    ASSERT_VALUES(ivyc_cast(VECTOR_OF(IVYC_INT32, -1, 256, 300), IVYC_UINT8), 255, 0, 44);
    ASSERT_VALUES(ivyc_add(VECTOR_OF(IVYC_INT32, INT32_MAX), ivyc_scalar_int(1)), INT32_MIN);
}

BACKEND_TEST(narrow_floats_round_to_even) {
    ASSERT_VALUES(ivyc_cast(VECTOR(2049, 2051, 65519, 65520, 0x1p-24, 0x1p-25, NAN), IVYC_FLOAT16),
                  2048, 2052, 65504, INFINITY, 0x1p-24, 0, NAN);
    ASSERT_VALUES(ivyc_cast(VECTOR(257, 259, -INFINITY, NAN), IVYC_BFLOAT16), 256, 260, -INFINITY,
                  NAN);
}

BACKEND_TEST(storage_types_are_viewed_and_cast_but_do_not_compute) {
    for (ivyc_dtype dtype = IVYC_INT8; dtype <= IVYC_UINT64; dtype++) {
        ivyc_tensor *x = VECTOR_OF(dtype, 1, 2, 3);
        ASSERT_VALUES(ivyc_slice(x, "::-2"), 3, 1);
        ASSERT_NULL(ivyc_add(x, x), IVYC_ERROR_DTYPE, "is for storage only; cast it");
        ASSERT_ERROR(IVYC_ERROR_DTYPE, ivyc_dtype_name(dtype));
    }
}

BACKEND_TEST(an_integer_scalar_must_fit_a_storage_type_too) {
    ASSERT_NULL(ivyc_full(IVYC_INTS(1), ivyc_scalar_int(300), IVYC_INT8), IVYC_ERROR_DTYPE,
                "300 does not fit in int8");
    ASSERT_NULL(ivyc_full(IVYC_INTS(1), ivyc_scalar_int(-1), IVYC_UINT64), IVYC_ERROR_DTYPE,
                "-1 does not fit in uint64");
    ASSERT_VALUES(ivyc_full(IVYC_INTS(1), ivyc_scalar_int(-32768), IVYC_INT16), -32768);
}
